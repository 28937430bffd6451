"""What a write to one table can do to others, through foreign keys, triggers and the like. The catalog tells."""

from collections import defaultdict

from tillproof.services.postgres import statements
from tillproof.services.postgres.server import Connection

_OWN = "in (select oid from tillproof.shop_schemas)"
_FOREIGN_KEYS = """
    select child.relname, parent.relname from pg_constraint
    join pg_class child on child.oid = conrelid join pg_class parent on parent.oid = confrelid
"""
_FUNCTIONS = f"""
    select proname, case when lanname in ('sql', 'plpgsql') and prosqlbody is null then prosrc end
    from pg_proc join pg_language on pg_language.oid = prolang where pronamespace {_OWN}
"""
_SET_OFF = f"""
    select relname, text from pg_class join (
        select tgrelid, quote_ident(proname) from pg_trigger join pg_proc on pg_proc.oid = tgfoid
        where not tgisinternal and pronamespace <> 'tillproof'::regnamespace
        union all select adrelid, pg_get_expr(adbin, adrelid) from pg_attrdef
        union all select conrelid, pg_get_constraintdef(oid) from pg_constraint where contype = 'c'
    ) as code (relation, text) on relation = pg_class.oid where relnamespace {_OWN}
"""
_HIDDEN = f"""
    select relname from pg_class where (relhasrules or relrowsecurity or relispartition) and relnamespace {_OWN}
"""
_UNIQUE = f"""
    select relname, attname, indnatts = 1 and indexprs is null
           and atttypid = any('{{int2,int4,int8,uuid,text,varchar}}'::regtype[]) and attcollation in (0, 100)
    from pg_index join pg_class on pg_class.oid = indrelid
    join pg_attribute on attrelid = indrelid and attnum > 0
                     and (attnum = any(indkey) or indexprs is not null or indpred is not null)
    where (indisunique or indisexclusion) and relnamespace {_OWN}
"""


class Reach:
    def __init__(self, admin: Connection, tables: frozenset[str], opaque: frozenset[str]) -> None:
        self.parents: dict[str, set[str]] = defaultdict(set)
        self.children: dict[str, set[str]] = defaultdict(set)
        for child, parent in admin.execute(_FOREIGN_KEYS):
            self.parents[child].add(parent)
            self.children[parent].add(child)

        self.unique: dict[str, set[str]] = defaultdict(set)
        """The columns by which two writes to different rows could still collide."""
        self.keys: dict[str, set[str]] = defaultdict(set)
        """Those of them whose values name rows, and are equal only if they read alike."""
        for table, column, is_key in admin.execute(_UNIQUE):
            self.unique[table].add(column)
            if is_key:
                self.keys[table].add(column)

        self._code: dict[str, list[str | None]] = defaultdict(list)
        """What runs when a table is written, or a function called. None if it cannot be read."""
        for name, text in (*admin.execute(_FUNCTIONS), *admin.execute(_SET_OFF)):
            self._code[name].append(text)
        functions = {name for name, _ in admin.execute(_FUNCTIONS)}
        self.hidden = frozenset(name for (name,) in admin.execute(_HIDDEN)) | (opaque - functions)
        """Tables and views behind which others may be read or written."""
        self._tables, self._names = tables, tables | functions
        self._known: dict[tuple[str, bool], frozenset[str] | None] = {}

    def of_write(self, table: str, *, deletes: bool) -> frozenset[str] | None:
        """The other tables that it may read or change. None if that could be any."""
        if (table, deletes) not in self._known:
            self._known[table, deletes] = self._follow(table, deletes)
        return self._known[table, deletes]

    def _follow(self, table: str, deletes: bool) -> frozenset[str] | None:
        reached: set[str] = set()
        waiting = [table]
        while waiting:
            name = waiting.pop()
            named = set(self.children[name]) if deletes else set()
            for text in self._code[name]:
                if text is None or "execute" in statements.names(text):
                    return None
                named.update(statements.tables(text, self._names))
            waiting += named - reached
            reached |= named
        return None if reached & self.hidden else self._tables & reached
