"""The parts of which the footprints of a transaction's statements are made.

Others see a write only once it is committed, but meet its locks at once. So a table has two names here: its own, for
the rows that are committed, and one for its locks.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_

from tillproof.search.traces import ANYTHING, NOTHING, Footprint, Row
from tillproof.services.sql.statement import Statement

CHANGED_NO_ROW = (("INSERT 0 0",), ("UPDATE 0",), ("DELETE 0",))


@dataclass(frozen=True)
class Access:
    now: Footprint
    at_end: Footprint = NOTHING
    """What it adds to the end of its transaction."""

    def only_to(self, row: Row) -> "Access":
        rows = frozenset({row, *(replace(row, name=name) for name in _locks([row.name]))})
        return Access(replace(self.now, rows=rows), replace(self.at_end, rows=rows))


UNKNOWN = Access(ANYTHING, ANYTHING)
ENDING = Access(Footprint(could_write=True))


def reading(tables: frozenset[str]) -> Access:
    return Access(Footprint(reads=tables))


def locking(read: frozenset[str], locked: frozenset[str]) -> Access:
    return Access(Footprint(read, _locks(locked), could_write=True), Footprint(writes=_locks(locked)))


def writing(changed: frozenset[str], read: frozenset[str]) -> Access:
    """It waits for the locks on all that it reads, as the check of a foreign key does."""
    now = Footprint(read | _locks(read), _locks(changed), could_write=True)
    return Access(now, Footprint(_locks(read), changed | _locks(changed)))


def transactions(answered: Sequence[Statement]) -> Iterator[list[Statement]]:
    unfinished: dict[int, list[Statement]] = defaultdict(list)
    for statement in answered:
        unfinished[statement.backend].append(statement)
        if statement.ends_transaction:
            yield unfinished.pop(statement.backend)
    yield from unfinished.values()


def footprints(accesses: Sequence[Access], snapshots: Iterable[int]) -> list[Footprint]:
    """Of one transaction. Above READ COMMITTED, a statement at one of the places `snapshots` fixes what all see."""
    own = [access.now for access in accesses]
    whole = reduce(or_, own)
    for place in snapshots:
        own[place] |= replace(whole, writes=own[place].writes, could_write=False)
    own[-1] = reduce(or_, (access.at_end for access in accesses), own[-1])
    return own


def _locks(tables: Iterable[str]) -> frozenset[str]:
    return frozenset(f"locks on {table}" for table in tables)
