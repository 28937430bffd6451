"""Reads the shop's orders and effects straight from Postgres, and puts the database back between runs."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from importlib.resources import files

import psycopg
from psycopg import errors, sql

from tillproof.core.history import Order
from tillproof.core.measure import Stock
from tillproof.errors import ShopBroken, Undecided
from tillproof.search.traces import Footprint
from tillproof.services.interface import Change, Write
from tillproof.services.postgres import footprints, statements, stock, writes
from tillproof.services.postgres.changes import Changes
from tillproof.services.postgres.definitions import Definitions
from tillproof.services.postgres.server import OBSERVER, SHOP, Connection, Postgres
from tillproof.services.postgres.spares import TELLS_BACKENDS_APART
from tillproof.services.sql.statement import Statement
from tillproof.services.sql.watchlist import Insert, WatchedTable, Watchlist, orders_in, shown

_VACUUM_EVERY = 50
_RECORDS = ("written", "effects", "redefinitions")
_FEW_ORDERS = 50
_SHOPS_OWN = "::regnamespace::text not in ('pg_catalog', 'information_schema', 'tillproof', 'tillproof_start')"
_DEFINITIONS = f"""
    select from (
        select prosrc from pg_proc where pronamespace{_SHOPS_OWN}
        union all select pg_get_viewdef(oid) from pg_class where relkind = 'v' and relnamespace{_SHOPS_OWN}
        union all select pg_get_expr(adbin, adrelid) from pg_attrdef join pg_class on pg_class.oid = adrelid
            where relnamespace{_SHOPS_OWN}
        union all select concat(pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid)) from pg_policy
    ) as definitions (text) where text ~* %s
"""

# It runs as the observer, not as the superuser, because a shop can define the functions that the expressions call.
_EFFECT_TRIGGER = """
#variable_conflict use_column
begin
    if tg_op = 'DELETE' then
        insert into tillproof.effects (effect, is_removal)
        select {number}, true from (select old.*) as {alias} where ({where}\n);
        return null;
    end if;
    insert into tillproof.effects (effect, order_id, direction, was, became)
    select {number}, ({order}\n)::text, {change} from (select new.*) as {alias} where ({where}\n);
    return null;
exception when others then
    insert into tillproof.effects (effect, problem) values ({number}, sqlerrm);
    return null;
end
"""
_EFFECTS = """
    select id, effect, order_id, problem, backend, query, direction,
           case when jsonb_typeof(was) = 'number' and jsonb_typeof(became) = 'number'
                then (became::numeric - was::numeric)::float8 end,
           is_removal
    from tillproof.effects order by id
"""


class Observer:
    def __init__(self, admin: Connection, reader: Connection, watchlist: Watchlist) -> None:
        self.shows_refunds = False
        self.minds_backends = True
        """Its functions, views, defaults or policies could tell a backend that was used before from a new one."""
        self._admin, self._reader = admin, reader
        self._query = watchlist.orders.strip().rstrip(";")
        self._watched, self._rules = watchlist.tables, watchlist.rules
        self._columns: dict[str, tuple[int, str, str]] = {}
        """By effect: its number, its table's whole name, and its column."""
        self._changes = Changes(admin)
        self._starting: frozenset[Order] = frozenset()
        self._resets = 0
        self._order_tables: frozenset[str] = frozenset()
        self._awaited: dict[str, WatchedTable] = {}
        """By trigger, the effects whose table did not exist at the start."""

    @property
    def tables(self) -> frozenset[str]:
        """With those that the run had made when `writes` or `written` was last asked."""
        return self._definitions.tables

    @property
    def order_tables(self) -> frozenset[str]:
        return self._definitions.with_partitions(self._order_tables)

    @property
    def has_new_objects(self) -> bool:
        return bool(self._definitions.made)

    def install(self) -> None:
        """The database as it is now becomes what `reset` returns to."""
        self._admin.execute("set lock_timeout = '5s'")
        path = self._shop_search_path()
        for connection in (self._admin, self._reader):
            connection.execute("select set_config('search_path', %s, false)", [path])
        try:
            for script in ("records.sql", "definitions.sql"):
                self._admin.execute(files(__package__).joinpath(script).read_text("utf-8"))
            self._admin.execute("insert into tillproof.original select object from tillproof.objects")
            self._admin.execute("call tillproof.remember_start()")
        except errors.LockNotAvailable:
            raise Undecided("The shop keeps a table locked while it is idle, so it cannot be observed.") from None
        for number, watched in enumerate(self._watched):
            with _blaming(f"observe.effects `{watched.name}`"):
                self._watch(number, watched)
        self._admin.execute("create event trigger tillproof on ddl_command_end execute function tillproof.guard()")
        # From here on the superuser resolves no name that the shop could have defined.
        self._admin.execute("set search_path = pg_catalog")
        self._definitions = Definitions(self._admin)
        with _blaming("observe.orders"):
            self._order_tables = self._tables_read()
        self._reader.execute("set default_transaction_read_only = on; set lock_timeout = '20ms'")
        self._starting = frozenset(self.orders() or ())
        for name, row in (self.broken_rules() or {}).items():
            raise ShopBroken(f"observe.rules `{name}` returns a row before anybody has bought: {row}")
        if len(self._starting) > _FEW_ORDERS:
            self._leave_out_the_start()
        self.minds_backends = bool(self._admin.execute(_DEFINITIONS, [TELLS_BACKENDS_APART.pattern]).fetchall())

    def orders(self) -> tuple[Order, ...] | None:
        """Those that are new or changed since the start. None while a held transaction has the table locked."""
        with _blaming("observe.orders"):
            try:
                cursor = self._reader.execute(self._query)
            except errors.LockNotAvailable:
                return None
            columns = [column.name for column in cursor.description or ()]
            self.shows_refunds = "refunded" in columns
            return orders_in(columns, cursor.fetchall(), self._starting)

    def broken_rules(self) -> dict[str, str] | None:
        """Each with its first row. None while a held transaction has a table locked."""
        broken = {}
        for name, query in self._rules.items():
            with _blaming(f"observe.rules `{name}`"):
                try:
                    cursor = self._reader.execute(query)
                except errors.LockNotAvailable:
                    return None
                if cursor.description is None:
                    raise ShopBroken(f"observe.rules `{name}`: `never` must be a query, such as a SELECT.")
                if (row := cursor.fetchone()) is not None:
                    broken[name] = shown([column.name for column in cursor.description], row)
        return broken

    def lowered(self) -> Iterator[Stock]:
        for effect, (number, _, _) in self._columns.items():
            yield from stock.lowered(self._admin, effect, number)

    def leave_one(self, item: Stock) -> bool:
        return item.effect in self._columns and stock.leave_one(self._admin, *self._columns[item.effect][1:], item)

    def only_reads(self, label: str) -> bool:
        return statements.only_reads(label) and self._definitions.opaque.isdisjoint(statements.names(label))

    def names_orders(self, sql: str) -> bool:
        return not self.order_tables.isdisjoint(statements.names(sql))

    def literals(self, sql: str) -> frozenset[str]:
        return statements.literals(sql)

    def could_have_made(self, statement: Statement, insert: Insert) -> bool:
        return insert.query in statement.sql

    def writes(self) -> int:
        """How many writes have been committed in this run."""
        counts = "select count(*), (select count(*) from tillproof.redefinitions) from tillproof.written"
        ((writes, redefinitions),) = self._admin.execute(counts).fetchall()
        self._definitions.catch_up(redefinitions)
        return int(writes)

    def written(self) -> frozenset[str]:
        """The tables written in this run, by triggers and cascades too. To make a table is to write it."""
        self.writes()
        noted = self._names("select relname from pg_class where oid in (select relation from tillproof.written)")
        return noted.union(self._definitions.new_tables)

    def footprints(self, answered: Sequence[Statement]) -> dict[int, Footprint]:
        return footprints.of_run(answered, self._definitions)

    def net_changes(self) -> list[Change] | None:
        return None if self._definitions.is_changed else self._changes.net()

    def rows_written(self) -> list[Write]:
        return writes.of_run(self._admin)

    def may_differ_from_cold(self, statements: Sequence[Statement]) -> bool:
        """Of the run since `reset`, whose statements these are."""
        return self._definitions.may_differ_from_cold(word for statement in statements for word in statement.outcomes)

    def require_effect_tables(self) -> None:
        for trigger in sorted(self._awaited.keys() - self._names("select trigger from tillproof.triggers")):
            watched = self._awaited[trigger]
            missing = f"table named {watched.table!r}"
            if watched.column:
                missing += f" with a column {watched.column!r}"
            raise ShopBroken(f"observe.effects `{watched.name}`: the shop has no {missing}, and a purchase makes none.")

    def inserts(self) -> Iterator[Insert]:
        rows = self._admin.execute(_EFFECTS).fetchall()
        for number, effect, order, problem, backend, query, *change in rows:
            if problem:
                raise ShopBroken(f"observe.effects `{self._watched[effect].name}` failed on a new row: {problem}.")
            watched = self._watched[effect]
            yield Insert(number, watched.name, order or (watched.order and "null"), backend, query or "", *change)

    def reset(self) -> None:
        self.writes()
        self._definitions.reset()
        self._admin.execute("call tillproof.reset()")
        self._resets += 1
        if self._resets % _VACUUM_EVERY == 0:
            # Not the catalogs: with new statistics, a shop that lists its own columns gets them in another order.
            own = [name for (name,) in self._admin.execute("select name from tillproof.shop_tables")]
            tables = sql.SQL(", ").join(map(sql.SQL, [*own, *(f"tillproof.{name}" for name in _RECORDS)]))
            self._admin.execute(sql.SQL("vacuum (skip_locked, truncate false) {}").format(tables))

    def _leave_out_the_start(self) -> None:
        """Postgres does that many times faster than we do. A column that it cannot compare leaves it to us."""
        whole = sql.SQL("select * from ({}\n) as orders").format(sql.SQL(self._query)).as_string()
        fresh = f"{whole} except all table pg_temp.tillproof_orders"
        with suppress(errors.ProgrammingError, errors.DataError), self._reader.transaction():
            self._reader.execute("set transaction read write")
            self._reader.execute(f"create temporary table tillproof_orders as {whole}")
            self._reader.execute("analyze pg_temp.tillproof_orders; set work_mem = '64MB'")
            self._reader.execute(fresh)
            self._query = fresh

    def _names(self, query: str) -> frozenset[str]:
        return frozenset(row[0] for row in self._admin.execute(query))

    def _shop_search_path(self) -> str:
        """Names in the target's SQL mean what they mean to the shop."""
        setting = """
            select substr(entry, 13) from pg_db_role_setting, unnest(setconfig) entry
            where entry like 'search_path=%%' and setrole in (0, %s::regrole)
              and setdatabase in (0, (select oid from pg_database where datname = current_database()))
            order by setrole desc, setdatabase desc
        """
        rows = self._admin.execute(setting, [SHOP]).fetchall()
        return str(rows[0][0] if rows else "$user, public").replace("$user", SHOP)

    def _watch(self, number: int, watched: WatchedTable) -> None:
        lookup = """
            select format('%%s.%%I', relnamespace::regnamespace, relname), relname from pg_class
            where oid = tillproof.find(%s)
        """
        found = self._admin.execute(lookup, [watched.table]).fetchone()
        trigger, function = f"tillproof_effect_{number}", sql.Identifier("tillproof", f"effect_{number}")
        parts = {
            "order": sql.SQL(watched.order or "null"),
            "where": sql.SQL(watched.where),
            "alias": sql.Identifier(found[1] if found else watched.table.rpartition(".")[2].strip('"')),
        }
        column = sql.Identifier(watched.column or "")
        firing, when, change = "insert or delete", "", "0, null, null"
        if watched.column:
            firing, when = "update", sql.SQL("when (new.{0} is distinct from old.{0})").format(column).as_string()
            values = "case when new.{0} < old.{0} then -1 else 1 end, to_jsonb(old.{0}), to_jsonb(new.{0})"
            change = sql.SQL(values).format(column).as_string()
        body = sql.SQL(_EFFECT_TRIGGER).format(number=number, change=sql.SQL(change), **parts).as_string()
        definition = """
            create function {function}() returns trigger language plpgsql
            security definer set search_path from current as {body};
            alter function {function} owner to {observer}
        """
        if found:
            trial = sql.SQL("select ({order}\n)::text from {table} as {alias} where ({where}\n) limit 0")
            self._reader.execute(trial.format(table=sql.SQL(found[0]), **parts))
            if watched.column:
                self._reader.execute(sql.SQL("select {0} > {0} from {1} limit 0").format(column, sql.SQL(found[0])))
                self._columns[watched.name] = number, found[0], watched.column
        self._admin.execute(sql.SQL(definition).format(function=function, body=body, observer=sql.Identifier(OBSERVER)))
        action = f"for each row {when} execute function {function.as_string()}()"
        if found:
            self._admin.execute(f"create trigger {trigger} after {firing} on {found[0]} {action}")
            self._admin.execute("insert into tillproof.watched values (%s, %s)", [found[0], trigger])
        else:
            self._awaited[trigger] = watched
            awaited = [watched.table, trigger, firing, action, not watched.column]
            self._admin.execute("insert into tillproof.awaited values (%s, %s, %s, %s, %s)", awaited)

    def _tables_read(self) -> frozenset[str]:
        """Postgres knows them, through views too: they are what the query locks."""
        with self._reader.transaction(force_rollback=True):
            self._reader.execute("set transaction read only")
            self._reader.execute(self._query)
            locked = """
                select relname from pg_locks join pg_class on pg_class.oid = relation
                where pid = pg_backend_pid() and relkind in ('r', 'p', 'v')
                  and relnamespace <> 'pg_catalog'::regnamespace
            """
            return frozenset(row[0] for row in self._reader.execute(locked))


@contextmanager
def observing(postgres: Postgres, watchlist: Watchlist) -> Iterator[Observer]:
    # Only closed, and not committed: Ctrl-C may have left a query half sent.
    with closing(postgres.connect()) as admin, closing(postgres.connect(OBSERVER)) as reader:
        yield Observer(admin, reader, watchlist)


def blockers(admin: Connection, backends: Sequence[int]) -> Mapping[int, Sequence[int]]:
    query = "select pid, pg_blocking_pids(pid) || pg_safe_snapshot_blocking_pids(pid) from unnest(%s::int[]) pid"
    return dict(admin.execute(query, [list(backends)]).fetchall())


@contextmanager
def _blaming(key: str) -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        if error.sqlstate is None:
            raise
        hint = f" {error.diag.message_hint}" if error.diag.message_hint else ""
        raise ShopBroken(f"{key} failed in Postgres: {error.diag.message_primary}.{hint}") from None
