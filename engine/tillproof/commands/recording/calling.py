"""Lets curl call a Next.js server action by its name, where a page's script would know its id and format."""

import json
from collections.abc import Sequence
from urllib.parse import parse_qs, parse_qsl, unquote, urlsplit

from tillproof.commands.recording.addresses import OURS
from tillproof.errors import BadInput
from tillproof.execution.nextjs import actions, flight
from tillproof.execution.nextjs.actions import ServerAction
from tillproof.hosting.program import SHOP_URL
from tillproof.net.messages import Request

ACTIONS_AT = f"{OURS}actions/"


def as_a_page_would(request: Request, known: Sequence[ServerAction]) -> Request:
    """The body is the arguments, as JSON, or else a form. Arguments that go before a form are in `?args=`."""
    name, names = unquote(request.path.removeprefix(ACTIONS_AT)), actions.names(known)
    action = next((action for action in known if names[action.id] == name), None)
    if action is None or request.method != "POST":
        raise BadInput(f"POST to one of the shop's server actions: {', '.join(sorted(names.values())) or 'none'}.")
    text = request.body.decode(errors="replace")
    is_form = bool(text) and "json" not in (request.header("content-type") or "")
    listed = parse_qs(urlsplit(request.target).query).get("args", [""])[0] if is_form else text
    try:
        args = json.loads(listed or "[]")
    except (ValueError, RecursionError):
        args = None
    if not isinstance(args, list):
        raise BadInput('Give the arguments as a JSON list, such as [{"sku": "mug"}].')
    kind, body = flight.call(args, dict(parse_qsl(text, keep_blank_values=True)) if is_form else None)
    own = {"content-type": kind, "accept": flight.MEDIA_TYPE, "origin": SHOP_URL, actions.ID_HEADER: action.id}
    others = ((name, value) for name, value in request.headers if name.lower() not in own)
    return Request("POST", action.page, (*others, *own.items()), body)
