"""What the servers around a shop write down during a run. It outlives restarts of the shop."""

from collections import Counter

from tillproof.core.history import Answer, Call, Delivery, FlowRun, RefundRequest
from tillproof.core.steps import root
from tillproof.core.wording import listed
from tillproof.services.http.interface import Moment
from tillproof.services.mail.sink import Mail
from tillproof.services.postgres.session import Statement
from tillproof.steps.clock import Clock
from tillproof.steps.queue import Board


class Journal:
    def __init__(self, clock: Clock, salt: str = "") -> None:
        self.board = Board()
        self.statements: list[Statement] = []
        self.calls: list[Call] = []
        self.mails: list[Mail] = []
        self.answers: list[Answer] = []
        self.deliveries: list[Delivery] = []
        self.refund_requests: list[RefundRequest] = []
        self.flows: list[FlowRun] = []
        self.refused_hosts: set[str] = set()
        self.buyers: dict[str, str] = {}
        """Actor to the buyer that it acts for."""
        self.played: Counter[str] = Counter()
        self.known_hangs: set[tuple[str, str]] = set()
        """The places at which a request has been given a long time, in real seconds, and did not go on."""
        self._clock, self._salt = clock, salt

    def begin_run(self) -> None:
        self.board.begin_run()
        for record in (self.statements, self.calls, self.mails, self.answers, self.deliveries, self.refund_requests):
            record.clear()
        self.flows.clear()
        self.buyers.clear()

    def fresh_name(self, run: str) -> str:
        """One that differs each time that the shop has this very run, since a warm shop may remember ids."""
        self.played[run] += 1
        return f"{run} {self.played[run] - 1}{self._salt}"

    @property
    def refusals(self) -> str:
        """A sentence to add to an error, since a host that the sandbox lacks is often its cause."""
        hosts = listed(sorted(self.refused_hosts))
        return f" It tried to reach {hosts}, and the sandbox has no network." if hosts else ""

    def moment(self, actor: str = "") -> Moment:
        """Work that no buyer's request caused is put down to the buyer who acted last."""
        buyer = self.buyers.get(root(actor)) or next(reversed(self.buyers.values()), "")
        return Moment(self._clock.now, self.board.now, buyer)
