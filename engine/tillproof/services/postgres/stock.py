"""Finds the numbers that a purchase lowers, and sets them to one purchase's worth.

A row is known only by the level that it starts at, so others at that level run low with it.
"""

from collections.abc import Iterator

from psycopg import errors, sql

from tillproof.core.measure import Stock
from tillproof.services.postgres.server import Connection

_FALLS = """
    select was::float8, became::float8 from tillproof.effects
    where effect = %s and direction < 0 and jsonb_typeof(was) = 'number' and jsonb_typeof(became) = 'number' order by id
"""
# With the shop's triggers off, so that it is no effect. It is therefore put in the undo log by hand.
_LEAVE_ONE = """
    with changed as (
        update {table} as item set {column} = {worth}
        from (select tableoid, ctid, format('%s', item) from {table} as item where {column}::float8 = {level})
            as before (relation, place, text)
        where item.tableoid = before.relation and item.ctid = before.place
        returning before.relation, before.place, item.ctid, before.text, format('%s', item)
    )
    insert into tillproof.written select * from changed
"""


def lowered(admin: Connection, effect: str, number: int) -> Iterator[Stock]:
    """`number` is the effect's in the engine's records."""
    spans: list[tuple[float, float]] = []
    for was, became in admin.execute(_FALLS, [number]):
        # A loop may take one at a time.
        earlier = next((span for span in spans if span[1] == was), None)
        if earlier:
            spans.remove(earlier)
        spans.append((earlier[0] if earlier else was, became))
    for level in dict.fromkeys(start for start, _ in spans):
        yield Stock(effect, level, max(round(start - end, 9) for start, end in spans if start == level))


def leave_one(admin: Connection, table: str, column: str, stock: Stock) -> bool:
    change = sql.SQL(_LEAVE_ONE).format(
        table=sql.SQL(table), column=sql.Identifier(column), level=stock.level, worth=stock.worth
    )
    try:
        with admin.transaction():
            admin.execute("set local session_replication_role = replica")
            return admin.execute(change).rowcount > 0
    except (errors.IntegrityError, errors.GeneratedAlways, errors.LockNotAvailable):
        return False
