"""Reads the shop's orders and effects straight from Postgres, and puts the database back between runs."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from importlib.resources import files

import psycopg
from psycopg import errors, sql

from tillproof.core.history import Order
from tillproof.database import wire
from tillproof.database.server import OBSERVER, SHOP, Connection, Postgres
from tillproof.database.spares import TELLS_BACKENDS_APART
from tillproof.errors import ShopBroken, Undecided

_REQUIRED = ("id", "payment", "status")
_VACUUM_EVERY = 50
_FEW_ORDERS = 50
_SHOPS_OWN = "::regnamespace::text not in ('pg_catalog', 'information_schema', 'tillproof', 'tillproof_start')"
_TABLES = f"select relname from pg_class where relkind in ('r', 'p', 'v') and relnamespace{_SHOPS_OWN}"
_OPAQUE = f"{_TABLES} and relkind <> 'r' union select proname from pg_proc where pronamespace{_SHOPS_OWN}"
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
    insert into tillproof.effects (effect, order_id, direction)
    select {number}, ({order}\n)::text, {direction} from (select new.*) as {alias} where ({where}\n);
    return null;
exception when others then
    insert into tillproof.effects (effect, problem) values ({number}, sqlerrm);
    return null;
end
"""


@dataclass(frozen=True)
class WatchedTable:
    name: str
    table: str
    where: str
    order: str | None
    column: str | None = None
    """If given, changes to it are watched instead of inserts."""


@dataclass(frozen=True)
class Insert:
    """A committed row, or change of a column, in a watched table."""

    id: int
    effect: str
    order: str | None
    backend: int
    query: str
    direction: int
    """1 if a column rose, -1 if it fell."""


class Observer:
    def __init__(self, admin: Connection, reader: Connection, orders: str, watched: Sequence[WatchedTable]) -> None:
        self.order_tables: frozenset[str] = frozenset()
        self.shows_refunds = False
        self.tables: frozenset[str] = frozenset()
        self.opaque: frozenset[str] = frozenset()
        """Views, partitioned tables and the shop's functions: names that hide which tables are read or written."""
        self.minds_backends = True
        """Its functions, views, defaults or policies could tell a backend that was used before from a new one."""
        self._admin, self._reader = admin, reader
        self._query = orders.strip().rstrip(";")
        self._watched = watched
        self._starting: frozenset[Order] = frozenset()
        self._resets = 0

    def install(self) -> None:
        """The database as it is now becomes what `reset` returns to."""
        self._admin.execute("set lock_timeout = '5s'")
        path = self._shop_search_path()
        for connection in (self._admin, self._reader):
            connection.execute("select set_config('search_path', %s, false)", [path])
        try:
            self._admin.execute(files(__package__).joinpath("records.sql").read_text("utf-8"))
            self._admin.execute("call tillproof.remember_start()")
        except errors.LockNotAvailable:
            raise Undecided("The shop keeps a table locked while it is idle, so it cannot be observed.") from None
        for number, watched in enumerate(self._watched):
            with _blaming(f"observe.effects `{watched.name}`"):
                self._watch(number, watched)
        self._admin.execute("create event trigger tillproof on ddl_command_end execute function tillproof.guard()")
        # From here on the superuser resolves no name that the shop could have defined.
        self._admin.execute("set search_path = pg_catalog")
        self.tables, self.opaque = self._names(_TABLES), self._names(_OPAQUE)
        with _blaming("observe.orders"):
            self.order_tables = self._tables_read()
        self._reader.execute("set default_transaction_read_only = on; set lock_timeout = '20ms'")
        self._starting = frozenset(self.orders() or ())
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
            if missing := [name for name in _REQUIRED if name not in columns]:
                raise ShopBroken(f"observe.orders has no column named `{missing[0]}`. It needs id, payment and status.")
            found = [_order(dict(zip(columns, row, strict=True))) for row in cursor.fetchall()]
        new = (order for order in found if order not in self._starting)
        return tuple(sorted(new, key=lambda order: (len(order.id), order.id, repr(order))))

    def only_reads(self, label: str) -> bool:
        return wire.only_reads(label) and self.opaque.isdisjoint(wire.names(label))

    def writes(self) -> int:
        """How many writes have been committed in this run."""
        return int(self._admin.execute("select count(*) from tillproof.written").fetchall()[0][0])

    def written(self) -> frozenset[str]:
        """The tables written in this run, by triggers and cascades too."""
        return self._names("select relname from pg_class where oid in (select relation from tillproof.written)")

    def inserts(self) -> Iterator[Insert]:
        rows = self._admin.execute(
            "select id, effect, order_id, problem, backend, query, direction from tillproof.effects"
        )
        for number, effect, order, problem, backend, query, direction in sorted(rows.fetchall()):
            if problem:
                raise ShopBroken(f"observe.effects `{self._watched[effect].name}` failed on a new row: {problem}.")
            watched = self._watched[effect]
            yield Insert(number, watched.name, order or (watched.order and "null"), backend, query or "", direction)

    def reset(self) -> None:
        self._admin.execute("call tillproof.reset()")
        self._resets += 1
        if self._resets % _VACUUM_EVERY == 0:
            # Not the catalogs: with new statistics, a shop that lists its own columns gets them in another order.
            own = [name for (name,) in self._admin.execute("select name from tillproof.shop_tables")]
            tables = sql.SQL(", ").join(map(sql.SQL, [*own, "tillproof.written", "tillproof.effects"]))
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
            where oid = coalesce(to_regclass(quote_ident(%(table)s)), to_regclass(%(table)s))
        """
        found = self._admin.execute(lookup, {"table": watched.table}).fetchone()
        if found is None:
            raise ShopBroken(f"observe.effects `{watched.name}`: the shop has no table named {watched.table!r}.")
        table, function = sql.SQL(found[0]), sql.Identifier("tillproof", f"effect_{number}")
        parts = {
            "order": sql.SQL(watched.order or "null"),
            "where": sql.SQL(watched.where),
            "alias": sql.Identifier(found[1]),
        }
        trial = sql.SQL("select ({order}\n)::text from {table} as {alias} where ({where}\n) limit 0")
        self._reader.execute(trial.format(table=table, **parts))
        firing, direction = sql.SQL("insert on {} for each row").format(table), sql.SQL("0").format()
        if watched.column:
            column = sql.Identifier(watched.column)
            self._reader.execute(sql.SQL("select {0} > {0} from {1} limit 0").format(column, table))
            firing = sql.SQL("update on {1} for each row when (new.{0} is distinct from old.{0})").format(column, table)
            direction = sql.SQL("case when new.{0} < old.{0} then -1 else 1 end").format(column)
        body = sql.SQL(_EFFECT_TRIGGER).format(number=number, direction=direction, **parts).as_string()
        statements = """
            create function {function}() returns trigger language plpgsql
            security definer set search_path from current as {body};
            alter function {function} owner to {observer};
            create trigger {trigger} after {firing} execute function {function}();
            insert into tillproof.watched values ({name}, {trigger_name})
        """
        trigger = f"tillproof_effect_{number}"
        names = {"observer": sql.Identifier(OBSERVER), "trigger": sql.Identifier(trigger), "trigger_name": trigger}
        self._admin.execute(
            sql.SQL(statements).format(function=function, body=body, firing=firing, name=found[0], **names)
        )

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
def observing(postgres: Postgres, orders: str, watched: Sequence[WatchedTable]) -> Iterator[Observer]:
    with postgres.connect() as admin, postgres.connect(OBSERVER) as reader:
        yield Observer(admin, reader, orders, watched)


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


def _order(row: Mapping[str, object]) -> Order:
    def text(name: str) -> str | None:
        value = row.get(name)
        if isinstance(value, bool):
            return str(value).lower()
        return None if value is None else str(value).strip()

    refunded = _minor(text("refunded") or "0") if "refunded" in row else None
    amount = _minor(text("amount"))
    return Order(text("id") or "", text("payment") or None, text("status"), amount, text("currency"), refunded)


def _minor(amount: str | None) -> int | None:
    try:
        if amount is None or Decimal(amount) == int(Decimal(amount)):
            return None if amount is None else int(Decimal(amount))
    except (InvalidOperation, ValueError, OverflowError):
        pass
    raise ShopBroken(f"observe.orders gave the amount {amount}. It must be in minor units: try round(amount * 100).")
