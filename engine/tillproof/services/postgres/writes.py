"""The rows that a run wrote, with what the live database says of their tables."""

import csv
from collections import defaultdict
from contextlib import suppress
from typing import Any

from tillproof.services.interface import Table, Write
from tillproof.services.postgres.changes import cells_of
from tillproof.services.postgres.server import SHOP, Connection, Postgres

_MOST_WRITES = 5000
_KINDS = {"N": "number", "S": "text", "E": "text", "B": "flag", "D": "time"}
"""By the category of a column's type."""

_COLUMNS = """
    with names as (
        select oid, concat(nullif(relnamespace::regnamespace::text, 'public') || '.', quote_ident(relname)) as name
        from pg_class
    )
    select attrelid, (select name from names where oid = coalesce(pg_partition_root(attrelid), attrelid)),
           attname, typcategory::text,
           exists (select from pg_constraint where conrelid = attrelid and contype = 'p' and attnum = any(conkey)),
           (select name from pg_constraint join names on names.oid = confrelid
            where conrelid = attrelid and contype = 'f' and conkey = array[attnum] limit 1)
    from pg_attribute join pg_type on pg_type.oid = atttypid
    where attrelid = any(%s) and attnum > 0 and not attisdropped order by attnum
"""


def of_run(admin: Connection) -> list[Write]:
    query = "select relation, old_row, new_row from tillproof.written where old_row <> '' or new_row <> '' limit %s"
    rows = admin.execute(query, [_MOST_WRITES]).fetchall()
    columns = defaultdict(list)
    for relation, *column in admin.execute(_COLUMNS, [list({row[0] for row in rows})]):
        columns[relation].append(column)
    tables = {relation: _table(own) for relation, own in columns.items()}
    found = []
    for relation, old, new in rows:
        with suppress(csv.Error, KeyError):  # a cell too long to read, or a table that has been dropped
            table = tables[relation]
            before, after = (dict(zip(table.columns, cells_of(row), strict=False)) or None for row in (old, new))
            found.append(Write(table, before, after))
    return found


def _table(columns: list[list[Any]]) -> Table:
    return Table(
        columns[0][0],
        {name: _KINDS.get(category, "other") for _, name, category, _, _ in columns},
        tuple(name for _, name, _, is_key, _ in columns if is_key),
        {name: other for _, name, _, _, other in columns if other},
    )


def spread_ids(postgres: Postgres) -> None:
    spreading = """
        select setval(format('%I.%I', schemaname, sequencename)::regclass, coalesce(last_value, start_value) + gap)
        from (select *, 1000 * (10 + row_number() over (order by sequencename)) as gap from pg_sequences) own
        where increment_by > 0 and max_value - 2 * gap > coalesce(last_value, start_value)
    """
    postgres.restore_starting_state()
    with postgres.connect(SHOP) as connection:
        connection.execute(spreading)
    postgres.keep_as_starting_state()
