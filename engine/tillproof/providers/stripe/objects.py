"""Stripe's records as it shows them, which depends on the API version. Versions are dates, so they compare as text."""

from copy import deepcopy

from tillproof.providers.interface import Json
from tillproof.providers.stripe.records import Charge, Dispute, Entry, Intent, Record, Refund, Session

LATE_INTENTS_FROM = "2022-08-01"
LATEST_CHARGE_FROM = "2022-11-15"
ASYNC_CAPTURE_FROM = "2024-04-10"
REFUND_EVENTS_FROM = "2024-10-28"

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


def nulls(names: str) -> Json:
    return dict.fromkeys(names.split())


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
    "origin_context payment_link payment_method_configuration_details permissions recovered_from "
    "saved_payment_method_options setup_intent shipping_address_collection shipping_cost submit_type subscription "
    "success_url wallet_options"
)


def show(record: Record, version: str) -> Json:
    if isinstance(record, Entry):
        return deepcopy({"id": record.id, **record.fields})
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
    return deepcopy({"id": record.id, **fields, "created": record.made.time // 1000, **record.given})


def listing(data: list[Json], url: str, *, has_more: bool = False) -> Json:
    return {"object": "list", "data": data, "has_more": has_more, "url": url}


def included(record: Record | None, name: str, version: str) -> Json | None:
    """A field that is there only when it is expanded."""
    if isinstance(record, Session) and name == "line_items":
        return listing(deepcopy(record.items), f"/v1/checkout/sessions/{record.id}/line_items")
    if isinstance(record, Charge) and name == "refunds":
        return listing([show(made, version) for made in reversed(record.refunds)], f"/v1/charges/{record.id}/refunds")
    return None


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


def _session(session: Session) -> Json:
    intent = session.intent
    subtotal = sum(item["amount_total"] for item in session.items)
    is_hosted = session.status == "open" and "client_secret" not in session.given
    return {
        "object": "checkout.session",
        **_SESSION,
        "amount_subtotal": subtotal,
        "amount_total": intent.amount,
        "automatic_tax": {"enabled": False, **nulls("liability provider status")},
        "currency": intent.currency,
        "custom_fields": [],
        "custom_text": nulls("after_submit shipping_address submit terms_of_service_acceptance"),
        "customer_creation": "if_required",
        "discounts": [],
        "livemode": False,
        "mode": "payment",
        "payment_intent": None if intent.is_hidden else intent.id,
        "payment_method_collection": "if_required",
        "payment_method_options": {},
        "payment_method_types": intent.method_types or ["card"],
        "payment_status": "paid" if intent.status == "succeeded" else "unpaid",
        "phone_number_collection": {"enabled": False},
        "shipping_options": [],
        "status": session.status,
        "total_details": {"amount_discount": 0, "amount_shipping": intent.amount - subtotal, "amount_tax": 0},
        "ui_mode": "hosted_page",
        "url": f"https://checkout.stripe.com/c/pay/{session.id}" if is_hosted else None,
    }
