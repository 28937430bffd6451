"""Makes provider calls go the way that a case says, one outcome for each call."""

from collections import deque

from tillproof.core.cases import CallOutcome, Case
from tillproof.core.steps import Fault, Kind
from tillproof.providers.interface import Provider
from tillproof.steps.queue import Held

_ON_THE_CALL = {
    CallOutcome.TIMEOUT_BEFORE: Fault.LOST_REQUEST,
    CallOutcome.RATE_LIMITED: Fault.RATE_LIMIT,
    CallOutcome.UNAVAILABLE: Fault.UNAVAILABLE,
}
_ON_THE_REPLY = {
    CallOutcome.TIMEOUT_AFTER: Fault.LOST_REPLY,
    CallOutcome.SLOW: Fault.SLOW_REPLY,
    CallOutcome.ERROR_AFTER: Fault.ERROR_REPLY,
}


class ScriptedFaults:
    def __init__(self, case: Case, provider: Provider) -> None:
        self.has_struck = False
        self._is_sure = any(operation in ("capture", "any") and queue for operation, queue in case.call_outcomes)
        self._provider = provider
        self._queues = {operation: deque(call_outcomes) for operation, call_outcomes in case.call_outcomes}
        self._replies: dict[tuple[str, str], Fault] = {}

    @property
    def has_begun(self) -> bool:
        """Only a capture is sure to come, so only that is waited for."""
        return self.has_struck or not self._is_sure

    @property
    def to_come(self) -> object:
        left = [(operation, list(queue)) for operation, queue in self._queues.items() if queue]
        return left, sorted(self._replies.values()), self.has_begun

    def for_approval(self) -> CallOutcome:
        queue = self._queues.get("approve")
        self.has_struck |= bool(queue)
        return queue.popleft() if queue else CallOutcome.OK

    def fault_for(self, held: Held) -> Fault | None:
        call = (held.step.actor, held.step.label)
        if held.step.kind is Kind.REPLY:
            return self._replies.pop(call, None)
        queue = self._queues.get(held.operation) or self._queues.get("any")
        if held.step.kind is not Kind.CALL or not queue:
            return None
        self.has_struck = True
        outcome = queue.popleft()
        if outcome in _ON_THE_REPLY:
            self._replies[call] = _ON_THE_REPLY[outcome]
        elif outcome not in _ON_THE_CALL and held.operation in ("capture", "authorize"):
            self._provider.arrange(outcome)
        return _ON_THE_CALL.get(outcome)

    def stop(self) -> None:
        self._queues.clear()
