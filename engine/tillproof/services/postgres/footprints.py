"""What each statement of a run read and wrote.

Others see a write only once it is committed, but meet its locks at once. So a table has two names here: its own, for
the rows that are committed, and one for its locks.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_

from tillproof.search.traces import ANYTHING, NOTHING, Footprint
from tillproof.services.postgres import rows, statements
from tillproof.services.postgres.definitions import Definitions
from tillproof.services.postgres.session import Statement

_CHANGED_NO_ROW = (("INSERT 0 0",), ("UPDATE 0",), ("DELETE 0",))
_NAMED_LOCKS = "advisory"


@dataclass(frozen=True)
class _Access:
    now: Footprint
    at_end: Footprint = NOTHING
    """What it adds to the end of its transaction."""


def of_run(answered: Sequence[Statement], definitions: Definitions) -> dict[int, Footprint]:
    """By each statement's step."""
    found: dict[int, Footprint] = {}
    for transaction in _transactions(answered):
        accesses = [_access(statement, definitions) for statement in transaction]
        own = [access.now for access in accesses]
        # Above READ COMMITTED, the first query fixes what all the later ones see.
        queries = [n for n, statement in enumerate(transaction) if not statements.only_brackets(statement.label)]
        if queries:
            own[queries[0]] |= replace(reduce(or_, own), writes=own[queries[0]].writes, could_write=False)
        own[-1] = reduce(or_, (access.at_end for access in accesses), own[-1])
        found.update(zip((statement.at for statement in transaction), own, strict=True))
    return found


def _transactions(answered: Sequence[Statement]) -> Iterator[list[Statement]]:
    unfinished: dict[int, list[Statement]] = defaultdict(list)
    for statement in answered:
        unfinished[statement.backend].append(statement)
        if statement.ends_transaction:
            yield unfinished.pop(statement.backend)
    yield from unfinished.values()


def _access(statement: Statement, definitions: Definitions) -> _Access:
    label, reach = statement.label, definitions.reach
    tables = frozenset(statements.tables(label, definitions.tables))
    if statements.only_ends(label):
        return _Access(Footprint(could_write=True))
    if not definitions.opaque.isdisjoint(statements.names(label)) or tables & reach.hidden:
        return _Access(ANYTHING, ANYTHING)

    others: frozenset[str] = frozenset()
    if statements.only_reads(label):
        access = _Access(Footprint(reads=tables))
    elif statements.only_locks(label):
        locks = _locks(tables | {_NAMED_LOCKS} if _NAMED_LOCKS in label.lower() else tables)
        access = _Access(Footprint(tables, locks, could_write=True), Footprint(writes=locks))
    elif statements.changes_rows(label) and not definitions.is_changed:
        reached = [reach.of_write(table, deletes="delete" in statements.names(label)) for table in tables]
        if None in reached or _NAMED_LOCKS in label.lower():
            return _Access(ANYTHING, ANYTHING)
        changed = tables.union(*filter(None, reached))
        parents = frozenset().union(*(reach.parents[table] for table in changed))
        others = parents.union(*filter(None, reached))
        is_idle = statement.outcomes in _CHANGED_NO_ROW and not any(reached) and label[:4].lower() != "with"
        access = _write(frozenset() if is_idle else changed, changed | parents)
    else:
        return _Access(ANYTHING, ANYTHING)

    row = rows.row_of(statement.sql, statement.parameters, reach) if len(tables) == 1 else None
    if row is None or row.name in others:
        return access
    by_row = frozenset({row, *(replace(row, name=name) for name in _locks([row.name]))})
    return _Access(replace(access.now, rows=by_row), replace(access.at_end, rows=by_row))


def _write(changed: frozenset[str], read: frozenset[str]) -> _Access:
    """It waits for the locks on all that it reads, as the check of a foreign key does."""
    now = Footprint(read | _locks(read), _locks(changed), could_write=True)
    return _Access(now, Footprint(_locks(read), changed | _locks(changed)))


def _locks(tables: Iterable[str]) -> frozenset[str]:
    return frozenset(f"locks on {table}" for table in tables)
