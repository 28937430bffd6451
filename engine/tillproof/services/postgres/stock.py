"""Finds the numbers that a purchase lowers, and sets them to one purchase's worth.

A row is known only by the level that it starts at, so others at that level run low with it.
"""

from collections.abc import Iterator

from psycopg import errors, sql

from tillproof.core.measure import Stock
from tillproof.services.postgres.server import Connection
from tillproof.services.sql import stock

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
    return stock.lowered(effect, admin.execute(_FALLS, [number]))


def leave_one(admin: Connection, table: str, column: str, item: Stock) -> bool:
    change = sql.SQL(_LEAVE_ONE).format(
        table=sql.SQL(table), column=sql.Identifier(column), level=item.level, worth=item.worth
    )
    try:
        with admin.transaction():
            admin.execute("set local session_replication_role = replica")
            return admin.execute(change).rowcount > 0
    except (errors.IntegrityError, errors.GeneratedAlways, errors.LockNotAvailable):
        return False
