"""PayPal's records as it shows them, in replies and in webhooks."""

from tillproof.core.money import Money
from tillproof.providers.interface import Json
from tillproof.providers.paypal.amounts import written
from tillproof.providers.paypal.ids import timestamp
from tillproof.providers.paypal.records import AUTHORIZATION_LIFE, HOUR, Authorization, Capture, Dispute, Order, Refund

PAYEE = {"email_address": "merchant@example.com", "merchant_id": "7KNGBPH2U58GQ"}

REFERENCES = ("reference_id", "custom_id", "invoice_id")

_TIME_TO_RESPOND = 10 * 24 * HOUR
_WHY_NOT: dict[str, Json] = {
    "PENDING": {"status_details": {"reason": "PENDING_REVIEW"}},
    "DECLINED": {"processor_response": {"response_code": "5120"}},
}


def origin(sandbox: bool, host: str = "api") -> str:
    """Links name api.paypal.com even when api-m was called."""
    return f"https://{host}.sandbox.paypal.com" if sandbox else f"https://{host}.paypal.com"


def link(href: str, rel: str, method: str = "GET") -> Json:
    return {"href": href, "rel": rel, "method": method}


def order(record: Order) -> Json:
    units = [{"payee": PAYEE, **unit, **_payments(record, index)} for index, unit in enumerate(record.units)]
    return {
        "id": record.id,
        "intent": record.intent,
        "status": record.status,
        **_payer(record),
        "purchase_units": units,
        "create_time": timestamp(record.made.time),
        **({"update_time": timestamp(record.updated)} if record.status == "COMPLETED" else {}),
        "links": _order_links(record),
    }


def minimal_order(record: Order) -> Json:
    """What `Prefer: return=minimal` gives. After a capture, that is far more than PayPal's reference says."""
    whole = order(record)
    shown: Json = {key: whole[key] for key in ("id", "status", "payment_source", "payer", "links") if key in whole}
    if record.status != "COMPLETED":
        return shown
    kept = ("reference_id", "shipping", "payments")
    return {
        **shown,
        "purchase_units": [{key: unit[key] for key in kept if key in unit} for unit in whole["purchase_units"]],
    }


def capture(record: Order, made: Capture, *, alone: bool = True) -> Json:
    """Inside its order, a capture does not name the order or the payee."""
    own = _payments_url(record, "captures", made.id)
    fee = Money(min(made.amount.minor, made.amount.minor * 349 // 10000 + 49), made.amount.currency)
    breakdown = {
        "gross_amount": written(made.amount),
        "paypal_fee": written(fee),
        "net_amount": written(Money(made.amount.minor - fee.minor, fee.currency)),
    }
    related = {"authorization_id": made.authorization.id} if made.authorization else {}
    up = _payments_url(record, "authorizations", made.authorization.id) if made.authorization else _order_url(record)
    return {
        **_common(record, made, alone, related),
        **({"seller_receivable_breakdown": breakdown} if made.completed else _WHY_NOT[made.status]),
        "final_capture": made.is_final,
        "links": [link(own, "self"), link(f"{own}/refund", "refund", "POST"), link(up, "up")],
    }


def authorization(record: Order, made: Authorization, *, alone: bool = True) -> Json:
    own = _payments_url(record, "authorizations", made.id)
    actions = [link(f"{own}/{action}", action, "POST") for action in ("capture", "void")]
    return {
        **_common(record, made, alone, {}),
        "expiration_time": timestamp(made.made.time + AUTHORIZATION_LIFE),
        "links": [link(own, "self"), *actions, link(_order_url(record), "up")],
    }


def refund(record: Order, of: Capture, made: Refund) -> Json:
    """It names its capture only in a link, and its order not at all."""
    nothing, total = (written(Money(minor, made.amount.currency)) for minor in (0, made.total))
    amounts = {"gross_amount": written(made.amount), "paypal_fee": nothing, "net_amount": written(made.amount)}
    return {
        "id": made.id,
        "status": made.status,
        **({} if made.status == "COMPLETED" else {"status_details": {"reason": "ECHECK"}}),
        "amount": written(made.amount),
        "seller_payable_breakdown": {**amounts, "total_refunded_amount": total},
        **_references(record, of),
        **made.references,
        "links": [
            link(_payments_url(record, "refunds", made.id), "self"),
            link(_payments_url(record, "captures", of.id), "up"),
        ],
        "create_time": timestamp(made.made.time),
        "update_time": timestamp(made.updated),
    }


def dispute(record: Order, of: Capture, made: Dispute) -> Json:
    """It names its capture, and has other words for the shop's references."""
    references, names = _references(record, of), {"invoice_id": "invoice_number", "custom_id": "custom"}
    transaction = {
        "seller_transaction_id": of.id,
        "create_time": timestamp(of.made.time),
        "transaction_status": "HELD" if not made.ended else "COMPLETED" if made.is_won else "REVERSED",
        "gross_amount": written(of.amount),
        **{names[key]: value for key, value in references.items()},
        "seller": {"email": PAYEE["email_address"], "merchant_id": PAYEE["merchant_id"]},
        "items": [],
    }
    return {
        "dispute_id": made.id,
        "create_time": timestamp(made.made.time),
        "update_time": timestamp((made.ended or made.made).time),
        "disputed_transactions": [transaction],
        "reason": "MERCHANDISE_OR_SERVICE_NOT_RECEIVED",
        "dispute_amount": written(made.amount),
        "dispute_life_cycle_stage": "CHARGEBACK",
        "dispute_channel": "EXTERNAL",
        **_standing(made),
        "links": [link(f"{origin(record.sandbox)}/v1/customer/disputes/{made.id}", "self")],
    }


def reversed_approval(record: Order) -> Json:
    """No order, and no `id`."""
    return {
        "order_id": record.id,
        "purchase_units": [{key: unit[key] for key in REFERENCES if key in unit} for unit in record.units],
        "payment_source": _payer(record)["payment_source"],
    }


def checkout_url(record: Order) -> str:
    return f"{origin(record.sandbox, 'www')}/checkoutnow?token={record.id}"


def _standing(made: Dispute) -> Json:
    if not made.ended:
        due = timestamp(made.made.time + _TIME_TO_RESPOND)
        return {"status": "WAITING_FOR_SELLER_RESPONSE", "seller_response_due_date": due}
    lost = {"outcome_code": "RESOLVED_BUYER_FAVOUR", "amount_refunded": written(made.amount)}
    return {
        "status": "RESOLVED",
        "dispute_outcome": {"outcome_code": "RESOLVED_SELLER_FAVOUR"} if made.is_won else lost,
    }


def _order_url(record: Order) -> str:
    return f"{origin(record.sandbox)}/v2/checkout/orders/{record.id}"


def _payments_url(record: Order, kind: str, own_id: str) -> str:
    return f"{origin(record.sandbox)}/v2/payments/{kind}/{own_id}"


def _references(record: Order, made: Capture | Authorization) -> Json:
    invoice = made.invoice if isinstance(made, Capture) else record.invoice_of(made.unit)
    references = {"invoice_id": invoice, "custom_id": record.units[made.unit].get("custom_id")}
    return {key: value for key, value in references.items() if value is not None}


def _common(record: Order, made: Capture | Authorization, alone: bool, related: Json) -> Json:
    context = {"payee": PAYEE, "supplementary_data": {"related_ids": {"order_id": record.id, **related}}}
    return {
        "id": made.id,
        "status": made.status,
        "amount": written(made.amount),
        "seller_protection": {"status": "ELIGIBLE", "dispute_categories": ["ITEM_NOT_RECEIVED"]},
        **_references(record, made),
        **(context if alone else {}),
        "create_time": timestamp(made.made.time),
        "update_time": timestamp(record.updated),
    }


def _payments(record: Order, unit: int) -> Json:
    captures = [made for made in record.captures if made.unit == unit]
    lists = {
        "authorizations": [authorization(record, a, alone=False) for a in record.authorizations if a.unit == unit],
        "captures": [capture(record, made, alone=False) for made in captures],
        "refunds": [refund(record, of, made) for of in captures for made in of.refunds],
    }
    return {"payments": {name: items for name, items in lists.items() if items}} if any(lists.values()) else {}


def _payer(record: Order) -> Json:
    if record.payer is None:
        return {"payment_source": {"paypal": {}}} if record.status == "PAYER_ACTION_REQUIRED" else {}
    wallet = {key: value for key, value in record.payer.items() if key != "payer_id"}
    return {"payment_source": {"paypal": {**wallet, "account_id": record.payer["payer_id"]}}, "payer": record.payer}


def _order_links(record: Order) -> list[Json]:
    own, checkout = _order_url(record), checkout_url(record)
    onward = [link(own, "update", "PATCH"), link(f"{own}/{record.intent.lower()}", record.intent.lower(), "POST")]
    by_status = {
        "CREATED": [link(checkout, "approve"), *onward],
        "PAYER_ACTION_REQUIRED": [link(checkout, "payer-action")],
        "APPROVED": onward,
    }
    return [link(own, "self"), *by_status.get(record.status, [])]
