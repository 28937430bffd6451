"""Which operation a request asks for: an action on a kind of object."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from tillproof.net.messages import Request
from tillproof.providers import routing
from tillproof.providers.stripe.forms import Params
from tillproof.providers.stripe.parameters.simulated import SIMULATED
from tillproof.providers.stripe.records import Owner
from tillproof.services.http.interface import Moment

_KINDS = {f"{kind.replace('.', '/')}s": kind for kind in (operation.split()[0] for operation in SIMULATED)}
_ANY = f"/v1/(?P<kind>{'|'.join(path for path in _KINDS if path != 'accounts')})"
_ACTIONS = ("attach", "cancel", "capture", "confirm", "detach", "expire", "pay")
_ROUTES = {
    "GET /v1/account": "retrieve",
    f"GET {_ANY}": "list",
    f"GET {_ANY}/search": "search",
    f"GET {_ANY}/*": "retrieve",
    f"GET {_ANY}/*/line_items": "list_line_items",
    f"GET {_ANY}/*/lines": "list_line_items",
    f"GET {_ANY}/*/payment_methods": "list_payment_methods",
    f"POST {_ANY}": "create",
    f"POST {_ANY}/*": "update",
    **{f"POST {_ANY}/*/{action}": action for action in _ACTIONS},
    "DELETE /v1/(?P<kind>subscriptions)/*": "cancel",
    f"DELETE {_ANY}/*": "delete",
}


@dataclass(frozen=True)
class Route:
    kind: str
    action: str
    id: str
    """The one in the path."""

    @property
    def operation(self) -> str:
        return f"{self.kind} {self.action}"


@dataclass
class Call:
    route: Route
    path: str
    params: Params
    version: str
    moment: Moment
    about: Owner | None = None
    """What it turned out to be about."""


def route_of(request: Request) -> Route | None:
    """None if it is not simulated."""
    path = re.sub(r"^/v1/balance/history\b", "/v1/balance_transactions", request.path)  # its older name
    if (found := routing.find(_ROUTES, request.method, path)) is None:
        return None
    action, parts = found
    route = Route(_KINDS[parts.get("kind", "accounts")], action, unquote(parts.get("id", "")))
    return route if route.operation in SIMULATED else None
