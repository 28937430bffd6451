"""Gives each incoming request its actor, and takes the tag off, so that the shop sees it as it would in production."""

import json
from collections.abc import Callable
from typing import Any

from tillproof_preload import context, hooks

Original = Callable[..., Any]

_KEY = f"HTTP_{context.HEADER.upper().replace('-', '_')}"
_NAME = context.HEADER.encode()


def install() -> None:
    hooks.around("gunicorn.http.wsgi:create", _gunicorn)
    hooks.around("http.server:BaseHTTPRequestHandler.parse_request", _http_server)
    hooks.around("waitress.task:WSGITask.get_environment", lambda original, task: _wsgi(original(task)))
    hooks.around("uvicorn.config:Config.load", _uvicorn)
    # Under any other server, the framework is the first that we see of a request.
    for application in ("flask.app:Flask", "django.core.handlers.wsgi:WSGIHandler"):
        hooks.around(f"{application}.__call__", _wsgi_application)
    for application in ("starlette.applications:Starlette", "django.core.handlers.asgi:ASGIHandler"):
        hooks.around(f"{application}.__call__", _asgi_application)


def _claim(tag: str | bytes | None) -> None:
    try:
        context.actor.set(context.Actor(str(json.loads(tag or "")["actor"])))
    except (ValueError, LookupError, TypeError):
        context.actor.set(context.background)


def _wsgi(environ: dict[str, Any]) -> dict[str, Any]:
    _claim(environ.pop(_KEY, None))
    return environ


def _asgi(scope: dict[str, Any]) -> None:
    if tag := next((value for name, value in scope.get("headers", ()) if name == _NAME), None):
        scope["headers"] = [header for header in scope["headers"] if header[0] != _NAME]
        _claim(tag)


def _gunicorn(original: Original, *args: Any, **kwargs: Any) -> Any:
    response, environ = original(*args, **kwargs)
    return response, _wsgi(environ)


def _http_server(original: Original, handler: Any) -> Any:
    if is_parsed := original(handler):
        _claim(handler.headers[context.HEADER])
        del handler.headers[context.HEADER]
    return is_parsed


def _uvicorn(original: Original, config: Any) -> None:
    original(config)
    application = config.loaded_app

    async def claiming(scope: dict[str, Any], receive: object, send: object) -> Any:
        _asgi(scope)
        return await application(scope, receive, send)

    config.loaded_app = claiming


def _wsgi_application(original: Original, application: object, environ: dict[str, Any], respond: object) -> Any:
    return original(application, _wsgi(environ) if _KEY in environ else environ, respond)


def _asgi_application(original: Original, application: object, scope: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
    _asgi(scope)
    return original(application, scope, *args, **kwargs)
