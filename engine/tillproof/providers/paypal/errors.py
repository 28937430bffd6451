"""PayPal's error bodies."""

from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

_KINDS = {
    400: ("INVALID_REQUEST", "Request is not well-formed, syntactically incorrect, or violates schema."),
    404: ("RESOURCE_NOT_FOUND", "The specified resource does not exist."),
    422: (
        "UNPROCESSABLE_ENTITY",
        "The requested action could not be performed, semantically incorrect, or failed business validation.",
    ),
}

# PayPal warns that its descriptions change, so these say the same in our words.
_ISSUES = {
    "MALFORMED_REQUEST_JSON": (400, "The request JSON is not well formed."),
    "MISSING_REQUIRED_PARAMETER": (400, "A required field or parameter is missing."),
    "INVALID_PARAMETER_SYNTAX": (400, "The value of a field is not in the expected format."),
    "INVALID_PARAMETER_VALUE": (400, "The value of a field is not valid."),
    "INVALID_RESOURCE_ID": (404, "Specified resource ID does not exist."),
    "ACTION_DOES_NOT_MATCH_INTENT": (422, "The order was created with another intent."),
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

    @property
    def status(self) -> int:
        return _ISSUES[self.issue][0]

    def body(self, debug_id: str) -> Json:
        name, message = _KINDS[self.status]
        where = {"field": self.field, "location": "body"} if self.field else {}
        link = f"https://developer.paypal.com/docs/api/orders/v2/#error-{self.issue}"
        return {
            "name": name,
            "details": [{**where, "issue": self.issue, "description": _ISSUES[self.issue][1]}],
            "message": message,
            "debug_id": debug_id,
            "links": [{"href": link, "rel": "information_link", "method": "GET"}],
        }


class NotSimulated(Exception):
    """Real PayPal would serve this, so the run shows nothing about the shop."""
