"""What each statement of a run read and wrote."""

from collections.abc import Sequence

from tillproof.search.traces import Footprint
from tillproof.services.postgres import rows, statements
from tillproof.services.postgres.definitions import Definitions
from tillproof.services.sql import access
from tillproof.services.sql.access import Access
from tillproof.services.sql.statement import Statement

_NAMED_LOCKS = "advisory"


def of_run(answered: Sequence[Statement], definitions: Definitions) -> dict[int, Footprint]:
    """By each statement's step."""
    found: dict[int, Footprint] = {}
    for transaction in access.transactions(answered):
        queries = [n for n, statement in enumerate(transaction) if not statements.only_brackets(statement.label)]
        own = access.footprints([_access(statement, definitions) for statement in transaction], queries[:1])
        found.update(zip((statement.at for statement in transaction), own, strict=True))
    return found


def _access(statement: Statement, definitions: Definitions) -> Access:
    label, reach = statement.label, definitions.reach
    tables = frozenset(statements.tables(label, definitions.tables))
    if statements.only_ends(label):
        return access.ENDING
    if not definitions.opaque.isdisjoint(statements.names(label)) or tables & reach.hidden:
        return access.UNKNOWN

    others: frozenset[str] = frozenset()
    if statements.only_reads(label):
        whole = access.reading(tables)
    elif statements.only_locks(label):
        whole = access.locking(tables, tables | {_NAMED_LOCKS} if _NAMED_LOCKS in label.lower() else tables)
    elif statements.changes_rows(label) and not definitions.is_changed:
        reached = [reach.of_write(table, deletes="delete" in statements.names(label)) for table in tables]
        if None in reached or _NAMED_LOCKS in label.lower():
            return access.UNKNOWN
        changed = tables.union(*filter(None, reached))
        parents = frozenset().union(*(reach.parents[table] for table in changed))
        others = parents.union(*filter(None, reached))
        is_idle = statement.outcomes in access.CHANGED_NO_ROW and not any(reached) and label[:4].lower() != "with"
        whole = access.writing(frozenset() if is_idle else changed, changed | parents)
    else:
        return access.UNKNOWN

    row = rows.row_of(statement.sql, statement.parameters, reach) if len(tables) == 1 else None
    return whole if row is None or row.name in others else whole.only_to(row)
