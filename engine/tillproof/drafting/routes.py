"""The routes that a shop declares, with the prefixes that they are mounted under, and the part each seems to play."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from tillproof.drafting.survey import Survey

_QUOTED = r"""\s*r?['"`]([^'"`\n]*)['"`]"""
_DECLARED = re.compile(rf"(\w+)(?:\.|->|::)(get|post|put|patch|delete|route)\({_QUOTED}([^\n]*)")
_MATCHED = re.compile(r"""['"](GET|POST|PUT|PATCH|DELETE) (/[^'"\s]*)['"]""")
_COMPARED = re.compile(r"""(?:(?:url|path|pathname|uri)\w*\s*===?|\bcase)\s*['"](/[^'"\s]*)['"]""", re.IGNORECASE)
_MOUNTED = (
    re.compile(rf"\.use\({_QUOTED}\s*,([^\n]*)"),
    re.compile(rf"\bpath\({_QUOTED}\s*,\s*include\(([^\n]*)"),
)
_REGISTERED = re.compile(rf"(?:register_blueprint|include_router|\.register)\(\s*([\w.]+)[^\n]*prefix\s*[=:]{_QUOTED}")
_CLIENTS = {"requests", "axios", "http", "httpx", "client", "session", "Http"}


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    file: str


def of(survey: Survey) -> list[Route]:
    mounts = [(found[2], found[1]) for text in survey.code.values() for one in _MOUNTED for found in one.finditer(text)]
    mounts += [(found[1], found[2]) for text in survey.code.values() for found in _REGISTERED.finditer(text)]
    return list(dict.fromkeys(route for name, text in survey.code.items() for route in _in_file(name, text, mounts)))


def by_part(routes: list[Route], provider: str) -> dict[str, Route]:
    """The likeliest route for each part. One that names the provider comes first."""
    signs = {
        "webhook": r"web_?hook|/hooks?\b|/ipn|/notif",
        "pay": r"captur|complete|execute|confirm",
        "begin": rf"{provider}|checkout|payment|/pay\b|session|/orders?/?$",
        "cart": r"(cart|basket)s?(/items|/add)?/?$",
    }
    left = sorted((route for route in routes if route.method == "post"), key=lambda route: provider not in route.path)
    found = {}
    for part, sign in signs.items():
        if fitting := [route for route in left if re.search(sign, route.path, re.IGNORECASE)]:
            found[part], left = fitting[0], [route for route in left if route not in fitting]
    ready = (route for route in routes if route.method == "get" and re.search(r"/(healthz?|ping|ready)/?$", route.path))
    return found | ({"ready": first} if (first := next(ready, None)) else {})


def _in_file(name: str, text: str, mounts: list[tuple[str, str]]) -> Iterator[Route]:
    file = PurePosixPath(name)
    own = re.search(rf"(?:Blueprint|APIRouter)\([^\n]*prefix\s*={_QUOTED}", text)
    own_prefix = own[1] if own else ""

    def route(method: str, path: str, owner: str = "") -> Route:
        prefix = "" if owner in ("app", "server") else _prefix(file, owner, mounts) + own_prefix
        whole = re.sub(r"/+", "/", f"/{prefix}/{path}" if path.strip("/") or not prefix else f"/{prefix}")
        return Route(method.lower(), re.sub(r"<(?:\w+:)?(\w+)>|[:$](\w+)|\[(\w+)\]", _placeholder, whole), name)

    for owner, method, path, rest in _DECLARED.findall(text):
        if method == "route":
            method = "post" if "POST" in rest else "get"
        if owner not in _CLIENTS and (path[:1] in ("/", "") or owner == "Route"):
            yield route(method, path, owner)
    yield from (route(method, path, "app") for method, path in _MATCHED.findall(text))
    yield from (route("get" if "health" in path else "post", path, "app") for path in _COMPARED.findall(text))
    if file.name == "urls.py":
        yield from (route("post", path) for path in re.findall(rf"\bpath\({_QUOTED}\s*,(?!\s*include)", text))
    if (nested := re.search(r"(?:^|/)app/(.*)/route\.[jt]s$", name)) and "POST" in text:
        yield route("post", nested[1], "app")
    elif file.suffix == ".php" and file.stem != "index" and re.search(r"\$_POST|php://input", text):
        yield route("post", re.sub(r"^(public|web|www|htdocs)/", "", name), "app")


def _prefix(file: PurePosixPath, owner: str, mounts: list[tuple[str, str]]) -> str:
    """A router is known where it is mounted by its file's name, or by its own."""
    stem = file.parent.name if file.stem in ("index", "urls", "__init__", "routes", "views") else file.stem
    by_file = (prefix for what, prefix in mounts if stem and stem.split(".")[0].lower() in what.lower())
    by_name = (prefix for what, prefix in mounts if owner and re.search(rf"(?<![\w.]){owner}\b", what))
    laravel = "/api" if str(file) == "routes/api.php" else ""
    return next(by_name, None) or next(by_file, laravel)


def _placeholder(found: re.Match[str]) -> str:
    return f"{{{found[1] or found[2] or found[3]}}}"
