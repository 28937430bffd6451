"""Requests that carry a payment's id, and the same requests with another payment's in its place."""

from collections.abc import Mapping
from dataclasses import replace

from tillproof.net.messages import Request


def carries(request: Request, payment: str) -> bool:
    return bool(payment) and swapped(request, {payment: ""}) != request


def swapped(request: Request, ids: Mapping[str, str]) -> Request:
    # The longest first, since a secret may begin with its payment's id.
    for own in sorted(filter(None, ids), key=len, reverse=True):
        request = replace(
            request,
            target=request.target.replace(own, ids[own]),
            headers=tuple((name, value.replace(own, ids[own])) for name, value in request.headers),
            body=request.body.replace(own.encode(), ids[own].encode()),
        )
    return request
