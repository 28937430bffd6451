"""The [paypal] table of a target file."""

from pydantic import Field

from tillproof.core.validation import Table


class PayPalAccount(Table):
    unique_invoices: bool = True
    overcharge_percent: int = Field(default=0, ge=0, le=1000)
