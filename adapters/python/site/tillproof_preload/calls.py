"""Tags outgoing HTTP and mail. urllib and requests end in http.client, and httpx in h11."""

import os
import re
from collections.abc import Callable
from typing import Any

from tillproof_preload import context, hooks

Original = Callable[..., Any]

_CA = os.environ["TILLPROOF_CA"]
_SINK_PORT = int(os.environ["TILLPROOF_SMTP_PORT"])


def install() -> None:
    hooks.around("http.client:HTTPConnection.endheaders", _http_client)
    hooks.around("h11._connection:Connection.send_with_data_passthrough", _h11)
    hooks.around("smtplib:SMTP.mail", _mail)
    # Some libraries trust only a list of authorities that they bring with them.
    hooks.around("ssl:SSLContext.load_verify_locations", lambda original, tls, *_, **__: original(tls, _CA))


def _tag(host: str) -> str:
    """A call to the shop itself is served under a name of its own, since it may run beside its caller."""
    is_local = re.fullmatch(r"(localhost|127\.[\d.]+|0\.0\.0\.0|\[?::1\]?)(:\d+)?", host)
    return context.tag(context.actor.get().offspring("http") if is_local else None)


def _http_client(original: Original, connection: Any, *args: Any, **kwargs: Any) -> Any:
    connection.putheader(context.HEADER, _tag(connection.host))
    return original(connection, *args, **kwargs)


def _h11(original: Original, connection: object, event: Any) -> Any:
    if type(event).__name__ == "Request":
        tag = _tag(dict(event.headers).get(b"host", b"").decode("latin-1"))
        headers = [*event.headers.raw_items(), (context.HEADER, tag)]
        event = type(event)(method=event.method, target=event.target, headers=headers)
    return original(connection, event)


def _mail(original: Original, smtp: Any, *args: Any, **kwargs: Any) -> Any:
    if smtp.sock and smtp.sock.getpeername()[1] == _SINK_PORT:
        smtp.send(f"XTAG {context.tag()}\r\n")
    return original(smtp, *args, **kwargs)
