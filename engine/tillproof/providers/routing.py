"""How a simulator names a request, and finds its endpoint."""

import re
from collections.abc import Mapping

from tillproof.net.messages import Request, route_of


def label(request: Request) -> str:
    return f"{request.method} {route_of(request.target)}"


def find(routes: Mapping[str, str], method: str, path: str) -> tuple[str, dict[str, str]] | None:
    """The endpoint's name, and the named parts of the path. A `*` in a route is the part named `id`."""
    for pattern, name in routes.items():
        if found := re.fullmatch(pattern.replace("*", "(?P<id>[^/]+)"), f"{method} {path.rstrip('/')}"):
            return name, found.groupdict()
    return None
