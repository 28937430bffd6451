"""What each action of a task's case does: the calls of the function, and what others do to its world."""

import json
from dataclasses import replace
from functools import partial
from typing import Any

from tillproof.core.actors import Actor
from tillproof.core.cases import Action, FlowName, Verb
from tillproof.core.ledger import Happening
from tillproof.core.tasks import checkout, seats, wallet, webhook
from tillproof.core.tasks.task import Task
from tillproof.execution.functions.host import FunctionApp
from tillproof.execution.functions.services import Json, TaskServices
from tillproof.net.messages import Request
from tillproof.search.strategies import Follower
from tillproof.steps.clients import Act, Ask, Client, Script
from tillproof.steps.clock import MINUTE, SECOND, Clock


class People:
    def __init__(
        self, task: Task, name: str, host: FunctionApp, services: TaskServices, clock: Clock, follower: Follower
    ) -> None:
        self.waiting: dict[Actor, Action] = {}
        """Requests that have no answer yet, by actor."""
        self._task, self._name, self._host, self._services = task, name, host, services
        self._clock, self._follower = clock, follower
        self._began = clock.now // SECOND
        self._events: dict[tuple[int, int], None] = {}
        """Those that exist, each as its buyer and its refunded total."""
        self._sent: set[tuple[int, int]] = set()
        for order in webhook.ORDERS if task is webhook.TASK else ():
            services.charge(webhook.AMOUNT, webhook.CURRENCY, webhook.CUSTOMER, services.spelt({"orderId": order}))

    def client(self, action: Action) -> Client:
        return Client(action.verb, partial(self._script, action), action.actor)

    def undelivered(self) -> list[Action]:
        """The events of the orders in play that no action sent."""
        late = enumerate((event for event in self._events if event not in self._sent), 1)
        return [Action(Verb.DELIVER, f"late#{n}", buyer, minor=total) for n, (buyer, total) in late]

    def _script(self, action: Action, actor: Actor) -> Script:
        if action.verb is Verb.PROVIDER_REFUND or action.eager:
            yield Act(f"The merchant raised the refunds to {action.minor}", partial(self._refund, action))
        if action.verb is Verb.SPEND:
            yield Act(f"Other code tried to spend {action.minor}", partial(self._spend, action.minor))
        elif action.verb is FlowName.CANCEL:
            booking = seats.BOOKINGS[action.buyer]
            yield Act(f"Other code cancelled {booking}", partial(self._cancel, booking))
        elif action.verb is not Verb.PROVIDER_REFUND:
            yield from self._ask(action, actor)

    def _ask(self, action: Action, actor: Actor) -> Script:
        subject, arguments = self._arguments(action)
        label = f"{self._name} ({arguments[0]['type']})" if action.verb is Verb.DELIVER else self._name
        is_repeat = actor in self.waiting
        self.waiting[actor] = replace(action, eager=False, retries=0, hold=None)
        for number in range(1 + action.retries):
            if number or is_repeat:
                yield Act(f"{actor} waited a minute", lambda: self._clock.advance_by(MINUTE))
            heard = yield Ask(Request(self._name, subject, body=json.dumps(arguments).encode()), label)
            self._follower.spare(actor)
            instance, text = self._host.latest(actor), heard.response.text if heard.response else "it was killed"
            if heard.response and heard.response.status == 200:
                instance.attempt = replace(instance.attempt, ended=heard.at, answer=text)
                del self.waiting[actor]
                return
            instance.attempt = replace(instance.attempt, ended=heard.at, error=text)

    def _arguments(self, action: Action) -> tuple[str, list[Any]]:
        """What the request is about, and what the function is given before `ctx`."""
        match action.verb:
            case Verb.WITHDRAW:
                return action.request, [{"requestId": action.request, "userId": wallet.USER, "amount": action.minor}]
            case Verb.DELIVER:
                return webhook.ORDERS[action.buyer], [self._event(action)]
            case Verb.CALL:
                return "", json.loads(action.request)
        subject = (seats.BOOKINGS if action.verb is Verb.BOOK else checkout.ORDERS)[action.buyer]
        return subject, [subject]

    def _event(self, action: Action) -> Json:
        self._know(action)
        self._sent.add((action.buyer, action.minor))
        charge = self._services.charges[f"ch_{action.buyer + 1}"] | {"amountRefunded": action.minor}
        kind = "charge.refunded" if action.minor else "charge.succeeded"
        name = f"evt_{action.buyer + 1}_{action.minor}"
        return {"id": name, "type": kind, "created": self._began + action.minor, "data": {"charge": charge}}

    def _know(self, action: Action) -> None:
        self._events |= {(action.buyer, 0): None, (action.buyer, action.minor): None}

    def _refund(self, action: Action) -> None:
        """One that a higher total has overtaken counts as having come just before it."""
        charge = self._services.charges[f"ch_{action.buyer + 1}"]
        self._know(action)
        if action.minor > charge["amountRefunded"]:
            self._services.note(Happening.REFUND, webhook.ORDERS[action.buyer], action.minor - charge["amountRefunded"])
            charge["amountRefunded"] = action.minor

    def _spend(self, amount: int) -> None:
        balance = json.loads(self._services.store.get(wallet.KEY, "0"))
        if wallet.is_balance(balance) and balance >= amount:
            self._services.write(wallet.KEY, json.dumps(balance - amount))
            self._services.note(Happening.SPEND, wallet.USER, amount)

    def _cancel(self, booking: str) -> None:
        services = self._services
        services.note(Happening.CANCEL, booking)
        if services.store.get(seats.KEY) == json.dumps(booking):
            services.write(seats.KEY, None)
        stored = json.loads(services.store.get(f"booking:{booking}", "{}"))
        services.write(
            f"booking:{booking}", json.dumps({**(stored if isinstance(stored, dict) else {}), "status": "cancelled"})
        )
