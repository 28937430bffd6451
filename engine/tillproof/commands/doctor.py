"""Checks a target file against its shop, by buying and by trying each flow; or checks the machine."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass

from tillproof.core import divergence
from tillproof.core.measure import WEBHOOK
from tillproof.core.runs import Run
from tillproof.core.steps import Kind
from tillproof.core.wording import listed
from tillproof.errors import Explained, MachineUnfit, ShopBroken
from tillproof.execution import build, environment
from tillproof.execution.runner import RunResult, ShopRunner
from tillproof.machine import paths, programs
from tillproof.providers.registry import credentials_of
from tillproof.sandbox import choice
from tillproof.scanning import calibration, declarations, purchase
from tillproof.scenarios.trials import FIRST_PURCHASE
from tillproof.targets import load
from tillproof.targets.limits import read_text
from tillproof.targets.load import Target
from tillproof.targets.schema import TargetFile

CHECKS = (
    *("starts", "reaches the provider", "takes the money", "statements attributed", "order seen", "effect seen"),
    *("flows and answers work", "webhook accepted", "repeatable", "no unknown hosts or services"),
)
_RENEWS = "a subscription renews"
_SERVICES = {
    "Redis": r"\b6379\b|\bredis",
    "MySQL": r"\b3306\b|\bmysql|\bmariadb",
    "MongoDB": r"\b27017\b|\bmongo",
    "RabbitMQ": r"\b5672\b|\bamqp",
    "Memcached": r"\b11211\b|\bmemcache",
    "Elasticsearch": r":9200\b|\belasticsearch",
}
_REMEDIES = {
    "Redis": "It needs `redis = true` under [services], and {redis.url} in [shop.env].",
    "MySQL": 'It needs `database = "mariadb"` under [services], and {db.url} or {db.host} in [shop.env].',
}
_NO_SUCH_SERVICE = "The sandbox has none. In [shop.env], switch the shop to its database or to a backend in memory."
_NOT_YET = "An earlier check must pass first."
_FAILING = re.compile(r"(?i)refused|error|unable|cannot|could not|failed|exception")


@dataclass(frozen=True)
class Line:
    name: str
    holds: bool | None
    """None if it was not checked."""
    detail: str = ""
    log: str = ""


class _Unfinished(Exception):
    """The shop starts, and the file does not say how to buy from it."""


def left_to_do(target: Target) -> list[str]:
    lines = enumerate(read_text(target.file).splitlines(), 1)
    return [f"line {number}: {found[1]}" for number, line in lines if (found := re.search(r"# TODO: (.*)", line))]


def of_machine(backend: str) -> Iterator[Line]:
    for program in programs.SET_UP:
        path, is_needed = programs.find(program), program in programs.ESSENTIAL and program is not programs.BUBBLEWRAP
        if path:
            yield Line(program.name, True, str(path))
        elif is_needed:
            yield Line(program.name, False, "It is missing. Run `tillproof setup`.")
        else:
            yield Line(program.name, None, "It is missing. Run `tillproof setup`. Not every shop needs it.")
    try:
        with paths.scratch() as scratch, choice.opened(backend, scratch) as sandbox:
            yield Line("a sandbox starts", True, type(sandbox).__name__)
    except Explained as error:
        yield Line("a sandbox starts", False, error.message, error.log)


def of_target(target: Target, backend: str) -> list[Line]:
    found: dict[str, Line] = {}
    hosts: set[str] = set()
    logs = []
    with ExitStack() as stack:
        try:
            shop = stack.enter_context(environment.opened(target, backend))
            code = build.ready(shop, build.copy(shop))
            runner = stack.enter_context(shop.runner(code.tree))
            hosts = runner.services.names.refused
            if target.lacks:
                runner.left_open()
                raise _Unfinished
            first = runner.play(FIRST_PURCHASE, 0)
            logs.append(first.log)
            found["starts"] = Line("starts", True)
            found |= {line.name: line for line in _of_purchase(first, runner, target.spec)}
        except MachineUnfit:
            raise
        except _Unfinished:
            found = {CHECKS[0]: Line(CHECKS[0], True), CHECKS[1]: Line(CHECKS[1], False, load.what_is_lacking(target))}
        except Explained as error:
            name = "repeatable" if found else "starts"
            found[name] = Line(name, False, error.message, error.log)
    is_well = all(line.holds is not False for line in found.values())
    log = "\n".join([*logs, *(line.log for line in found.values())])
    found[CHECKS[-1]] = _unknown(target, hosts, log, is_well=is_well, has_started=bool(found[CHECKS[0]].holds))
    lines = [found.get(name, Line(name, None, _NOT_YET)) for name in CHECKS]
    return [*lines, found[_RENEWS]] if _RENEWS in found else lines


def _of_purchase(played: RunResult, runner: ShopRunner, spec: TargetFile) -> Iterator[Line]:
    history = played.run.history
    yield Line("reaches the provider", True)
    try:
        purchase.require_sale(played, runner.services.names.hint)
    except Explained as error:
        given = spec.shop.model_dump_json()
        missing = [name for name in credentials_of(spec.provider) if name not in given]
        also = f" Nothing in [shop.env] gives the shop {listed(missing)}." if missing else ""
        yield Line(
            "takes the money" if history.payments else "reaches the provider", False, error.message + also, error.log
        )
        return
    yield Line("takes the money", True)
    why = declarations.unraceable(history) or ""
    if not any(step.kind is Kind.STATEMENT and not step.is_for_redis for step in history.steps):
        why = "The purchase ran no statement. Point the shop's database setting at {db.url} in [shop.env]."
    yield _line("statements attributed", why)
    spots = list(purchase.blind_spots(played, spec))
    effects, routes = ([spot for spot in spots if word in spot] for word in ("observe.effects", "webhook.path"))
    orders = " ".join(spot for spot in spots if spot not in (*effects, *routes))
    yield _blind("order seen", orders, played)
    none = Line("effect seen", None, "There is no [[observe.effects]], so double fulfilment would go unseen.")
    yield _blind("effect seen", " ".join(effects), played) if spec.observe.effects else none
    if routes:
        yield _line("webhook accepted", routes[0])
    if not spots:
        yield from _of_trials(runner, spec)
    again = runner.play(FIRST_PURCHASE, 0)
    purchase.require_sale(again, runner.services.names.hint)
    # A shop may fill its caches in the first purchase, so it is the next two that must agree.
    if differs := divergence.first_difference(history, again.run.history):
        differs = divergence.first_difference(again.run.history, runner.play(FIRST_PURCHASE, 0).run.history)
    remedy = "Turn off caches and random sampling in [shop.env], or searches will end in UNKNOWN."
    yield _line("repeatable", f"{differs} {remedy}" if differs else "")


def _of_trials(runner: ShopRunner, spec: TargetFile) -> Iterator[Line]:
    try:
        tried = calibration.of_original(runner, scenarios=())
    except ShopBroken as broken:
        yield _line("flows and answers work", broken.message)
        return
    yield from [_of_renewal(run) for run in tried.trials if run.case.scenario == "renewal"][:1]
    unseen = dict(tried.unseen)
    deaf = unseen.pop(WEBHOOK, "")
    yield _line("flows and answers work", " ".join(unseen.values()))
    yield _line("webhook accepted", deaf) if spec.webhook else Line("webhook accepted", None, "There is no [webhook].")


def _of_renewal(run: Run) -> Line:
    if problems := (*run.history.gaps, *run.history.missed):
        return Line(_RENEWS, False, problems[0])
    if run.failures:
        return Line(_RENEWS, None, f"{next(iter(run.failures.values())).summary} {purchase.BOTH_READINGS}")
    return Line(_RENEWS, True)


def _unknown(target: Target, hosts: set[str], log: str, *, is_well: bool, has_started: bool) -> Line:
    errors = "\n".join(filter(_FAILING.search, log.splitlines()))
    has = {"Redis": target.spec.services.redis, "MySQL": target.spec.services.database == "mariadb"}
    lacking = {name: sign for name, sign in _SERVICES.items() if not has.get(name)}
    if services := [name for name, sign in lacking.items() if re.search(sign, errors, re.IGNORECASE)]:
        remedy = " ".join(dict.fromkeys(_REMEDIES.get(name, _NO_SUCH_SERVICE) for name in services))
        return Line(CHECKS[-1], None if is_well else False, f"The shop's errors name {listed(services)}. {remedy}")
    if hosts:
        remedy = "If the purchase needs one, turn that feature off, or give the host an `http` effect."
        return Line(CHECKS[-1], None if is_well else False, f"It tried to reach {listed(sorted(hosts))}. {remedy}")
    return Line(CHECKS[-1], True) if has_started else Line(CHECKS[-1], None, _NOT_YET)


def _blind(name: str, spots: str, played: RunResult) -> Line:
    return (
        Line(name, False, purchase.failing_webhook(played) + spots, purchase.log_of(played))
        if spots
        else Line(name, True)
    )


def _line(name: str, problem: str) -> Line:
    return Line(name, not problem, problem)
