"""Says what is wrong with a target file: the line, the key, and the nearest right spelling."""

import re
import typing
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches

from pydantic import BaseModel, JsonValue, ValidationError

from tillproof.providers.registry import DIALECTS
from tillproof.targets import limits, templates
from tillproof.targets.schema import PROVIDER_TABLES, Flows, TargetFile

_Place = Sequence[str | int]
_OWN_KEYS = (
    *(("shop", language, language) for language in ("node", "python", "php")),
    ("shop", "docroot", "php"),
    ("source", "libraries", "php"),
    ("shop", "router", "php"),
    ("source", "npm", "node"),
    ("source", "pypi", "python"),
)


def of_schema(error: ValidationError, text: str) -> list[str]:
    every = error.errors()
    details = every[: limits.MOST_PROBLEMS]
    meant = {
        tuple(detail["loc"]): _nearest(str(detail["loc"][-1]), _keys_at(detail["loc"][:-1]))
        for detail in details
        if detail["type"] == "extra_forbidden"
    }
    misspelt = {(*place[:-1], key) for place, key in meant.items()}
    found = []
    for detail in details:
        place = detail["loc"]
        if place in meant:
            hint = f"Did you mean `{meant[place]}`?" if meant[place] else f"Use {', '.join(_keys_at(place[:-1]))}."
            found.append(f"{_line(text, place)}unknown key `{_dotted(place)}`. {hint}")
        elif detail["type"] == "missing":
            if place not in misspelt:
                found.append(f"`{_dotted(place)}` is missing.")
        elif not any(len(other["loc"]) > len(place) and other["loc"][: len(place)] == place for other in every):
            why = detail["msg"].removeprefix("Value error, ").replace("tuple", "list").replace("Tuple", "List")
            found.append(f"{_line(text, place)}`{_dotted(place)}`: {why}.")
    if len(every) > len(details):
        found.append(f"Only the first {len(details)} mistakes are shown.")
    return found


def of_adapter(spec: TargetFile, text: str) -> Iterator[str]:
    """Keys that belong to another language or provider."""
    for name in PROVIDER_TABLES:
        if name in spec.model_fields_set and spec.provider != name:
            yield f'{_line(text, (name,))}`[{name}]` goes with provider = "{name}".'
    shop = spec.shop
    if spec.adapter == "php" and shop.start:
        yield f"{_line(text, ('shop', 'start'))}tillproof serves a PHP shop itself. Give `docroot` or `router` instead."
    elif spec.adapter == "php" and not (shop.docroot or shop.router):
        yield '`shop.docroot` is missing. Give the folder that is served, such as "public", or a `router` script.'
    elif spec.adapter != "php" and not shop.start:
        yield "`shop.start` is missing."
    for table, key, adapter in _OWN_KEYS:
        if getattr(getattr(spec, table), key) and spec.adapter != adapter:
            yield f'{_line(text, (table, key))}`{table}.{key}` goes with adapter = "{adapter}".'


def of_placeholders(spec: TargetFile, text: str) -> Iterator[str]:
    dialect = DIALECTS[spec.provider]
    of_a_server = {"db.host", "db.port", "db.name", "db.user", "db.password"}
    lacking = of_a_server if spec.services.database == "sqlite" else {"db.path"}
    known = [name for name in (*templates.SETTINGS, *dialect.settings) if name not in lacking]
    known += templates.REDIS
    for name, value in spec.shop.env.items():
        yield from _unknown(templates.names(value), known, f"shop.env.{name}", text)
    # A command has braces of its own, so only a name that looks like one of ours can be a mistake.
    commands: JsonValue = [*spec.shop.build, *spec.shop.migrate, *spec.shop.setup, spec.shop.start, *spec.shop.jobs]
    commands = [commands, *spec.shop.workers]
    used = set(templates.names([commands, *spec.shop.env.values()]))
    for name in (name for name in templates.REDIS if name in used and not spec.services.redis):
        yield f"{{{name}}} needs `redis = true` under [services]."
    families = {name.partition(".")[0] for name in known if "." in name} | set(DIALECTS)
    ours = [name for name in templates.names(commands) if "." in name and name.partition(".")[0] in families]
    yield from _unknown(ours, known, "a command", text)
    known += (*templates.BUYER, *spec.values)
    saved = [name for _, requests in spec.flow for request in requests for name in request.save]
    for flow in Flows.model_fields:
        known += (*templates.PAYMENT, *dialect.payment_values) if flow == "review" else ()
        own = {"refund": templates.REFUND, **dict.fromkeys(("unsubscribe", "change_plan"), templates.SUBSCRIPTION)}
        for request in getattr(spec.flow, flow):
            # A request that waits for a name is made on a later try, when later flows have saved theirs.
            at_hand = [*known, *own.get(flow, ()), *(saved if request.when else ())]
            yield from _unknown(request.placeholders, at_hand, f"flow.{flow}", text)
            for name in (name for name in (request.when, request.unless) if name and name not in saved):
                yield f"flow.{flow} has a request that depends on `{name}`, which no request saves."
            known += request.save


def of_variants(spec: TargetFile, text: str) -> Iterator[str]:
    """A variant that changed nothing would pass for one that was tried."""
    used = {name for _, requests in spec.flow for request in requests for name in request.placeholders}
    saved = {name for _, requests in spec.flow for request in requests for name in request.save}
    for name in spec.values:
        if name in saved or name in templates.SETTINGS:
            yield f"{_line(text, ('values', name))}{{{name}}} already has a value. Give this one another name."
    for number, variant in enumerate(spec.variants):
        where = f"{_line(text, ('variants', number))}the variant `{variant.name}`"
        if any(other.name == variant.name for other in spec.variants[:number]):
            yield f"{where} has the name of an earlier one."
        for name in variant.values:
            if name not in spec.values:
                hint = f"Did you mean `{meant}`?" if (meant := _nearest(name, list(spec.values))) else "Add it there."
                yield f"{where} sets `{name}`, which is not in [values]. {hint}"
            elif name not in used:
                yield f"{where} sets `{name}`, but no flow uses {{{name}}}."


def _unknown(used: Iterable[str], known: Sequence[str], where: str, text: str) -> Iterator[str]:
    for name in dict.fromkeys(used):
        if name not in known:
            line = text.count("\n", 0, max(text.find(f"{{{name}}}"), 0)) + 1
            meant = _nearest(name, known)
            hint = f"Did you mean {{{meant}}}?" if meant else "Save it from an earlier reply, or double the braces."
            yield f"line {line}: {where} uses {{{name}}}, which has no value there. {hint}"


def _nearest(word: str, known: Sequence[str]) -> str | None:
    return next(iter(get_close_matches(word.lower(), known, n=1)), None)


def _dotted(place: _Place) -> str:
    return "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in place).lstrip(".")


def _keys_at(place: _Place) -> list[str]:
    model: type[BaseModel] = TargetFile
    for part in place:
        if isinstance(part, str) and part in model.model_fields:
            model = next(_models_in(model.model_fields[part].annotation), model)
    return [field.alias or name for name, field in model.model_fields.items()]


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _models_in(argument)


def _line(text: str, place: _Place) -> str:
    """tomllib keeps no positions, so follow the keys down through the text."""
    position = 0
    for index, part in enumerate(place):
        if isinstance(part, str):
            following = place[index + 1] if index + 1 < len(place) else 0
            key = re.compile(rf"""(?m)^[^#\n]*?(?<![\w-])["']?({re.escape(part)})["']?\s*[=.\]]""")
            matches = list(key.finditer(text, text.rfind("\n", 0, position) + 1))
            if not matches:
                return ""
            position = matches[min(following if isinstance(following, int) else 0, len(matches) - 1)].start(1)
    line = text.count("\n", 0, position) + 1
    return f"line {line}: " if place else ""
