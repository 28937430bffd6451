"""The target file, format 1. docs/target-file.md describes each key."""

import json
import re
from collections.abc import Container
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Annotated, Literal, Self

import jsonpath
from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, create_model, model_validator
from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from tillproof.core.validation import Filled, Table, Text, matching
from tillproof.providers.registry import NAMES, PROVIDERS
from tillproof.targets import templates

FORMAT = 1
SQL_FILES = re.compile(r"[\w*./-]+\.sql")
"""An entry of `migrate` or `setup` that is no command, but names files to run."""
HOST = r"[a-z][a-z0-9.-]*"


def _as_list(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _as_text(value: object) -> object:
    """People write PORT = 3000 as readily as PORT = "3000"."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def _json_path(text: str) -> str:
    try:
        jsonpath.compile(text)
    except jsonpath.JSONPathError as error:
        raise ValueError(f"{text!r} is not a JSONPath such as $.data.id") from error
    return text


def _selector(text: str) -> str:
    try:
        LexborHTMLParser("").css(text)
    except SelectolaxError as error:
        raise ValueError(f"{text!r} is not a CSS selector") from error
    return text


_Scalar = Annotated[Text, BeforeValidator(_as_text, json_schema_input_type=str | float | bool)]
_Texts = Annotated[tuple[_Scalar, ...], BeforeValidator(_as_list)]
_Name = Annotated[str, matching(r"[A-Za-z_][A-Za-z0-9_]*", "must be letters, digits and underscores")]
_Variable = Annotated[str, matching(r"[^=\s\0-][^=\s\0]*", "is not a variable's name")]
_Header = Annotated[str, matching(r"[A-Za-z0-9_-]+", "is not a header's name")]
_Route = Annotated[str, matching(r"[/{].*", "must be a path that starts with /")]
_Version = Annotated[str, matching(r"\d+(\.\d+){0,2}", 'must be a version in quotes, such as "22" or "3.12"')]
_Package = Annotated[
    str, matching(r"(@\w[\w.-]*/)?\w[\w.-]*@\d[\w.+-]*", "must be a package with its version, such as pkg@1.2.3")
]
_Distribution = Annotated[
    str, matching(r"\w[\w.-]*(\[[\w.,-]+\])?==\d[\w.+!]*", "must be a package with its version, such as pkg==1.2.3")
]
_DebianName = Annotated[str, matching(r"[a-z0-9][a-z0-9+.-]+", "must be the name of a Debian package")]
_Folder = Annotated[str, matching(r"\w[^/:\0]*(/\w[^/:\0]*)*", "must be a folder in the source, such as lib/core")]


def _require_one(table: Table, *keys: str) -> None:
    if sum(getattr(table, key) is not None for key in keys) != 1:
        raise ValueError(f"needs exactly one of {', '.join(keys)}")


class Source(Table):
    path: Filled = "."
    git: Filled | None = None
    ref: Filled | None = None
    npm: Annotated[tuple[_Package, ...], BeforeValidator(_as_list)] = ()
    pypi: Annotated[tuple[_Distribution, ...], BeforeValidator(_as_list)] = ()
    debian: Annotated[tuple[_DebianName, ...], BeforeValidator(_as_list)] = ()
    libraries: Annotated[tuple[_Folder, ...], BeforeValidator(_as_list)] = ()

    @model_validator(mode="after")
    def _git_has_ref(self) -> Self:
        if (self.git is None) != (self.ref is None):
            raise ValueError("git and ref go together")
        return self


class Shop(Table):
    node: _Version | None = None
    python: _Version | None = None
    php: _Version | None = None
    install: _Texts = ()
    build: _Texts = ()
    migrate: _Texts = ()
    setup: _Texts = ()
    start: Filled | None = None
    docroot: Filled | None = None
    router: Filled | None = None
    port: int = Field(8080, ge=1024, le=65_535)
    ready: _Route | None = None
    workers: _Texts = ()
    jobs: _Texts = ()
    replicas: int = Field(2, ge=1, le=2)
    env: dict[_Variable, _Scalar] = Field(default={})


class Services(Table):
    database: Literal["postgres", "mariadb", "sqlite"] = "postgres"
    redis: bool = False


class Limits(Table):
    memory_mb: int = Field(4096, ge=256)
    processes: int = Field(1024, ge=64)
    disk_mb: int = Field(8192, ge=64)
    watchdog_seconds: int = Field(120, ge=1, le=86_400)
    landmarks_only: bool = False


class Save(Table):
    """Where in a reply a value is. A bare string is a JSONPath."""

    json_path: Annotated[str, AfterValidator(_json_path)] | None = Field(None, alias="json")
    css: Annotated[str, AfterValidator(_selector)] | None = None
    attr: str | None = None
    regex: re.Pattern[str] | None = None
    header: str | None = None
    cookie: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: object) -> object:
        return {"json": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if sum(place is not None for place in (self.json_path, self.css, self.regex, self.header, self.cookie)) != 1:
            raise ValueError("needs a JSONPath, or exactly one of css, regex, header, cookie")
        return self


_METHODS = ("get", "post", "put", "patch", "delete")


class FlowRequest(Table):
    get: _Route | None = None
    post: _Route | None = None
    put: _Route | None = None
    patch: _Route | None = None
    delete: _Route | None = None
    action: Filled | None = None
    args: list[JsonValue] = Field(default=[])
    json_body: JsonValue = Field(None, alias="json")
    form: dict[str, _Scalar] | None = None
    headers: dict[_Header, _Scalar] = Field(default={})
    save: dict[_Name, Save] = Field(default={})
    follow: bool = True
    when: _Name | None = None
    unless: _Name | None = None

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        if self.action is None:
            if "args" in self.model_fields_set:
                raise ValueError("`args` goes with `action`")
            _require_one(self, *_METHODS)
        elif self.method != "POST" or self.json_body is not None:
            raise ValueError("an action takes `args` or `form`, and `post` for the page that it is sent to")
        if self.json_body is not None and self.form is not None:
            raise ValueError("has both json and form; keep one")
        return self

    def is_made(self, saved: Container[str]) -> bool:
        return (self.when is None or self.when in saved) and (self.unless is None or self.unless not in saved)

    @property
    def method(self) -> str:
        return next((method for method in _METHODS if method != "post" and getattr(self, method)), "post").upper()

    @property
    def placeholders(self) -> list[str]:
        texts: list[JsonValue] = [self.route, self.json_body, self.args]
        pairs = (*(self.form or {}).items(), *self.headers.items())
        return list(templates.names([*texts, *(text for pair in pairs for text in pair)]))

    @property
    def route(self) -> str:
        """Empty for an action that names no page."""
        return str(getattr(self, self.method.lower()) or "")


_Requests = Annotated[tuple[FlowRequest, ...], BeforeValidator(_as_list)]


class Flows(Table):
    cart: _Requests = ()
    begin: Annotated[_Requests, Field(min_length=1)]
    review: _Requests = ()
    pay: _Requests = ()
    cancel: _Requests = ()
    change_cart: _Requests = ()
    refund: _Requests = ()
    sign_in: _Requests = ()
    unsubscribe: _Requests = ()
    change_plan: _Requests = ()

    @property
    def never_returns(self) -> bool:
        """`pay = []` says so. With no `pay` at all, the buyer follows the provider's return URL."""
        return "pay" in self.model_fields_set and not self.pay


class Reply(Table):
    """A reply matches if it has every part given."""

    status: int | None = Field(None, ge=100, le=599)
    contains: Filled | None = None
    location: Filled | None = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.status is None and self.contains is None and self.location is None:
            raise ValueError("needs status, contains or location")
        return self


_Replies = Annotated[tuple[Reply, ...], BeforeValidator(_as_list)]


class Answers(Table):
    paid: _Replies = ()
    not_paid: _Replies = ()
    pending: _Replies = ()


class Webhook(Table):
    path: _Route
    events: _Texts = ("*",)
    headers: dict[_Header, _Scalar] = Field(default={})


class MailMatch(Table):
    subject: Text = ""
    contains: Text = ""


class HttpMatch(Table):
    host: Annotated[str, matching(HOST, "must be a host's name, in lower case, with no https://")]
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"] = "POST"
    path: _Route = "/*"
    status: int = Field(200, ge=200, le=299)
    reply: JsonValue = Field(default={})
    key_header: Filled = "Idempotency-Key"


class Effect(Table):
    name: Filled
    table: Filled | None = None
    column: Filled | None = None
    where: Filled = "true"
    order: Filled | None = None
    mail: MailMatch | None = None
    http: HttpMatch | None = None
    per: Literal["order", "invoice"] = "order"
    per_order: int = Field(1, ge=1)
    guarantee: Literal["exactly-once", "at-least-once", "at-most-once"] | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        _require_one(self, "table", "mail", "http")
        if self.table is None and {"column", "where"} & self.model_fields_set:
            raise ValueError("`column` and `where` go with `table`")
        if self.mail is not None and self.order is not None:
            raise ValueError("mail is tied to its buyer by its address, so it takes no `order`")
        if self.http is not None and self.order is not None:
            _json_path(self.order)
        return self


class Rule(Table):
    name: Filled
    never: Filled


class Observe(Table):
    orders: Filled
    reference: Filled | None = None
    paid: Annotated[_Texts, Field(min_length=1)]
    failed: _Texts = ()
    refunded: _Texts = ()
    effects: tuple[Effect, ...] = ()
    rules: tuple[Rule, ...] = ()

    @property
    def counted_effects(self) -> set[str]:
        """Those whose `per_order` the target gives."""
        return {effect.name for effect in self.effects if "per_order" in effect.model_fields_set}

    @model_validator(mode="after")
    def _unambiguous(self) -> Self:
        if both := set(self.paid) & {*self.failed, *self.refunded}:
            raise ValueError(f"status {min(both)!r} is listed as paid and as something else")
        if len({effect.name for effect in self.effects}) < len(self.effects):
            raise ValueError("two effects have the same name")
        if len({rule.name for rule in self.rules}) < len(self.rules):
            raise ValueError("two rules have the same name")
        return self


class Variant(Table):
    name: _Scalar = Field(min_length=1)
    values: dict[_Name, JsonValue] = Field(min_length=1)


class _Head(Table):
    format: Literal[1]
    name: Filled
    adapter: Literal["node", "python", "php"]
    provider: str


PROVIDER_TABLES = {name: provider.table for name, provider in PROVIDERS.items() if provider.table}

if not TYPE_CHECKING:  # a type checker cannot follow keys that come from the registry
    _tables = {name: (table, table()) for name, table in PROVIDER_TABLES.items()}
    _Head = create_model("_Head", __base__=_Head, provider=(Literal[NAMES], ...), **_tables)


class TargetFile(_Head):
    source: Source = Source()
    services: Services = Services()
    shop: Shop
    limits: Limits = Limits.model_validate({})
    flow: Flows
    answers: Answers = Answers()
    webhook: Webhook | None = None
    observe: Observe
    values: dict[_Name, JsonValue] = Field(default={})
    variants: tuple[Variant, ...] = ()

    def values_of(self, variant: str) -> dict[str, JsonValue]:
        return self.values | next((one.values for one in self.variants if one.name == variant), {})

    def is_sent(self, event_type: str) -> bool:
        return self.webhook is not None and any(fnmatchcase(event_type, glob) for glob in self.webhook.events)

    @property
    def sends_method(self) -> bool:
        return any("payment.method" in request.placeholders for _, flow in self.flow for request in flow)


def published() -> str:
    """The JSON Schema, for editors. It allows the short forms: one item for a list, and a JSONPath for a `save`."""

    def widened(node: JsonValue) -> JsonValue:
        if isinstance(node, list):
            return [widened(item) for item in node]
        if not isinstance(node, dict):
            return node
        wide = {key: widened(item) for key, item in node.items()}
        if wide.get("type") == "array" and wide.get("title") not in ("Effects", "Rules", "Variants"):
            return {"anyOf": [wide, wide["items"]]}
        return {"anyOf": [wide, {"type": "string"}]} if wide.get("$ref") == "#/$defs/Save" else wide

    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(widened({**dialect, **TargetFile.model_json_schema()}), indent=1)
