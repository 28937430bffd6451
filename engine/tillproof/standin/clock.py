"""Real time, and the stretches of it that a test has skipped."""

import time
from collections.abc import Callable
from pathlib import Path

from tillproof.steps.clock import SECOND, Clock

SKIPPED, AHEAD = "skipped", "ahead"
"""Files in the scratch folder, in seconds. By the first the preloads fire timers early. libfaketime reads the other."""


class MovableClock(Clock):
    def __init__(self, scratch: Path, moves: bool, on_move: Callable[[int], None]) -> None:
        """Unless it `moves`, the time of day stays real, and the test needs no libfaketime."""
        super().__init__()
        self._scratch, self._moves, self._on_move = scratch, moves, on_move
        self._skipped = 0
        self.jump(0)

    def tick(self) -> None:
        self.advance_to(time.time_ns() // 1_000_000 + (self._skipped * SECOND if self._moves else 0))

    def jump(self, span: int) -> None:
        self._skipped += -(-span // SECOND)
        if self._moves:
            self._on_move(self._skipped)
        for name in (AHEAD, SKIPPED):
            (self._scratch / "new").write_text(f"+{self._skipped}")
            (self._scratch / "new").replace(self._scratch / name)
        self.tick()
