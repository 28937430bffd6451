"""Writes what a shop's code says of how to start it. Each guess, and each gap, is a `# TODO:` that `doctor` lists."""

from collections.abc import Iterator, Mapping, Sequence

from tillproof.core.wording import listed, printable
from tillproof.drafting import drivers, learnt, prices, reach, settings, stack, toml
from tillproof.drafting.exchanges import Json
from tillproof.drafting.survey import Survey
from tillproof.providers.registry import NAMES, PROVIDERS, credentials_of


def text(survey: Survey, recorded: Mapping[str, Sequence[Json]] | None) -> str:
    provider = (survey.providers or NAMES)[0]
    found = settings.of(survey, provider)
    sections = [_head(survey, provider), _services(survey), _shop(survey), _env(survey, provider, found)]
    sections += [prices.lines(survey, provider, found.prices)]
    sections += [learnt.of_flows(recorded)] if recorded else []
    return "\n\n".join(filter(None, map("\n".join, sections))) + "\n"


def _head(survey: Survey, provider: str) -> Iterator[str]:
    yield toml.comment("Drafted by `tillproof init`. `tillproof record` adds how to buy, and where the orders are.")
    yield from map(toml.comment, reach.beyond(survey))
    yield toml.pair("format", 1)
    yield toml.pair("name", printable(survey.name) or "shop")
    yield toml.pair("adapter", survey.language)
    if not survey.providers:
        titles = " nor ".join(definition.title for definition in PROVIDERS.values())
        yield toml.todo(f"the code names neither {titles}, and tillproof simulates no other provider")
    yield toml.pair("provider", provider) + "".join(f"  # it also names {other}" for other in survey.providers[1:])
    source: Json = {} if survey.path == "." else {"path": survey.path}
    if packages := stack.payment_packages(survey):
        source["pypi" if survey.language == "python" else "npm"] = packages
    yield from toml.table("[source]", source) if source else ()
    if packages:
        yield toml.todo("a guess that the payment code is in those packages, which then count as the shop's own")


def _services(survey: Survey) -> Iterator[str]:
    services: Json = {"database": "mariadb"} if drivers.is_on_mysql(survey) else {}
    services |= {"redis": True} if reach.uses_redis(survey) else {}
    yield from toml.table("[services]", services) if services else ()


def _shop(survey: Survey) -> Iterator[str]:
    found = stack.of(survey)
    yield f"[shop]  # {found.framework}" if found.framework else "[shop]"
    if "setup" not in found.shop:
        yield toml.todo("nothing was found that makes the tables and a product. Unless the server does, add `setup`")
    if not {"start", "docroot"} & set(found.shop):
        yield toml.todo("no command was found that starts the server on {port}")
        found.shop["start"] = "false"
    for key, value in found.shop.items():
        if key == "setup":
            yield toml.todo("a guess, from their names, at what makes the tables. They must also make a product")
        yield toml.pair(key, value)
    if reach.has_a_queue(survey):
        yield toml.todo("it has a queue. Unless the server runs the jobs itself, give their command in `workers`")


def _env(survey: Survey, provider: str, found: settings.Settings) -> Iterator[str]:
    values = (*found.sure.values(), *found.guessed.values())
    yield "[shop.env]"
    if not any("{db." in value for value in values):
        port = 3306 if drivers.is_on_mysql(survey) else 5432
        yield toml.todo(f"no database setting was found. The shop must connect to localhost:{port}, with any login")
        yield toml.pair("DATABASE_URL", "{db.url}")
    if reach.uses_redis(survey) and not any("{redis." in value for value in values):
        yield toml.todo("no setting for Redis was found. The shop must connect to localhost:6379, with no password")
    if not any(f"{{{provider}." in value for value in values):
        yield toml.todo(f"no credentials were found. The shop must use {listed(credentials_of(provider))}")
    if survey.language == "node" and "{port}" not in values and "next" not in survey.dependencies:
        yield toml.todo("the shop reads no port from its environment, so shop.port must be the one that it listens on")
    yield from (toml.pair(*pair) for pair in found.sure.items())
    if found.guessed:
        yield toml.todo("these values are guesses, from their names or from the shop's example file")
        yield from (toml.pair(*pair) for pair in found.guessed.items())
    if found.unknown:
        yield toml.todo(f"the code also reads {listed(found.unknown[:30])}. Give a value to any that a purchase needs")
