"""What Stripe's objects are built from."""

from tillproof.providers.interface import Json


def nulls(names: str) -> Json:
    return dict.fromkeys(names.split())


def listing(data: list[Json], url: str, *, has_more: bool = False) -> Json:
    return {"object": "list", "data": data, "has_more": has_more, "url": url}
