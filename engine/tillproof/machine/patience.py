"""A time limit for a user's pattern. Matching can take exponential time, and no watchdog can speak meanwhile."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from tillproof.core.wording import shortened
from tillproof.errors import Restless

SECONDS = 2.0
"""Of processor time, so that a busy machine changes nothing."""


@contextmanager
def matching(what: str, pattern: str) -> Iterator[None]:
    """By a signal, which `re` heeds, and which also reaches the expressions inside a JSONPath. Main thread only."""

    def give_up(*_: object) -> NoReturn:
        raise Restless(
            f"The {what} `{shortened(pattern, 200)}` took more than {SECONDS:g} seconds on one text. "
            "Make it simpler: a repeat inside a repeat, such as (a+)*, is the usual cause."
        )

    before = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
