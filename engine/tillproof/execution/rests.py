"""Cuts a run with a serial order into moves, and notes its state between them wherever it is at rest."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from tillproof.core.actors import Actor
from tillproof.core.cases import Action, Case
from tillproof.search.strategies import Follower
from tillproof.search.traces import Move, Rest, Trace, digest
from tillproof.services.interface import Store
from tillproof.steps.scheduler import Scheduler


class Rests:
    """One serves one run."""

    def __init__(
        self,
        case: Case,
        order: Sequence[str],
        scheduler: Scheduler,
        follower: Follower,
        store: Store,
        state: Callable[[], int | None],
    ) -> None:
        self._scheduler, self._follower, self._store, self._state = scheduler, follower, store, state
        self._groups = [list(_moves(group, order)) for group in case.groups]
        self._groups.append([Move(digest("settling", case.persists))])
        self._rests: list[Rest] = []
        self._crash_states: dict[int, int | None] = {}
        self._moves_over = self._lulls = 0
        self._group: list[Move] = []
        self._started: set[str] = set()

    def before_group(self, number: int) -> None:
        """Settling comes after the case's last group."""
        self._moves_over += len(self._group)
        self._group, self._started = self._groups[number], set()
        self._note(self._moves_over)

    def at_end(self) -> None:
        if (state := self._state()) is not None:
            self._rests.append(Rest(self._turns, self._moves_over + len(self._group), state, had_a_lull=True))

    def before_turn(self, actor: Actor, *, could_crash: bool) -> None:
        turn = self._turns - 1  # it has been chosen
        actors = [name for move in self._group[1:] for name in move.actors]
        if actor in actors and actor not in self._started:
            place = actors.index(actor)
            if self._started == set(actors[:place]):
                self._note(self._moves_over + 1 + place, unstarted=actors[place:], turns=turn)
            self._started.add(actor)
        if could_crash:
            self._crash_states[turn] = self._state()

    def added_to(self, trace: Trace) -> Trace:
        turns = tuple(replace(turn, state=self._crash_states.get(n)) for n, turn in enumerate(trace.turns))
        moves = tuple(move for group in self._groups for move in group)
        return replace(trace, turns=turns, moves=moves, rests=tuple(self._rests))

    @property
    def _turns(self) -> int:
        return len(self._follower.turns)

    def _note(self, moves: int, unstarted: Sequence[str] = (), turns: int | None = None) -> None:
        is_at_rest = not self._store.open_transactions and self._scheduler.is_at_rest(unstarted)
        if is_at_rest and (state := self._state()) is not None:
            had_a_lull, self._lulls = self._scheduler.lulls != self._lulls, self._scheduler.lulls
            self._rests.append(Rest(self._turns if turns is None else turns, moves, state, had_a_lull))


def _moves(group: Sequence[Action], order: Sequence[str]) -> Iterator[Move]:
    """First what is done before the actors start, and then each actor's work."""
    ranks = {name: rank for rank, name in enumerate(order)}
    acting = sorted((action for action in group if action.actor), key=lambda action: ranks.get(action.actor, 0))
    at_once = [action for action in group if not action.actor]
    kinds = [replace(action, actor="") for action in acting]
    if any(action.eager or action.hold for action in acting):  # these start, or go on, when another lets them
        yield Move(digest(at_once, kinds), tuple(action.actor for action in acting))
        return
    yield Move(digest("before", at_once, sorted(set(map(repr, kinds)))))
    for action, kind in zip(acting, kinds, strict=True):
        yield Move(digest(kind), (action.actor,), is_last=action is acting[-1])
