"""Adds to a target file the tables that it lacks, and changes nothing that is there."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import structlog

from tillproof.commands.recording import calling, door, watching
from tillproof.commands.recording.visiting import Visitor
from tillproof.commands.recording.watching import Watcher
from tillproof.core.steps import Kind, Step
from tillproof.core.wording import listed, shortened
from tillproof.drafting import answers, effects, learnt, orders, survey, visits, webhook
from tillproof.drafting.exchanges import Json
from tillproof.drafting.requests import Typed
from tillproof.drafting.visits import Recording
from tillproof.drafting.watched import Sales
from tillproof.errors import BadInput, ShopBroken
from tillproof.execution import build, environment
from tillproof.execution.environment import Environment
from tillproof.execution.nextjs import actions
from tillproof.execution.open_shop import OpenShop
from tillproof.providers.registry import PROVIDERS
from tillproof.scanning import purchase
from tillproof.targets import limits, load, source
from tillproof.targets.load import Target
from tillproof.targets.schema import HOST, Effect, TargetFile, Webhook

log = structlog.get_logger()

_MOST_ROUNDS = 3
"""A shop that was refused one host may not have come as far as the next."""


@dataclass(frozen=True)
class Asked:
    port: int = 0
    shows_more: bool = False
    sandbox: str = "auto"


@dataclass(frozen=True)
class _Shop:
    environment: Environment
    code: build.Copy

    @contextmanager
    def watched(self, spec: TargetFile) -> Iterator[Watcher]:
        env = spec.shop.env | {"TILLPROOF_ROUTES_AT": watching.ROUTES_AT}
        spec = spec.model_copy(update={"shop": spec.shop.model_copy(update={"env": env})})
        shop = replace(self.environment, target=replace(self.environment.target, spec=spec))
        with shop.runner(self.code.tree) as runner:
            yield Watcher(runner, actions.of_build(shop, self.code.tree))


def record(target: Target, asked: Asked) -> list[str]:
    """Gives the tables that it wrote. Each is written as soon as it is known, so that a later failure loses none."""
    before = target
    with _opened(target, asked) as shop, shop.watched(target.spec) as watcher:
        if "flow" in target.lacks:
            target = _with_flows(target, _recorded(shop, watcher, asked), watcher)
        watcher.follow(target.spec)
        _require_a_payment(watcher)
        without_paying = set(watcher.runner.services.names.refused)
        if target.spec.webhook is None:
            target = _added(target, learnt.of_webhook(_webhook(shop, target, watcher)))
        watcher.follow(target.spec)
        watcher.sale()
        hosts = watcher.runner.services.names.refused - without_paying
    if "observe" in target.lacks or not target.spec.observe.effects or "answers" not in target.spec.model_fields_set:
        target = _with_the_rest(target, hosts, without_paying, asked)
    return [name for name in _tables(target) if name not in _tables(before)]


@contextmanager
def _opened(target: Target, asked: Asked) -> Iterator[_Shop]:
    with environment.opened(target, asked.sandbox) as shop:
        code = build.ready(shop, build.copy(shop))
        shop.database.spread_ids()
        yield _Shop(shop, code)


def _recorded(shop: _Shop, watcher: Watcher, asked: Asked) -> Recording:
    visitor = Visitor(OpenShop(watcher.runner), PROVIDERS[watcher.runner.spec.provider], watcher.server_actions or ())
    with door.opened(asked.port) as opened:
        address = f"http://localhost:{opened.port}"
        ending = "End the recording there too." if asked.shows_more else "The recording ends when the money has moved."
        log.info("notice", text=f"The shop is open at {address}/ . Buy once, in a browser or with curl.")
        log.info("notice", text=f"If no page asks you to approve, do so at {address}/.tillproof/ . {ending}")
        if watcher.server_actions:
            log.info("notice", text=f"With curl, its server actions are under {address}{calling.ACTIONS_AT} .")
        visitor.serve(opened, ends_by_itself=not asked.shows_more)
    watcher.runner.cool()
    if not visitor.approved:
        raise BadInput("No payment was approved, so there is nothing to learn from. Buy once, and approve.")
    names = actions.names(watcher.server_actions or ())
    return Recording(visitor.visits, visitor.approved, visitor.return_url, names, asked.shows_more)


def _with_flows(target: Target, recording: Recording, watcher: Watcher) -> Target:
    """Each buyer is somebody new, unless the shop sells only to the account that the user logged in with."""
    drafts = [list(learnt.of_flows(visits.flows(recording, typed))) for typed in (Typed.REPLACED, Typed.KEPT)]
    for lines in drafts if drafts[0] != drafts[1] else ():
        watcher.follow(_extended(target, ["", *lines]).spec)
        if watcher.abandoned().payment and not watcher.played.error:
            return _added(target, ["", *lines])
    return _added(target, ["", *drafts[0]])


def _require_a_payment(watcher: Watcher) -> None:
    watcher.abandoned()
    if watcher.played.error or watcher.played.run.history.gaps:
        purchase.require_sale(watcher.played, watcher.runner.services.names.hint)


def _webhook(shop: _Shop, target: Target, watcher: Watcher) -> str | None:
    runner, spec = watcher.runner, target.spec
    listed_routes = watching.listed_routes(shop.environment, shop.code, runner)
    code = survey.of(source.locate(target, shop.environment.new_folder()))
    taken = {request.route for _, flow in spec.flow for request in flow if not request.action}
    meant = None
    for route in webhook.candidates(listed_routes, code, spec.shop.docroot, taken):
        watcher.follow(spec.model_copy(update={"webhook": Webhook(path=route)}))
        run = watcher.events()
        if webhook.takes_events(run):
            return route
        meant = meant or (route if webhook.seems_meant_to(route, run) else None)
    return meant


def _with_the_rest(target: Target, hosts: set[str], without_paying: set[str], asked: Asked) -> Target:
    """The hosts that the shop calls once it has been paid are answered from now on, to see what it sends them."""
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        answering = _answering(target, hosts)
        with _opened(answering, asked) as shop:
            with shop.watched(answering.spec) as watcher:
                watcher.sale()
                names, first = watcher.runner.services.names, watcher.played
                if (more := names.refused - without_paying - hosts) and rounds_left:
                    hosts |= more
                    continue
                if not first.run.history.captured or first.failures:
                    purchase.require_sale(first, names.hint)
                sales = watcher.sales(purchase.abilities(watcher.runner, first))
            if "answers" not in target.spec.model_fields_set:
                target = _added(target, learnt.of_answers(answers.of(sales)))
            if sales.renewed:
                target = _added(target, learnt.of_subscribers(target.spec.flow.model_fields_set))
            found = orders.of(sales)
            if "observe" in target.lacks and (found is None or found.is_stuck):
                raise ShopBroken(purchase.failing_webhook(first) + _no_order(sales, found), purchase.log_of(first))
            if found and "observe" in target.lacks:
                target = _added(target, learnt.of_orders(found))
            return _with_effects(target, shop, sales, found) if found and not target.spec.observe.effects else target
    raise AssertionError


def _answering(target: Target, hosts: Iterable[str]) -> Target:
    """A host's name is the shop's to choose, so one that no target file could have is left refused."""
    own = [
        Effect.model_validate({"name": f"{method} {host}", "http": {"host": host, "method": method}})
        for host in sorted(hosts)
        if re.fullmatch(HOST, host)
        for method in ("POST", "PUT", "PATCH")
    ]
    observe = target.spec.observe.model_copy(update={"effects": (*target.spec.observe.effects, *own)})
    return replace(target, spec=target.spec.model_copy(update={"observe": observe}))


def _no_order(sales: Sales, found: orders.Orders | None) -> str:
    if found:
        what = f"its row in {found.place.main.name} is just as it is for a buyer who never pays"
    else:
        written = listed(sorted(sales.paid.tables)) or "no table"
        what = f"no row holds the payment's id (the purchase wrote {written})"
    return f"The shop was paid, and {what}. {_remedy(sales.paid.history.steps)}"


def _remedy(steps: Sequence[Step]) -> str:
    """A shop may catch the error of the very statement that would have kept the order."""
    failed = [step for step in steps if step.kind is Kind.STATEMENT and "ERROR" in step.outcome]
    if not failed:
        return "If it does keep a record of the payment, write [observe] yourself."
    step = failed[-1]
    where = f" at {step.stack[0]}" if step.stack else ""
    return (
        f"Its `{shortened(step.label, 60)}`{where} gave {step.outcome}. "
        "Check that `setup` makes the tables that the shop expects. If it does, it is the shop that is broken."
    )


def _with_effects(target: Target, shop: _Shop, sales: Sales, found: orders.Orders) -> Target:
    """Only those are kept that a purchase is seen to give, once its money has moved."""
    drafted: list[Json] = effects.of(sales, found)
    with shop.watched(_extended(target, learnt.of_effects(drafted, ())).spec) as watcher:
        history = watcher.sale().history
        later = watcher.renewal().history if sales.renewed else history
    at_first, in_all = (Counter(effect.name for effect in one.effects) for one in (history, later))
    for effect in (effect for effect in drafted if in_all[effect["name"]] > at_first[effect["name"]]):
        effect["per"] = "invoice"
    seen = {effect.name for effect in history.effects if history.payments_behind(effect)}
    early = (one for one in history.effects if not any(payment.is_captured_by(one.at) for payment in history.payments))
    seen -= {effect.name for effect in early if not (effect.size and effect.size < 0)}
    left_out = [*effects.bookkeeping(sales, found), *(one["name"] for one in drafted if one["name"] not in seen)]
    return _added(target, learnt.of_effects([effect for effect in drafted if effect["name"] in seen], left_out))


def _extended(target: Target, lines: Iterable[str]) -> Target:
    return load.parse_unfinished(target.file, "\n".join([limits.read_text(target.file, limits.TARGET), *lines, ""]))


def _added(target: Target, lines: Iterable[str]) -> Target:
    """The file is read again, since its user may have changed it meanwhile. A remark that it has is not made twice."""
    text = limits.read_text(target.file, limits.TARGET)
    new = [line for line in lines if not (line.startswith("#") and line in text)]
    extended = _extended(target, new)
    if any(new):
        ending = "\r\n" if b"\r\n" in target.file.read_bytes() else "\n"
        try:
            with target.file.open("a", encoding="utf-8", newline=ending) as file:
                file.write("\n".join([*([] if text.endswith("\n") else [""]), *new, ""]))
        except OSError as error:
            raise BadInput(f"Cannot write {target.file}: {error.strerror}.") from None
    return extended


def _tables(target: Target) -> list[str]:
    spec = target.spec
    has = {
        "flow": "flow" not in target.lacks,
        "webhook": spec.webhook,
        "answers": "answers" in spec.model_fields_set,
        "observe": "observe" not in target.lacks,
        "observe.effects": spec.observe.effects,
    }
    return [name for name, is_there in has.items() if is_there]
