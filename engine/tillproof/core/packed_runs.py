"""Holds a search's runs in little memory, so that a long search needs no more than a short one."""

import pickle
import zlib
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import overload

from tillproof.core.runs import Run
from tillproof.core.steps import Step


class PackedRuns(Sequence[Run]):
    """Runs share their steps, and most are packed. Those that fail stay themselves: findings know them by identity."""

    def __init__(self, runs: Iterable[Run] = ()) -> None:
        self._runs: list[Run | bytes] = []
        self._steps: list[Step] = []
        self._numbers: dict[Step, int] = {}
        self.extend(runs)

    def extend(self, runs: Iterable[Run]) -> None:
        for run in runs:
            self.append(run)

    def append(self, run: Run) -> None:
        numbers = array("I", map(self._number, run.history.steps))
        if run.failures:
            self._runs.append(self._with_steps(run, numbers))
        else:
            self._runs.append(zlib.compress(pickle.dumps((self._with_steps(run, ()), numbers)), 1))

    def __len__(self) -> int:
        return len(self._runs)

    @overload
    def __getitem__(self, index: int) -> Run: ...

    @overload
    def __getitem__(self, index: slice) -> Sequence[Run]: ...

    def __getitem__(self, index: int | slice) -> Run | Sequence[Run]:
        found = self._runs[index]
        return tuple(map(self._unpacked, found)) if isinstance(found, list) else self._unpacked(found)

    def __iter__(self) -> Iterator[Run]:
        return map(self._unpacked, self._runs)

    def _number(self, step: Step) -> int:
        number = self._numbers.setdefault(step, len(self._steps))
        if number == len(self._steps):
            self._steps.append(step)
        return number

    def _unpacked(self, kept: Run | bytes) -> Run:
        return kept if isinstance(kept, Run) else self._with_steps(*pickle.loads(zlib.decompress(kept)))

    def _with_steps(self, run: Run, numbers: Iterable[int]) -> Run:
        return replace(run, history=replace(run.history, steps=tuple(map(self._steps.__getitem__, numbers))))
