"""PayPal's error bodies."""

from dataclasses import dataclass

from tillproof.providers.interface import Json

_KINDS = {
    400: ("INVALID_REQUEST", "Request is not well-formed, syntactically incorrect, or violates schema."),
    404: ("RESOURCE_NOT_FOUND", "The specified resource does not exist."),
    409: ("RESOURCE_CONFLICT", "The server has detected a conflict while processing this request."),
    422: (
        "UNPROCESSABLE_ENTITY",
        "The requested action could not be performed, semantically incorrect, or failed business validation.",
    ),
    429: ("RATE_LIMIT_REACHED", "Too many requests. Blocked due to rate limiting."),
    500: ("INTERNAL_SERVER_ERROR", "An internal server error occurred."),
    503: ("SERVICE_UNAVAILABLE", "Service Unavailable."),
}

# PayPal warns that its descriptions change, so these say the same in our words.
_ISSUES = {
    "MALFORMED_REQUEST_JSON": (400, "The request JSON is not well formed."),
    "MISSING_REQUIRED_PARAMETER": (400, "A required field or parameter is missing."),
    "INVALID_PARAMETER_SYNTAX": (400, "The value of a field is not in the expected format."),
    "INVALID_PARAMETER_VALUE": (400, "The value of a field is not valid."),
    "INVALID_RESOURCE_ID": (404, "Specified resource ID does not exist."),
    "PREVIOUS_REQUEST_IN_PROGRESS": (409, "An earlier request for this has not finished. Try again later."),
    "ACTION_DOES_NOT_MATCH_INTENT": (422, "The order was created with another intent."),
    "AUTH_CAPTURE_CURRENCY_MISMATCH": (422, "A capture must be in its authorization's currency."),
    "AUTHORIZATION_ALREADY_CAPTURED": (422, "The authorization has been captured already."),
    "AUTHORIZATION_EXPIRED": (422, "The authorization has run out of time."),
    "AUTHORIZATION_VOIDED": (422, "A voided authorization cannot be captured."),
    "CAPTURE_FULLY_REFUNDED": (422, "The capture has been refunded in full already."),
    "INSTRUMENT_DECLINED": (422, "The instrument presented was declined by the processor or bank."),
    "INVALID_PATCH_OPERATION": (400, "That operation cannot be used here."),
    "MAX_CAPTURE_AMOUNT_EXCEEDED": (422, "The captures would be more than the authorization allows."),
    "NOT_PATCHABLE": (422, "That field cannot be patched."),
    "ORDER_ALREADY_AUTHORIZED": (422, "Order already authorized. Only one authorization per order is allowed."),
    "ORDER_ALREADY_COMPLETED": (422, "A completed order cannot be patched."),
    "PAYER_ACTION_REQUIRED": (422, "The payer has to approve the new amount."),
    "PENDING_CAPTURE": (422, "A pending capture cannot be refunded."),
    "PREVIOUSLY_CAPTURED": (422, "A captured authorization cannot be voided."),
    "PREVIOUSLY_VOIDED": (422, "The authorization has been voided already."),
    "REFERENCE_ID_NOT_FOUND": (422, "No purchase unit has that reference id."),
    "REFUND_AMOUNT_EXCEEDED": (422, "The refund is more than what is left of the capture."),
    "REFUND_CAPTURE_CURRENCY_MISMATCH": (422, "A refund must be in its capture's currency."),
    "REFUND_NOT_ALLOWED": (422, "The capture cannot be refunded."),
    "REFUND_NOT_PERMITTED_DUE_TO_CHARGEBACK": (422, "A capture with a chargeback cannot be refunded."),
    "TRANSACTION_REFUSED": (422, "The request was refused."),
    "AMOUNT_MISMATCH": (422, "The amount should equal the sum of its breakdown."),
    "CANNOT_BE_NEGATIVE": (422, "The amount must be zero or more."),
    "CANNOT_BE_ZERO_OR_NEGATIVE": (422, "The amount must be greater than zero."),
    "DECIMAL_PRECISION": (422, "The amount has more decimal places than its currency allows."),
    "DUPLICATE_INVOICE_ID": (422, "An earlier transaction used this invoice id."),
    "ITEM_TOTAL_MISMATCH": (422, "item_total should equal the sum of unit_amount times quantity."),
    "ITEM_TOTAL_REQUIRED": (422, "An order with items needs amount.breakdown.item_total."),
    "MULTI_CURRENCY_ORDER": (422, "All amounts in an order must have one currency."),
    "ORDER_ALREADY_CAPTURED": (422, "Order already captured. Only one capture per order is allowed."),
    "ORDER_NOT_APPROVED": (422, "Payer has not yet approved the Order for payment."),
    "TAX_TOTAL_MISMATCH": (422, "tax_total should equal the sum of tax times quantity."),
}


@dataclass
class Refusal(Exception):
    issue: str
    field: str | None = None
    redirect: str | None = None
    """Where the buyer can approve again, or choose another way to pay."""
    assumes: str | None = None
    """The unverified rule that it rests on."""

    @property
    def status(self) -> int:
        return _ISSUES[self.issue][0]

    def body(self, debug_id: str) -> Json:
        name, message = _KINDS[self.status]
        where = {"field": self.field, "location": "body"} if self.field else {}
        link = f"https://developer.paypal.com/docs/api/orders/v2/#error-{self.issue}"
        rel = "payer-action" if self.issue == "PAYER_ACTION_REQUIRED" else "redirect"
        again = [{"href": self.redirect, "rel": rel, "method": "GET"}] if self.redirect else []
        return {
            "name": name,
            "details": [{**where, "issue": self.issue, "description": _ISSUES[self.issue][1]}],
            "message": message,
            "debug_id": debug_id,
            "links": [{"href": link, "rel": "information_link", "method": "GET"}, *again],
        }


def outage(status: int, debug_id: str) -> Json:
    name, message = _KINDS[status]
    return {"name": name, "message": message, "debug_id": debug_id}
