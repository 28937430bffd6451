"""The filters and pages of a list."""

from fnmatch import fnmatchcase

from tillproof.providers.interface import Json
from tillproof.providers.stripe.forms import Params
from tillproof.providers.stripe.parts import listing

_PAGING = ("ending_before", "expand", "limit", "starting_after")
_AMONG = {"ids": "id", "lookup_keys": "lookup_key", "types": "type"}


def page(every: list[Json], params: Params, url: str) -> Json:
    """`every` is in the list's order. A cursor is a place in it, whether or not that object passes the filters."""
    names, limit = [fields["id"] for fields in every], params.integer("limit", 10, least=1)
    after, before = params.text("starting_after"), params.text("ending_before")
    start = names.index(after) + 1 if after in names else 0
    end = names.index(before) if before in names else None
    found = [fields for fields in every[start:end] if passes(fields, params)]
    return listing(found[:limit] if end is None else found[-limit:], url, has_more=len(found) > limit)


def passes(fields: Json, params: Params, ignoring: tuple[str, ...] = ()) -> bool:
    return all(_meets(fields, params, key) for key in params.form if key in params and key not in _PAGING + ignoring)


def _meets(fields: Json, params: Params, key: str) -> bool:
    match key:
        case "created":
            return _is_in_time(fields["created"], params)
        case "ids" | "lookup_keys" | "types":
            return fields[_AMONG[key]] in params.texts(key)
        case "active" | "is_default" | "shippable":
            return fields[key] is params.flag(key)
        case "customer_details":
            return bool((fields[key] or {}).get("email") == params.table(key).text("email"))
        case "recurring":
            return all((fields[key] or {}).get(name) == value for name, value in params.table(key).form.items())
        case "code":
            return bool(fields[key].lower() == str(params.text(key)).lower())
        case "coupon":
            return bool(params.text(key) == (fields[key]["id"] if key in fields else fields["promotion"][key]))
        case "type":
            return fnmatchcase(fields[key], str(params.text(key)))
    return fields.get(key) == params.text(key)


def _is_in_time(created: int, params: Params) -> bool:
    if isinstance(params.form["created"], str):
        return created == params.integer("created")
    age = params.table("created")
    earliest = max(age.integer("gte"), age.integer("gt", -1) + 1)
    return earliest <= created <= min(age.integer("lte", created), age.integer("lt", created + 1) - 1)
