"""Asks MariaDB, and the kernel, whether statements wait for locks."""

import re
from collections.abc import Mapping
from pathlib import Path

from tillproof.services.mariadb import statements
from tillproof.services.mariadb.server import Client
from tillproof.services.mariadb.session import Flight

_OTHER_LOCKS = re.compile(r"User lock|Waiting for .*lock")
# The shop's SQL comes later in a transaction's block than these lines do.
_WAITER = re.compile(r"^---TRANSACTION .*\n(?:mysql tables .*\n)?LOCK WAIT .*\nMariaDB thread id (\d+),", re.MULTILINE)


class Waits:
    def __init__(self, admin: Client, processes: Path) -> None:
        """`processes` is the procfs of the server's sandbox."""
        self._admin, self._processes = admin, processes

    def are_all_blocked(self, flights: Mapping[int, Flight]) -> bool:
        """They are given by their connections' ids.

        The server says "waiting" a little before a thread has looked for a deadlock, and a little after it was woken.
        So it is believed only of a thread that slept all through the question.
        """
        threads = self._threads(flights)
        before = [self._sleep_of(thread) for thread, _, _ in threads.values()]
        if len(threads) < len(flights) or not all(before):
            return False
        # INNODB_TRX will not do: it is refreshed only when nobody has read it for 0.1 s.
        status = str(self._admin.rows("show engine innodb status")[0][2]).partition("\nTRANSACTIONS\n")[2]
        on_rows = set(map(int, _WAITER.findall(status)))
        for backend, (_, state, now) in self._threads(flights).items():
            if not (backend in on_rows or _OTHER_LOCKS.fullmatch(state)) or _has_timed_out(flights[backend], now):
                return False
        return before == [self._sleep_of(thread) for thread, _, _ in threads.values()]

    def _threads(self, flights: Mapping[int, Flight]) -> dict[int, tuple[str, str, float]]:
        listed = "select id, tid, state, unix_timestamp(now(3)) from information_schema.processlist where id in %s"
        rows = self._admin.rows(listed, [list(flights)])
        return {int(backend): (thread, state or "", float(now)) for backend, thread, state, now in rows}

    def _sleep_of(self, thread: str) -> str:
        """Names the thread's present sleep. Empty if it is awake."""
        try:
            status = (self._processes / thread / "status").read_text("utf-8")
        except OSError:
            return ""
        return status[status.index("voluntary_ctxt_switches") :] if "\nState:\tS" in status else ""


def _has_timed_out(flight: Flight, now: float) -> bool:
    """Once the clock has jumped past GET_LOCK's timeout, the server takes up to a second to notice."""
    if flight.waits_since is None:
        flight.waits_since = now
    if "get_lock" not in statements.names(flight.label):
        return False
    timeout = re.search(r",\s*'?(\d+(?:\.\d+)?|\?)'?\s*\)[^()]*$", flight.command.sql)
    seconds = timeout[1] if timeout else ""
    if seconds == "?" and flight.command.parameters:
        seconds = flight.command.parameters[-1] or ""
    return seconds.replace(".", "", 1).isdecimal() and now - flight.waits_since >= float(seconds)
