"""Subscriptions and invoices as Stripe shows them. Much moved in the version that it calls basil."""

from tillproof.providers.interface import Json
from tillproof.providers.stripe.parts import listing, nulls
from tillproof.providers.stripe.records import (
    Entry,
    Invoice,
    InvoicePayment,
    Item,
    Line,
    OfBilling,
    Session,
    Setup,
    Subscription,
)
from tillproof.services.http.interface import Moment

BASIL = "2025-03-31"
FLEXIBLE_FROM = "2025-09-30"

_NO_TAX = {"enabled": False, **nulls("disabled_reason liability")}
_SUBSCRIPTION = nulls(
    "application application_fee_percent billing_cycle_anchor_config billing_thresholds customer_account "
    "days_until_due default_source description managed_payments next_pending_invoice_item_invoice on_behalf_of "
    "pause_collection pending_invoice_item_interval pending_update schedule test_clock transfer_data"
)
_INVOICE = nulls(
    "account_name account_tax_ids application custom_fields customer_account customer_address customer_phone "
    "customer_shipping default_payment_method default_source description due_date footer from_invoice "
    "last_finalization_error latest_revision on_behalf_of receipt_number rendering shipping_cost shipping_details "
    "statement_descriptor test_clock"
)
_SETUP = nulls(
    "application automatic_payment_methods cancellation_reason customer description excluded_payment_method_types "
    "flow_directions latest_attempt mandate next_action on_behalf_of payment_method_configuration_details "
    "single_use_mandate"
)


def of(record: OfBilling, version: str) -> Json:
    match record:
        case Subscription():
            return _subscription(record, version)
        case Item():
            return _item(record, version)
        case Invoice():
            return _invoice(record, version)
        case InvoicePayment():
            return _payment(record.invoice)
        case Setup():
            return _setup(record)


def included(invoice: Invoice, name: str, version: str) -> Json | None:
    if name == "payments" and version >= BASIL:
        payments = [_whole(invoice.payment, version)] if invoice.payment else []
        return listing(payments, f"/v1/invoices/{invoice.id}/payments")
    if name == "confirmation_secret" and invoice.intent and version >= BASIL:
        return {"client_secret": invoice.intent.secret, "type": "payment_intent"}
    return None


def of_session(session: Session) -> Json:
    """Where one that does not only take a payment differs."""
    shared = {"mode": session.mode, "payment_intent": None, "payment_method_collection": "always"}
    if setup := session.setup:
        no_price = nulls("amount_subtotal amount_total total_details")
        return {**shared, **no_price, "payment_status": "no_payment_required", "setup_intent": setup.id}
    if subscription := session.subscription:
        is_complete = session.status == "complete"
        return {
            **shared,
            "customer_creation": "always",
            "invoice": subscription.invoices[0].id if is_complete else None,
            "payment_status": "paid" if is_complete else "unpaid",
            "subscription": subscription.id if is_complete else None,
        }
    return {}


def lines(invoice: Invoice, version: str) -> list[Json]:
    return [_line(invoice, line, version) for line in invoice.lines]


def _whole(record: OfBilling, version: str) -> Json:
    return {"id": record.id, **of(record, version), "created": record.made.time // 1000, **record.given}


def _seconds(moment: Moment | None) -> int | None:
    return moment.time // 1000 if moment else None


def _period(subscription: Subscription) -> Json:
    return dict(zip(("current_period_start", "current_period_end"), subscription.period, strict=True))


def _plan(price: Entry) -> Json:
    """A recurring price's older twin."""
    fields = price.fields
    return {
        "id": price.id,
        "object": "plan",
        **{key: fields[key] for key in ("active", "billing_scheme", "created", "currency", "livemode", "metadata")},
        **{key: fields[key] for key in ("nickname", "product", "tiers_mode")},
        **fields["recurring"],
        "amount": fields["unit_amount"],
        "amount_decimal": fields["unit_amount_decimal"],
        "transform_usage": None,
    }


def _subscription(subscription: Subscription, version: str) -> Json:
    items, setup = subscription.items, subscription.setup
    mode = "flexible" if subscription.is_flexible else "classic"
    return {
        "object": "subscription",
        **_SUBSCRIPTION,
        **({"discount": None, **_period(subscription)} if version < BASIL else {}),
        "automatic_tax": _NO_TAX,
        "billing_cycle_anchor": subscription.anchor,
        "billing_mode": {"flexible": {} if subscription.is_flexible else None, "type": mode},
        "billing_schedules": [],
        "cancel_at": subscription.cancel_at,
        "cancel_at_period_end": subscription.ends_with_period,
        "canceled_at": subscription.canceled_at,
        "cancellation_details": nulls("comment feedback reason"),
        "collection_method": "charge_automatically",
        "currency": subscription.currency,
        "customer": subscription.customer,
        "default_payment_method": subscription.method,
        "default_tax_rates": [],
        "discounts": [],
        "ended_at": _seconds(subscription.ended),
        "invoice_settings": {"issuer": {"type": "self"}, **nulls("account_tax_ids custom_fields description footer")},
        "items": {
            **listing(
                [_whole(one, version) for one in items], f"/v1/subscription_items?subscription={subscription.id}"
            ),
            "total_count": len(items),
        },
        "latest_invoice": subscription.invoices[-1].id if subscription.invoices else None,
        "livemode": False,
        "payment_settings": nulls("payment_method_options payment_method_types save_default_payment_method"),
        "pending_setup_intent": setup.id if setup and setup.status != "succeeded" else None,
        "plan": _plan(items[0].price) if len(items) == 1 else None,
        "quantity": items[0].quantity if len(items) == 1 else None,
        "start_date": _seconds(subscription.made),
        "status": subscription.status,
        "trial_end": subscription.trial_end,
        "trial_settings": {"end_behavior": {"missing_payment_method": "create_invoice"}},
        "trial_start": _seconds(subscription.made) if subscription.trial_end else None,
    }


def _item(item: Item, version: str) -> Json:
    return {
        "object": "subscription_item",
        "billing_thresholds": None,
        **(_period(item.subscription) if version >= BASIL else {}),
        "discounts": [],
        "plan": _plan(item.price),
        "price": {"id": item.price.id, **item.price.fields},
        "quantity": item.quantity,
        "subscription": item.subscription.id,
        "tax_rates": [],
    }


def _invoice(invoice: Invoice, version: str) -> Json:
    subscription, is_paid = invoice.subscription, invoice.status == "paid"
    page = f"https://invoice.stripe.com/i/{invoice.id}" if invoice.finalized else None
    return {
        **({} if invoice.id else {"id": None}),
        "object": "invoice",
        **_INVOICE,
        **(_older_invoice(invoice) if version < BASIL else _newer_invoice(invoice)),
        **dict.fromkeys(("subtotal", "subtotal_excluding_tax", "total", "total_excluding_tax"), invoice.total),
        **dict.fromkeys(("amount_shipping", "post_payment_credit_notes_amount", "pre_payment_credit_notes_amount"), 0),
        **{key: [] for key in ("customer_tax_ids", "default_tax_rates", "discounts", "total_discount_amounts")},
        "account_country": "US",
        "amount_due": invoice.due,
        "amount_paid": invoice.due if is_paid else 0,
        "amount_remaining": 0 if is_paid else invoice.due,
        "attempt_count": invoice.attempts,
        "attempted": is_paid or invoice.attempts > 0,
        "auto_advance": invoice.next_attempt is not None,
        "automatic_tax": {**_NO_TAX, **nulls("provider status")},
        "automatically_finalizes_at": None if invoice.finalized else invoice.next_attempt,
        "billing_reason": invoice.reason,
        "collection_method": "charge_automatically",
        "currency": subscription.currency,
        "customer": subscription.customer,
        "customer_tax_exempt": "none",
        "effective_at": _seconds(invoice.finalized),
        "ending_balance": min(invoice.total + invoice.starting_balance, 0) if invoice.finalized else None,
        "hosted_invoice_url": page,
        "invoice_pdf": page and f"{page}/pdf",
        "issuer": {"type": "self"},
        "lines": listing(lines(invoice, version), f"/v1/invoices/{invoice.id}/lines"),
        "livemode": False,
        "next_payment_attempt": invoice.next_attempt,
        "number": f"{invoice.id[-8:].upper()}-0001" if invoice.finalized else None,
        "payment_settings": nulls("default_mandate payment_method_options payment_method_types"),
        "period_end": invoice.looks_back_on[1],
        "period_start": invoice.looks_back_on[0],
        "starting_balance": invoice.starting_balance,
        "status": invoice.status,
        "status_transitions": {
            "finalized_at": _seconds(invoice.finalized),
            "marked_uncollectible_at": None,
            "paid_at": _seconds(invoice.ended) if is_paid else None,
            "voided_at": None if is_paid else _seconds(invoice.ended),
        },
        "webhooks_delivered_at": _seconds(invoice.made) if invoice.finalized else None,
    }


def _older_invoice(invoice: Invoice) -> Json:
    intent = invoice.intent
    return {
        **nulls("application_fee_amount discount quote tax transfer_data"),
        "charge": intent.charges[-1].id if intent and intent.charges else None,
        "paid": invoice.status == "paid",
        "paid_out_of_band": False,
        "payment_intent": intent.id if intent else None,
        "subscription": invoice.subscription.id,
        "subscription_details": {"metadata": invoice.subscription.given["metadata"]},
        "total_tax_amounts": [],
    }


def _newer_invoice(invoice: Invoice) -> Json:
    details = {"metadata": invoice.subscription.given["metadata"], "subscription": invoice.subscription.id}
    return {
        "amount_overpaid": 0,
        "parent": {"quote_details": None, "subscription_details": details, "type": "subscription_details"},
        "total_pretax_credit_amounts": [],
        "total_taxes": [],
    }


def _line(invoice: Invoice, line: Line, version: str) -> Json:
    subscription, price = invoice.subscription, line.price
    is_recurring = line.item is not None and not line.is_proration
    origin = {
        "invoice_item": None if is_recurring else line.id.replace("il_", "ii_"),
        "proration": line.is_proration,
        "proration_details": {"credited_items": None},
        "subscription": subscription.id,
        "subscription_item": line.item,
    }
    if version < BASIL:
        own: Json = {
            **origin,
            "plan": _plan(price) if line.item else None,
            "price": {"id": price.id, **price.fields},
            "type": "subscription" if is_recurring else "invoiceitem",
        }
    else:
        kind = "subscription_item_details" if line.item else "invoice_item_details"
        own = {
            "parent": {**nulls("invoice_item_details subscription_item_details"), kind: origin, "type": kind},
            "pretax_credit_amounts": [],
            "pricing": {
                "price_details": {"price": price.id, "product": price.fields["product"]},
                "type": "price_details",
                "unit_amount_decimal": price.fields["unit_amount_decimal"],
            },
            "quantity_decimal": str(line.quantity),
            "subtotal": line.amount,
            "taxes": [],
        }
    return {
        "id": line.id,
        "object": "line_item",
        **own,
        "amount": line.amount,
        "currency": subscription.currency,
        "description": f"{line.quantity} of {price.fields['nickname'] or price.id}",
        "discount_amounts": [],
        "discountable": not line.is_proration,
        "discounts": [],
        "invoice": invoice.id or None,
        "livemode": False,
        "metadata": subscription.given["metadata"] if is_recurring else {},
        "period": dict(zip(("start", "end"), line.period, strict=True)),
        "quantity": line.quantity,
    }


def _payment(invoice: Invoice) -> Json:
    is_paid, is_void = invoice.status == "paid", invoice.status == "void"
    return {
        "object": "invoice_payment",
        "amount_paid": invoice.due if is_paid else None,
        "amount_requested": invoice.due,
        "currency": invoice.subscription.currency,
        "invoice": invoice.id,
        "is_default": True,
        "livemode": False,
        "payment": {"payment_intent": invoice.intent and invoice.intent.id, "type": "payment_intent"},
        "status": "canceled" if is_void else invoice.status,
        "status_transitions": {
            "canceled_at": _seconds(invoice.ended) if is_void else None,
            "paid_at": _seconds(invoice.ended) if is_paid else None,
        },
    }


def _setup(setup: Setup) -> Json:
    return {
        "object": "setup_intent",
        **_SETUP,
        "client_secret": setup.secret,
        "last_setup_error": setup.error,
        "livemode": False,
        "payment_method": setup.method,
        "payment_method_options": {},
        "payment_method_types": ["card"],
        "status": setup.status,
        "usage": "off_session",
    }
