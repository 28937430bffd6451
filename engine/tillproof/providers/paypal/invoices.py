"""An account takes each invoice id once in its captures and once in its refunds, unless the merchant turns that off."""

from collections.abc import Mapping

from tillproof.providers.paypal.errors import Refusal
from tillproof.providers.paypal.records import Order


class Invoices:
    def __init__(self, orders: Mapping[str, Order], are_unique: bool) -> None:
        self._orders, self._are_unique = orders, are_unique

    def check_capture(self, order: Order, unit: int, named: str | None = None) -> None:
        """`named` by the call itself. Otherwise it is the unit's, which that order's partial captures may share."""
        others = (other for other in self._counted(order) if named or other is not order)
        used = {made.invoice for other in others for made in other.captures if made.status != "DECLINED"}
        _require_new(named or order.invoice_of(unit), used)

    def check_refund(self, order: Order, named: str | None) -> None:
        made = (refund for other in self._counted(order) for refund in other.refunds if refund.status != "FAILED")
        _require_new(named, {refund.references.get("invoice_id") for refund in made})

    def _counted(self, order: Order) -> list[Order]:
        """A stranger's copy of an invoice id is left out, since no shop can help being blocked by it."""
        is_checked = self._are_unique and not order.is_strangers
        return [other for other in self._orders.values() if is_checked and not other.is_strangers]


def _require_new(invoice: str | None, used: set[str | None]) -> None:
    if invoice and invoice in used:
        raise Refusal("DUPLICATE_INVOICE_ID")
