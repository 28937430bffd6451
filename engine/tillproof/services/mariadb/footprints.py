"""What each statement of a run read and wrote, by InnoDB's rules."""

from collections.abc import Sequence
from dataclasses import replace

from tillproof.search.traces import NOTHING, Footprint
from tillproof.services.mariadb import rows, statements
from tillproof.services.mariadb.catalog import Catalog
from tillproof.services.sql import access
from tillproof.services.sql.access import Access
from tillproof.services.sql.statement import Statement

_NAMED_LOCKS = frozenset({"named locks"})
_FOUND_ONE = (("SELECT 1",), ("UPDATE 1",), ("DELETE 1",))


def of_run(answered: Sequence[Statement], catalog: Catalog, *, is_serializable: bool) -> dict[int, Footprint]:
    """By each statement's step."""
    found: dict[int, Footprint] = {}
    unsure: set[int] = set()
    for transaction in access.transactions(answered):
        reads_lock = is_serializable and len(transaction) > 1
        accesses = [_access(statement, catalog, reads_lock) for statement in transaction]
        last = transaction[-1]
        if last.backend in unsure:
            accesses[-1] = access.UNKNOWN
        # After a procedure, or several statements in one, the earlier writes may still wait for their commit.
        unsure.discard(last.backend)
        if statements.verb(last.label) in ("", "call"):
            unsure.add(last.backend)
        own = access.footprints(accesses, _snapshots(transaction, catalog))
        found.update(zip((statement.at for statement in transaction), own, strict=True))
    return found


def _snapshots(transaction: Sequence[Statement], catalog: Catalog) -> list[int]:
    """InnoDB takes one at the first plain read of a table, and not at the first statement."""
    places = []
    for place, statement in enumerate(transaction):
        names = statements.names(statement.label)
        if "snapshot" in names or "select" in names:
            places.append(place)
        is_plain = statements.only_reads(statement.label) and "from" in names
        if is_plain and statements.tables(statement.label, catalog.names) and statement.outcomes != ("SELECT 0",):
            break
    return places


def _access(statement: Statement, catalog: Catalog, reads_lock: bool) -> Access:
    label = statement.label
    if statements.only_brackets(label):
        undoes = statements.verb(label) == "rollback"
        return access.ENDING if statement.ends_transaction or undoes else Access(NOTHING)
    # By its own text, where a name in double quotes has not been taken for a value.
    names = statements.names(statement.sql if '"' in statement.sql else label)
    tables = frozenset(names) & catalog.names
    if not catalog.opaque.isdisjoint(names) or statements.uses_named_locks(label):
        is_only_a_lock = statements.is_query(label) and not tables and catalog.opaque.isdisjoint(names)
        return Access(Footprint(writes=_NAMED_LOCKS)) if is_only_a_lock else access.UNKNOWN

    is_plain_read = statements.only_reads(label) and not reads_lock
    others: frozenset[str] = frozenset()
    if is_plain_read:
        whole = access.reading(tables)
    elif statements.is_query(label):
        whole = access.locking(tables, tables)
    elif statements.changes_rows(label) and tables:
        only_adds = statements.verb(label) == "insert" and "duplicate" not in names
        removes = statements.verb(label) in ("delete", "replace")
        may_move_children = not only_adds and (removes or rows.may_set_a_key(statement.sql, tables, catalog))
        changed = catalog.cascading_from(tables) if may_move_children else tables
        if any(catalog.tables[name].triggers or not catalog.tables[name].is_transactional for name in changed):
            return access.UNKNOWN
        others = catalog.parents_of(changed) | (catalog.children_of(changed) if may_move_children else frozenset())
        whole = access.writing(changed, changed | others)
        if statement.outcomes in access.CHANGED_NO_ROW:  # it has locked the gaps all the same
            whole = replace(whole, at_end=replace(whole.at_end, writes=whole.now.writes))
    else:
        return access.UNKNOWN

    # A lock on a row that is not there is one on a gap, in which other rows would lie too.
    if len(tables) == 1 and others.isdisjoint(tables) and (is_plain_read or statement.outcomes in _FOUND_ONE):
        row = rows.row_of(statement.sql, statement.parameters, catalog.tables[min(tables)])
        return whole.only_to(row) if row else whole
    return whole
