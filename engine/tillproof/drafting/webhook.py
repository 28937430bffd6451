"""Finds the webhook: the route that takes a signed event."""

import re
from collections.abc import Container, Iterable

from tillproof.drafting.survey import Survey
from tillproof.drafting.watched import Watched
from tillproof.providers.registry import NAMES

_HOOK = re.compile(r"(?i)hook|ipn|notif|callback|event|/wh\b")
_PROVIDER = re.compile("|".join(NAMES), re.IGNORECASE)
_QUOTED_PATH = re.compile(r"""['"`](?:POST )?(/[\w./-]+)['"`]""")
_MOST_TRIED = 40


def candidates(listed: Iterable[str], survey: Survey, docroot: str | None, taken: Container[str]) -> list[str]:
    """The likeliest first. Where no framework lists its routes, they are the paths that the source mentions."""
    routes = [route for route in listed if re.fullmatch(r"/[\w./-]*", route)]
    if not routes:
        routes = [path for text in survey.code.values() for path in _QUOTED_PATH.findall(text)]
        served = "" if docroot in (None, ".") else f"{docroot}/"
        routes += [f"/{name.removeprefix(served)}" for name in survey.code if docroot and name.startswith(served)]
    own = (route for route in dict.fromkeys(routes) if route not in taken)
    return sorted(own, key=lambda route: (not _HOOK.search(route), not _PROVIDER.search(route)))[:_MOST_TRIED]


def takes_events(run: Watched) -> bool:
    """It tells a signed event from an unsigned one, or acts on the payment that an event is about."""
    deliveries = run.history.deliveries
    checks = any(one.acknowledged for one in deliveries if not one.forgery) and any(
        one.forgery and not one.acknowledged for one in deliveries
    )
    named = {*run.webhook_values, *(call.payment for call in run.history.calls if call.actor.role == "webhook")}
    made = [call for call in run.history.calls if call.actor.role == "webhook"]
    begins_one = len(run.history.payments) > 1 and bool(made)
    return checks or (not begins_one and any(map(run.names_payment, named)))


def seems_meant_to(route: str, run: Watched) -> bool:
    """A handler that fails on every event shows nothing but its name, and that it is there."""
    return bool(_HOOK.search(route)) and any(one.status not in (404, 405) for one in run.history.deliveries)
