"""Buys from the shop in several ways, and keeps all that each purchase left."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import structlog

from tillproof.core.cases import Action, CallOutcome, Event, Forgery, Verb
from tillproof.core.schedules import Schedule
from tillproof.drafting.watched import Sales, Watched
from tillproof.execution import build
from tillproof.execution.environment import Environment
from tillproof.execution.nextjs import actions
from tillproof.execution.nextjs.actions import ServerAction
from tillproof.execution.open_shop import OpenShop
from tillproof.execution.runner import RunResult, ShopRunner
from tillproof.execution.shop_run import ShopRun
from tillproof.net.messages import Request
from tillproof.sandbox.interface import Runtime, Spec
from tillproof.sandbox.output import printed_by
from tillproof.scenarios.abilities import Abilities
from tillproof.scenarios.plans import A_MINUTE, APPROVE, DELIVER_ALL, PAY, Moves, Plan, provider_refund
from tillproof.scenarios.several_orders import REPEAT_BUYER
from tillproof.scenarios.subscriptions import BILL, DAYS_PASS, END_PERIOD
from tillproof.targets.schema import TargetFile

log = structlog.get_logger()

ROUTES_AT = "/.tillproof/routes"

_SALE = (APPROVE, PAY, DELIVER_ALL, A_MINUTE)
_ENDING = (Action(Verb.END_NOW), END_PERIOD, DAYS_PASS)
_UNPAID_AGAIN = replace(REPEAT_BUYER[1], persists=False)
_UNSIGNED = Action(Verb.FORGE, event=Event.CAPTURED, forgery=Forgery.UNSIGNED)


class Watcher:
    def __init__(self, runner: ShopRunner, server_actions: Sequence[ServerAction] | None) -> None:
        self.runner, self.server_actions = runner, server_actions
        self.played: RunResult
        """The last run."""
        self._watched: Watched
        runner.at_end = self._look

    def follow(self, spec: TargetFile) -> None:
        """From now on it buys with these flows, and sends events to this webhook. The shop goes on running."""
        self.runner.spec = actions.with_ids(spec, self.server_actions)

    def watch(self, name: str, moves: Moves, *decisions: CallOutcome, shop: Abilities = Abilities()) -> Watched:  # noqa: B008
        return self._play(Plan(name, moves, decisions, persists=False), shop)

    def _play(self, plan: Plan, shop: Abilities) -> Watched:
        log.info("progress", doing=f"Trying: {plan.name}")
        case = plan.case_for("happy-path", shop)
        self.played = self.runner.play(replace(case, schedule=Schedule(order=())), 0)
        return self._watched

    def abandoned(self) -> Watched:
        return self.watch("the buyer begins a payment, and leaves", ())

    def sale(self) -> Watched:
        return self.watch("one buyer pays", _SALE)

    def renewal(self) -> Watched:
        return self.watch("the subscription is renewed", (*_SALE, Action(Verb.MEND_CARD), END_PERIOD, BILL, DAYS_PASS))

    def events(self) -> Watched:
        """At the path that the runner's target has for its webhook."""
        assert self.runner.spec.webhook
        moves = (APPROVE, DELIVER_ALL, PAY, DELIVER_ALL, _UNSIGNED)
        return self.watch(f"events are sent to {self.runner.spec.webhook.path}", moves)

    def sales(self, shop: Abilities) -> Sales:
        def unpaid(name: str, decision: CallOutcome, *more: Action) -> Watched:
            return self.watch(name, (APPROVE, PAY, *more), decision, shop=shop)

        def refunded(percent: int) -> Watched:
            return self.watch(f"{percent}% is refunded", (*_SALE, provider_refund(percent), DELIVER_ALL))

        return Sales(
            renewed=self.renewal() if shop.subscribes else None,
            ended=self.watch("the subscription is cancelled", (*_SALE, *_ENDING)) if shop.subscribes else None,
            unpaid_again=self._play(_UNPAID_AGAIN, shop) if shop.returns and not shop.subscribes else None,
            abandoned=self.abandoned(),
            paid=self.sale(),
            paid_late=tuple(
                self.watch("the webhook comes before the buyer", (APPROVE, DELIVER_ALL, A_MINUTE, PAY, DELIVER_ALL))
                for _ in range(2)
            ),
            unapproved=self.watch("the buyer comes back without paying", (PAY,)),
            declined=unpaid("the payment is declined", CallOutcome.DECLINED_CAPTURE),
            denied=unpaid("the payment is pending, and then denied", CallOutcome.PENDING, Action(Verb.DENY)),
            part_refunded=refunded(30),
            refunded=refunded(100),
        )

    def _look(self, run: ShopRun) -> None:
        services = self.runner.services
        self._watched = Watched(
            run.history(),
            tuple(services.store.writes()),
            tuple(mail.subject for mail in services.mail.mails),
            tuple(services.outside.overheard),
            tuple(run.clients.overheard),
            frozenset(services.store.values_sent_by("webhook")),
        )


def listed_routes(shop: Environment, code: build.Copy, runner: ShopRunner) -> list[str]:
    """Those that the running framework says could take a POST. None, if the adapter does not know the framework."""
    with suppress(ValueError, TypeError, LookupError):
        if shop.adapter.runtime is Runtime.PHP:
            return list(_of_laravel(shop, code))
        response = OpenShop(runner).ask(Request("GET", ROUTES_AT))
        runner.cool()
        return [route for route in json.loads(response.body if response else "") if isinstance(route, str)]
    return []


def _of_laravel(shop: Environment, code: build.Copy) -> Iterator[str]:
    tree, program = shop.sandbox.branch(code.tree, shop.new_folder()), shop.program
    spec = Spec(("php", "artisan", "route:list", "--json"), program.env, Runtime.PHP, tree, limits=program.limits)
    routes = json.loads(printed_by(shop.sandbox, spec, shop.new_folder())[1])
    return (f"/{route['uri']}" for route in routes if "POST" in route["method"])
