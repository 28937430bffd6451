"""Asks web frameworks for what they do not tell by themselves: Django's exceptions, and for `record`, their routes."""

import json
import os
import traceback
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from typing import Any

from tillproof_preload import hooks

Original = Callable[..., Any]


def install() -> None:
    hooks.around("django.core.handlers.exception:handle_uncaught_exception", _print_exception)
    if _asked():
        hooks.around("flask.app:Flask.wsgi_app", _flask)
        hooks.around("starlette.applications:Starlette.__call__", _starlette)
        hooks.around("django.core.handlers.base:BaseHandler.get_response", _django)
        hooks.around("django.core.handlers.base:BaseHandler.get_response_async", _django_later)


def _asked() -> str | None:
    """The path at which the engine asks for the routes."""
    return os.environ.get("TILLPROOF_ROUTES_AT")


def _print_exception(original: Original, *args: Any, **kwargs: Any) -> Any:
    """With DEBUG off, Django only mails it to the administrators."""
    traceback.print_exc()
    return original(*args, **kwargs)


def _flask(original: Original, app: Any, environ: dict[str, Any], respond: Original) -> Any:
    if environ.get("PATH_INFO") != _asked():
        return original(app, environ, respond)
    respond("200 OK", [])
    return [json.dumps([rule.rule for rule in app.url_map.iter_rules() if "POST" in (rule.methods or ())]).encode()]


async def _starlette(original: Original, app: Any, scope: dict[str, Any], receive: object, send: Original) -> None:
    if scope.get("path") != _asked():
        await original(app, scope, receive, send)
        return
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": json.dumps(list(_starlette_paths(app.routes))).encode()})


def _starlette_paths(routes: Iterable[Any]) -> Iterator[str]:
    for route in routes:
        if hasattr(route, "effective_route_contexts"):  # FastAPI's included router, where it is not flattened
            yield from _starlette_paths(route.effective_route_contexts())
        elif hasattr(route, "routes"):
            yield from (getattr(route, "path", "") + path for path in _starlette_paths(route.routes))
        elif "POST" in (getattr(route, "methods", None) or ("POST",)):
            yield getattr(route, "path", "")


def _django(original: Original, handler: object, request: Any) -> Any:
    return _django_routes() if request.path == _asked() else original(handler, request)


async def _django_later(original: Original, handler: object, request: Any) -> Any:
    return _django_routes() if request.path == _asked() else await original(handler, request)


def _django_routes() -> Any:
    paths = _django_paths(import_module("django.urls").get_resolver().url_patterns)
    return import_module("django.http").JsonResponse([f"/{path}" for path in paths], safe=False)


def _django_paths(patterns: Iterable[Any]) -> Iterator[str]:
    for one in patterns:
        own = str(one.pattern).lstrip("^").removesuffix("\\Z").rstrip("$?").replace("\\", "")
        yield from (own + path for path in _django_paths(one.url_patterns)) if hasattr(one, "url_patterns") else [own]
