"""Writes the draft. It always loads, and each thing that could not be told is a `# TODO:` that `doctor` lists."""

import json
import re
from collections.abc import Iterator
from typing import Any

from tillproof.core.wording import listed, printable
from tillproof.drafting import routes, settings, stack, tables
from tillproof.drafting.survey import Survey
from tillproof.providers.registry import NAMES, PROVIDERS, credentials_of

Flows = dict[str, list[dict[str, Any]]]

_PURPOSES = {
    "cart": "fills a cart. Leave it out if the shop has none",
    "begin": "makes the shop create a payment",
    "pay": "the buyer's page sends after approval. Leave it out if the buyer just follows the return URL",
}


def text(survey: Survey, recorded: Flows | None) -> str:
    provider = (survey.providers or NAMES)[0]
    parts = routes.by_part(routes.of(survey), provider)
    sections = (
        _head(survey, provider),
        _shop(survey, parts),
        _env(survey, provider),
        of_flows(recorded) if recorded else _guessed_flows(parts),
        _answers_and_webhook(parts),
        _observe(survey, provider),
    )
    return "\n\n".join("\n".join(section) for section in sections) + "\n"


def of_flows(flows: Flows) -> Iterator[str]:
    yield "# These flows were recorded in a browser. The products and accounts that they name must be made by `setup`."
    for name, requests in flows.items():
        for request in requests:
            yield f"\n[[flow.{name}]]"
            if "CHANGE-ME" in str(request):
                yield _todo("give the secret that CHANGE-ME stands for")
            yield from (_pair(*pair) for pair in request.items())


def _head(survey: Survey, provider: str) -> Iterator[str]:
    yield "# Drafted by `tillproof init`, from reading the code. `tillproof doctor .` says what to change."
    yield from (_pair(*pair) for pair in (("format", 1), ("name", printable(survey.name) or "shop")))
    yield _pair("adapter", survey.language)
    if not survey.providers:
        titles = " nor ".join(definition.title for definition in PROVIDERS.values())
        yield _todo(f"the code names neither {titles}, and tillproof simulates no other provider")
    yield _pair("provider", provider) + "".join(f"  # it also names {other}" for other in survey.providers[1:])
    if survey.path != ".":
        yield from ("", "[source]", _pair("path", survey.path))


def _shop(survey: Survey, parts: dict[str, routes.Route]) -> Iterator[str]:
    found = stack.of(survey)
    yield f"[shop]  # {found.framework}" if found.framework else "[shop]"
    if "setup" not in found.shop:
        yield _todo("nothing was found that makes the tables and a product. Unless the server does, add `setup`")
    if not {"start", "docroot"} & set(found.shop):
        yield _todo("no command was found that starts the server on {port}")
        found.shop["start"] = "false"
    yield from (_pair(*pair) for pair in found.shop.items())
    if "ready" in parts and "{" not in parts["ready"].path:
        yield _pair("ready", parts["ready"].path)


def _env(survey: Survey, provider: str) -> Iterator[str]:
    known, unknown = settings.of(survey, provider)
    yield "[shop.env]"
    if not any("{db." in value for value in known.values()):
        yield _todo("no database setting was found. The shop must connect to {db.url}")
        known["DATABASE_URL"] = "{db.url}"
    if not any(f"{{{provider}." in value for value in known.values()):
        yield _todo(f"no credentials were found. The shop must use {listed(credentials_of(provider))}")
    if survey.language == "node" and "{port}" not in known.values():
        yield _todo("the shop reads no port from its environment, and must listen on {port}, which is 8080")
    yield from (_pair(*pair) for pair in known.items())
    if unknown:
        yield _todo(f"the code also reads {listed(unknown[:30])}. Give a value to any that a purchase needs")
    if services := settings.other_services(survey):
        yield _todo(f"it depends on {listed(services)}. Only Postgres is served and observed")


def _guessed_flows(parts: dict[str, routes.Route]) -> Iterator[str]:
    yield "# `tillproof init --har FILE` prints the flows of a checkout that you record in a browser."
    # Only a name that is known by then may be used.
    known = {"pay": "{payment.id}", "begin": "{cart}" if "cart" in parts else "TODO", "cart": "TODO"}
    for name, purpose in _PURPOSES.items():
        if (route := parts.get(name)) is None:
            yield "\n" + _todo(f"add [[flow.{name}]], the request that {purpose}")
            yield from ("[[flow.begin]]", _pair("post", "/TODO")) if name == "begin" else ()
            continue
        yield f"\n[[flow.{name}]]"
        yield _pair("post", re.sub(r"{[^}]*}", known[name], route.path))
        if name == "cart":
            yield _pair("save", {"cart": "$.id"})
        yield _todo(f"a guess at the request that {purpose.partition('.')[0]}. Add any json or form: see {route.file}")


def _answers_and_webhook(parts: dict[str, routes.Route]) -> Iterator[str]:
    yield _todo('say how the shop tells a buyer "paid" and "not paid"')
    yield from ("# [answers]", '# paid = { status = 200, contains = "paid" }', "# not_paid = { status = 402 }", "")
    if "webhook" in parts:
        yield from ("[webhook]", _pair("path", re.sub(r"{[^}]*}", "TODO", parts["webhook"].path)))
    else:
        yield _todo("no webhook route was found. If there is one, add [webhook] with its path")


def _observe(survey: Survey, provider: str) -> Iterator[str]:
    orders = tables.of(survey, provider) or tables.Orders("orders", {}, {}, {})
    yield "[observe]"
    if missing := [role for role in ("payment", "status") if role not in orders.columns]:
        yield _todo(f"check the table, and name its column for {listed(missing)}")
    columns = {"payment": "payment", "status": "status"} | orders.columns
    chosen = (role if name == role else f"{_sql(name)} as {role}" for role, name in columns.items())
    yield _pair("orders", f"select id, {', '.join(chosen)} from {_sql(orders.table)}")
    if "amount" not in columns:
        yield _todo("to have amounts checked, also select `amount` in minor units, and `currency`")
    if not orders.statuses.get("paid"):
        yield _todo("name the status of a paid order")
    yield from (_pair(*pair) for pair in ({"paid": ["paid"]} | {k: v for k, v in orders.statuses.items() if v}).items())
    likely = f" Tables that refer to an order: {listed(list(orders.children))}" if orders.children else ""
    yield "\n" + _todo(f"name what the buyer gets, or double fulfilment goes unseen.{likely}")
    table, link = next(iter(orders.children.items()), ("shipments", "order_id"))
    yield from (
        "# [[observe.effects]]",
        *(f"# {_pair(*pair)}" for pair in (("name", table), ("table", table), ("order", link))),
    )


def _sql(name: str) -> str:
    return name if name.islower() and name not in ("order", "user") else f'"{name}"'


def _todo(what: str) -> str:
    return f"# TODO: {' '.join(printable(what).split())}"


def _pair(key: str, value: object) -> str:
    return f"{key if re.fullmatch(r'[A-Za-z0-9_-]+', key) else _value(key)} = {_value(value)}"


def _value(value: object) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(_pair(*pair) for pair in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    return json.dumps(printable(value) if isinstance(value, str) else value, ensure_ascii=False)
