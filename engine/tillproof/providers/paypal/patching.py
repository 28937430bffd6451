"""PATCH on an order: JSON Patch, with purchase units picked by their reference id."""

import re
from copy import deepcopy

from tillproof.net import reading
from tillproof.providers.interface import Json
from tillproof.providers.paypal import amounts
from tillproof.providers.paypal.errors import Refusal
from tillproof.providers.paypal.records import Order

_UNIT = re.compile(r"/purchase_units/@reference_id=='([^']*)'((?:/[^/]+)*)")


def patch(order: Order, operations: object) -> None:
    """All of it or none."""
    if order.status == "COMPLETED":
        raise Refusal("ORDER_ALREADY_COMPLETED")
    if not isinstance(operations, list):
        raise Refusal("MALFORMED_REQUEST_JSON")
    units, intent = deepcopy(order.units), order.intent
    for index, operation in enumerate(operations):
        verb, path = (str(amounts.required(operation, key, f"/{index}")) for key in ("op", "path"))
        if verb not in ("add", "replace", "remove"):
            raise Refusal("INVALID_PATCH_OPERATION", f"/{index}/op")
        if path == "/intent" and operation.get("value") in ("CAPTURE", "AUTHORIZE"):
            intent = operation["value"]
        elif path.count("/") < reading.DEEPEST and (found := _UNIT.fullmatch(path)):
            _change(units, found[1], found[2].split("/")[1:], None if verb == "remove" else operation.get("value"))
        elif not path.startswith("/application_context"):
            raise Refusal("NOT_PATCHABLE", path)
    order.units = [amounts.checked_unit(unit, f"/purchase_units/{index}") for index, unit in enumerate(units)]
    order.intent = intent


def _change(units: list[Json], reference: str, keys: list[str], value: object) -> None:
    unit = next((unit for unit in units if unit["reference_id"] == reference), None)
    if unit is None:
        raise Refusal("REFERENCE_ID_NOT_FOUND")
    if not keys:
        unit.clear()
        unit.update({"reference_id": reference, **(value if isinstance(value, dict) else {})})
        return
    holder = unit
    for key in keys[:-1]:
        holder = holder.setdefault(key, {})
        if not isinstance(holder, dict):
            raise Refusal("NOT_PATCHABLE", key)
    holder[keys[-1]] = value
