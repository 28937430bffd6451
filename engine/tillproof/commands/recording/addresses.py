"""Changes the addresses in what passes between the user's browser and the shop, so that each sees what it expects."""

import re
from collections.abc import Sequence

from tillproof.hosting.program import SHOP_HOST, SHOP_URL
from tillproof.net.messages import Request, Response

OURS = "/.tillproof/"

_NOT_PASSED_ON = (
    *("connection", "keep-alive", "transfer-encoding", "content-length", "upgrade", "expect"),
    # So that every reply comes whole and plain, and can be read and changed.
    *("accept-encoding", "if-none-match", "if-modified-since", "etag", "last-modified", "cache-control", "range"),
    # These would refuse the stand-ins, or outlast the recording.
    *("content-security-policy", "strict-transport-security"),
)
_TEXT = re.compile(r"text/|json|javascript|xml")
_COOKIE_LIMITS = re.compile(r"(?i);\s*domain=[^;]*")


def inward(request: Request, host: str) -> Request:
    """`host` is the address at which the browser sees the shop, with its port."""
    headers = [(name, value) for name, value in request.headers if name.lower() not in _NOT_PASSED_ON]
    body = request.body
    for spelling in (":", "%3A"):
        body = body.replace(host.replace(":", spelling).encode(), SHOP_HOST.replace(":", spelling).encode())
    own = tuple((name, value.replace(host, SHOP_HOST)) for name, value in headers)
    return Request(request.method, request.target, own, body)


def outward(response: Response, host: str, provider_hosts: Sequence[str]) -> Response:
    def changed(text: str) -> str:
        # PHP escapes the slashes in its JSON.
        for slash in ("/", "\\/"):
            text = text.replace(SHOP_URL.replace("/", slash), f"http://{host}".replace("/", slash))
            for name in provider_hosts:
                theirs, ours = f"https://{name}", f"http://{host}{OURS}{name}"
                text = text.replace(theirs.replace("/", slash), ours.replace("/", slash))
        return text

    headers = tuple(
        (name, _COOKIE_LIMITS.sub("", value) if name.lower() == "set-cookie" else changed(value))
        for name, value in response.headers
        if name.lower() not in _NOT_PASSED_ON
    )
    is_text = _TEXT.search(response.header("content-type") or "")
    body = changed(response.body.decode("latin-1")).encode("latin-1") if is_text else response.body
    return Response(response.status, (*headers, ("Cache-Control", "no-store")), body)
