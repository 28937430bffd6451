"""Stripe's records as it shows them, which depends on the API version. Versions are dates, so they compare as text."""

import re
from copy import deepcopy

from tillproof.providers.interface import Json
from tillproof.providers.stripe.billing import shapes
from tillproof.providers.stripe.errors import Refusal
from tillproof.providers.stripe.parts import listing, nulls
from tillproof.providers.stripe.records import (
    Charge,
    Coupon,
    Discount,
    Dispute,
    Entry,
    Intent,
    Invoice,
    PromotionCode,
    Record,
    Refund,
    Session,
)

LATE_INTENTS_FROM = "2022-08-01"
LATEST_CHARGE_FROM = "2022-11-15"
FREE_ORDERS_FROM = "2023-08-16"
ASYNC_CAPTURE_FROM = "2024-04-10"
REFUND_EVENTS_FROM = "2024-10-28"
PROMOTIONS_FROM = "2025-09-30"

CARD = {"brand": "visa", "country": "US", "exp_month": 12, "exp_year": 2099, "funding": "credit", "last4": "4242"}
ADDRESS = {
    "city": "San Jose",
    "country": "US",
    "line1": "1 Test Street",
    "line2": None,
    "postal_code": "95131",
    "state": "CA",
}
BUYER_NAME = "Test Buyer"

_REFUND_REASONS = {"pending": {"pending_reason": "processing"}, "failed": {"failure_reason": "declined"}}
_TIME_TO_ANSWER = 14 * 24 * 3600


def require_version(version: str) -> None:
    if not re.fullmatch(r"\d{4}-\d\d-\d\d[ -~]*", version):
        raise Refusal("Invalid Stripe API version.")


_INTENT = nulls(
    "application application_fee_amount canceled_at cancellation_reason customer customer_account description "
    "excluded_payment_method_types managed_payments on_behalf_of payment_method_configuration_details receipt_email "
    "review setup_future_usage shipping source statement_descriptor statement_descriptor_suffix transfer_data "
    "transfer_group"
)
_CHARGE = nulls(
    "application application_fee application_fee_amount calculated_statement_descriptor customer description "
    "failure_balance_transaction on_behalf_of receipt_email receipt_number review shipping source source_transfer "
    "statement_descriptor statement_descriptor_suffix transfer_data transfer_group"
)
_REFUND = nulls("balance_transaction customer_account reason receipt_number source_transfer_reversal transfer_reversal")
_SESSION = nulls(
    "adaptive_pricing after_expiration allow_promotion_codes billing_address_collection cancel_url client_reference_id "
    "client_secret collected_information consent consent_collection currency_conversion customer customer_account "
    "customer_details customer_email integration_identifier invoice invoice_creation locale managed_payments "
    "origin_context payment_link permissions recovered_from "
    "saved_payment_method_options setup_intent shipping_address_collection submit_type subscription "
    "success_url wallet_options"
)


def show(record: Record, version: str) -> Json:
    if isinstance(record, Entry):
        return deepcopy({"id": record.id, **record.fields, **_standing(record, version)})
    match record:
        case Intent():
            fields = _intent(record, version)
        case Charge():
            fields = _charge(record, version)
        case Refund():
            fields = _refund(record)
        case Dispute():
            fields = _dispute(record)
        case Session():
            fields = _session(record)
        case _:
            fields = shapes.of(record, version)
    return deepcopy({"id": record.id, **fields, "created": record.made.time // 1000, **record.given})


def included(record: Record | None, name: str, version: str) -> Json | None:
    """A field that is there only when it is expanded."""
    if isinstance(record, Session) and name == "line_items":
        return listing(deepcopy(record.items), f"/v1/checkout/sessions/{record.id}/line_items")
    if isinstance(record, Session) and name == "breakdown":
        amount = sum(item["amount_discount"] for item in record.items)
        taken = [{"amount": amount, "discount": _discount(record, record.discount, version)}] if record.discount else []
        return {"discounts": taken, "taxes": []}
    if isinstance(record, Coupon) and name == "applies_to" and record.products:
        return {"products": list(record.products)}
    if isinstance(record, Charge) and name == "refunds":
        return listing([show(made, version) for made in reversed(record.refunds)], f"/v1/charges/{record.id}/refunds")
    return shapes.included(record, name, version) if isinstance(record, Invoice) else None


def _standing(entry: Entry, version: str) -> Json:
    """The fields of a coupon or a promotion code that follow from its use."""
    if isinstance(entry, Coupon):
        return {"times_redeemed": entry.redeemed, "valid": entry.is_valid}
    if isinstance(entry, PromotionCode):
        return {
            "active": entry.is_active,
            "times_redeemed": entry.redeemed,
            **_offering(entry.coupon, "promotion", version),
        }
    return {}


def _offering(coupon: Coupon, field: str, version: str) -> Json:
    if version < PROMOTIONS_FROM:
        return {"coupon": show(coupon, version)}
    return {field: {"coupon": coupon.id, "type": "coupon"}}


def _discount(session: Session, discount: Discount, version: str) -> Json:
    return {
        "id": discount.id,
        "object": "discount",
        **nulls("customer_account end invoice invoice_item subscription subscription_item"),
        **_offering(discount.coupon, "source", version),
        "checkout_session": session.id,
        "customer": session.given.get("customer"),
        "promotion_code": discount.code.id if discount.code else None,
        "start": session.made.time // 1000,
    }


def _intent(intent: Intent, version: str) -> Json:
    charges = listing(
        [show(made, version) for made in reversed(intent.charges)], f"/v1/charges?payment_intent={intent.id}"
    )
    return {
        "object": "payment_intent",
        **_INTENT,
        "amount": intent.amount,
        "amount_capturable": intent.amount if intent.status == "requires_capture" else 0,
        "amount_details": {"tip": {}},
        "amount_received": sum(charge.captured for charge in intent.charges),
        "automatic_payment_methods": None if intent.method_types else {"allow_redirects": "always", "enabled": True},
        "capture_method": intent.capture_method,
        **({"charges": charges} if version < LATEST_CHARGE_FROM else {}),
        "client_secret": intent.secret,
        "confirmation_method": "automatic",
        "currency": intent.currency,
        **_invoice(intent, version),
        "last_payment_error": intent.error,
        "latest_charge": intent.charges[-1].id if intent.charges else None,
        "livemode": False,
        "next_action": {"type": "use_stripe_sdk", "use_stripe_sdk": {}} if intent.status == "requires_action" else None,
        "payment_method": intent.method,
        "payment_method_options": {},
        "payment_method_types": intent.method_types or ["card"],
        "processing": None,
        "status": intent.status,
    }


def _invoice(intent: Intent, version: str) -> Json:
    return {"invoice": intent.invoice.id if intent.invoice else None} if version < shapes.BASIL else {}


def _charge(charge: Charge, version: str) -> Json:
    has_failed = charge.status == "failed"
    return {
        "object": "charge",
        **_CHARGE,
        "amount": charge.amount,
        "amount_captured": charge.captured,
        "amount_refunded": charge.refunded,
        "balance_transaction": charge.transaction,
        "billing_details": {"address": ADDRESS, "name": BUYER_NAME, **nulls("email phone tax_id")},
        "captured": bool(charge.captured),
        "currency": charge.intent.currency,
        "disputed": charge.dispute is not None,
        "failure_code": "card_declined" if has_failed else None,
        "failure_message": "Your card was declined." if has_failed else None,
        "fraud_details": {},
        **_invoice(charge.intent, version),
        "livemode": False,
        "outcome": {
            **nulls("advice_code network_advice_code network_decline_code seller_message"),
            "network_status": "declined_by_network" if has_failed else "approved_by_network",
            "reason": "generic_decline" if has_failed else None,
            "type": "issuer_declined" if has_failed else "authorized",
        },
        "paid": charge.status == "succeeded",
        "payment_intent": charge.intent.id,
        "payment_method": charge.method,
        "payment_method_details": {"card": CARD, "type": "card"},
        "receipt_url": f"https://pay.stripe.com/receipts/payment/{charge.id}" if charge.captured else None,
        "refunded": 0 < charge.refunded == charge.captured,
        **({"refunds": included(charge, "refunds", version)} if version < LATEST_CHARGE_FROM else {}),
        "status": charge.status,
    }


def _refund(refund: Refund) -> Json:
    return {
        "object": "refund",
        **_REFUND,
        "amount": refund.amount,
        "charge": refund.charge.id,
        "currency": refund.charge.intent.currency,
        "customer": refund.charge.given.get("customer"),
        "destination_details": {"card": {"type": "refund"}, "type": "card"},
        "payment_intent": refund.charge.intent.id,
        "payment_method": refund.charge.method,
        "status": refund.status,
        **_REFUND_REASONS.get(refund.status, {}),
    }


def _dispute(dispute: Dispute) -> Json:
    charge = dispute.charge
    card = {"brand": "visa", "case_type": "chargeback", "network": "visa", "network_reason_code": "10.4"}
    return {
        "object": "dispute",
        "amount": charge.captured,
        "balance_transactions": [],
        "charge": charge.id,
        "currency": charge.intent.currency,
        "enhanced_eligibility_types": [],
        "evidence": {"enhanced_evidence": {}},
        "evidence_details": {
            "due_by": dispute.made.time // 1000 + _TIME_TO_ANSWER,
            "enhanced_eligibility": {},
            "has_evidence": False,
            "past_due": False,
            "submission_count": 0,
        },
        "is_charge_refundable": dispute.status == "won" and charge.refunded < charge.captured,
        "livemode": False,
        "payment_intent": charge.intent.id,
        "payment_method_details": {"card": card, "type": "card"},
        "reason": "fraudulent",
        "status": dispute.status,
    }


def _applied(discount: Discount) -> Json:
    code = discount.code
    return {"coupon": None if code else discount.coupon.id, "promotion_code": code.id if code else None}


def _session(session: Session) -> Json:
    intent = session.intent
    subtotal, off = (sum(item[key] for item in session.items) for key in ("amount_subtotal", "amount_discount"))
    paid = "paid" if intent.status == "succeeded" else "unpaid"
    is_hosted = session.status == "open" and "client_secret" not in session.given
    return {
        "object": "checkout.session",
        **_SESSION,
        "amount_subtotal": subtotal,
        "amount_total": intent.amount,
        "automatic_tax": {"enabled": False, **nulls("liability provider status")},
        "currency": intent.currency,
        "custom_text": nulls("after_submit shipping_address submit terms_of_service_acceptance"),
        "customer_creation": "if_required",
        "discounts": [_applied(session.discount)] if session.discount else [],
        "livemode": False,
        "mode": "payment",
        "payment_intent": None if intent.is_hidden else intent.id,
        "payment_method_configuration_details": intent.given.get("payment_method_configuration_details"),
        "payment_method_collection": "if_required",
        "payment_method_options": {},
        "payment_method_types": intent.method_types or ["card"],
        "payment_status": "no_payment_required" if session.given_away else paid,
        "phone_number_collection": {"enabled": False},
        "status": session.status,
        "total_details": {"amount_discount": off, "amount_shipping": intent.amount - subtotal + off, "amount_tax": 0},
        "ui_mode": "hosted_page",
        "url": f"https://checkout.stripe.com/c/pay/{session.id}" if is_hosted else None,
        **shapes.of_session(session),
    }
