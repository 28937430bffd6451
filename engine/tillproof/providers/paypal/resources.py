"""PayPal's records as it shows them, in replies and in webhooks."""

from tillproof.core.money import Money
from tillproof.providers.paypal.amounts import written
from tillproof.providers.paypal.errors import Json
from tillproof.providers.paypal.ids import timestamp
from tillproof.providers.paypal.records import Capture, Order

PAYEE = {"email_address": "merchant@example.com", "merchant_id": "7KNGBPH2U58GQ"}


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
    base = origin(record.sandbox)
    unit = record.units[made.unit]
    fee = Money(min(made.amount.minor, made.amount.minor * 349 // 10000 + 49), made.amount.currency)
    return {
        "id": made.id,
        "status": made.status,
        "amount": written(made.amount),
        "final_capture": True,
        "seller_protection": {
            "status": "ELIGIBLE",
            "dispute_categories": ["ITEM_NOT_RECEIVED", "UNAUTHORIZED_TRANSACTION"],
        },
        "seller_receivable_breakdown": {
            "gross_amount": written(made.amount),
            "paypal_fee": written(fee),
            "net_amount": written(Money(made.amount.minor - fee.minor, fee.currency)),
        },
        **{key: unit[key] for key in ("invoice_id", "custom_id") if key in unit},
        **({"payee": PAYEE, "supplementary_data": {"related_ids": {"order_id": record.id}}} if alone else {}),
        "links": [
            link(f"{base}/v2/payments/captures/{made.id}", "self"),
            link(f"{base}/v2/payments/captures/{made.id}/refund", "refund", "POST"),
            link(f"{base}/v2/checkout/orders/{record.id}", "up"),
        ],
        "create_time": timestamp(made.made.time),
        "update_time": timestamp(record.updated),
    }


def _payments(record: Order, unit: int) -> Json:
    captures = [capture(record, made, alone=False) for made in record.captures if made.unit == unit]
    return {"payments": {"captures": captures}} if captures else {}


def _payer(record: Order) -> Json:
    if record.payer is None:
        return {"payment_source": {"paypal": {}}} if record.status == "PAYER_ACTION_REQUIRED" else {}
    wallet = {key: value for key, value in record.payer.items() if key != "payer_id"}
    return {"payment_source": {"paypal": {**wallet, "account_id": record.payer["payer_id"]}}, "payer": record.payer}


def _order_links(record: Order) -> list[Json]:
    own = f"{origin(record.sandbox)}/v2/checkout/orders/{record.id}"
    checkout = f"{origin(record.sandbox, 'www')}/checkoutnow?token={record.id}"
    onward = [link(own, "update", "PATCH"), link(f"{own}/{record.intent.lower()}", record.intent.lower(), "POST")]
    by_status = {
        "CREATED": [link(checkout, "approve"), *onward],
        "PAYER_ACTION_REQUIRED": [link(checkout, "payer-action")],
        "APPROVED": onward,
    }
    return [link(own, "self"), *by_status.get(record.status, [])]
