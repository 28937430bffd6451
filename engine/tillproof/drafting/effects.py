"""Finds the effects: what is written, mailed or called when money has moved, and not otherwise."""

import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal

from tillproof.drafting import exchanges
from tillproof.drafting.exchanges import Json
from tillproof.drafting.orders import Orders, number, sql_name
from tillproof.drafting.watched import Sales, Watched
from tillproof.services.http.server import Called
from tillproof.services.http.suppliers import Suppliers
from tillproof.services.interface import Table

_BOOKKEEPING = re.compile(
    r"(?i)(^|[\W_])(log|event|audit|histor|timeline|activit|session|job|queue|task|outbox|cache|attempt|webhook|idempot)"
    r"|(log|event|session|job|hook|history)s?\W*$"
)
"""A repeat rightly adds rows to such a table, so to count them would raise false alarms."""
_NO_GOODS = re.compile(r"(?i)version|updated|modified|_at$|time|expir|attempt|retr(y|ies)|sequence|cents|amount|total")
_LINES = re.compile(r"(?i)item|line|detail|product")
_KEY_HEADER = "idempotency-key"


def of(sales: Sales, orders: Orders) -> list[Json]:
    found = [
        *_rows(sales, orders),
        *_columns(sales, orders),
        *_balances(sales, orders),
        *_mails(sales),
        *_calls(sales, orders),
    ]
    return list({effect["name"]: effect for effect in found}.values())


def bookkeeping(sales: Sales, orders: Orders) -> list[str]:
    """Tables that a payment adds to, and that are left out."""
    return [table.name for table in _grown(sales, orders) if _is_bookkeeping(table, sales)]


def _grown(sales: Sales, orders: Orders) -> Iterator[Table]:
    for name, table in sales.paid.tables.items():
        # If the order's own rows come only when the buyer is back before the webhook, that is a bug to be found.
        runs = [sales.paid] if orders.place.main.name in table.refers_to.values() else sales.every_paid
        grows = all(len(run.added(name)) > len(sales.abandoned.added(name)) for run in runs)
        if grows and name not in (orders.place.table.name, orders.place.main.name):
            yield table


def _is_bookkeeping(table: Table, sales: Sales) -> bool:
    events = {name for one in sales.paid.history.deliveries for name in (one.event, one.type)}
    holds_an_event = any(not events.isdisjoint(row.values()) for row in sales.paid.added(table.name))
    is_of_attempts = re.search(r"(?i)payment|transaction", table.name) and sales.declined.added(table.name)
    return holds_an_event or bool(is_of_attempts or _BOOKKEEPING.search(table.name))


def _rows(sales: Sales, orders: Orders) -> Iterator[Json]:
    for table in _grown(sales, orders):
        # Rows that are there before the money cannot be told from those that come with it.
        if not (_is_bookkeeping(table, sales) or sales.abandoned.added(table.name) or _lists(table, sales, orders)):
            ties = (name for name in table.columns if _ties(table, name, sales, orders))
            order = {"order": sql_name(name, table)} if (name := next(ties, None)) else {}
            yield {"name": table.name.replace(table.quote, ""), "table": table.name, **order}


def _lists(table: Table, sales: Sales, orders: Orders) -> bool:
    """Its rows only say what was ordered: an order that is rightly kept as unpaid has them too."""
    return bool(_LINES.search(table.name)) and any(
        run.added(table.name) and orders.is_unpaid_in(run) for run in sales.unpaid
    )


def _ties(table: Table, column: str, sales: Sales, orders: Orders) -> bool:
    """Small numbers are alike by chance, so the column must also say that it means the order."""
    main = orders.place.main
    for run in sales.every_paid:
        own = {row[orders.place.id] for row in orders.place.rows(run)}
        for value in (row[column] for row in run.added(table.name)):
            is_meant = table.refers_to.get(column) == main.name or not value.isdigit() or "order" in column.lower()
            if not (run.names_payment(value) or (value in own and is_meant)):
                return False
    return True


def _columns(sales: Sales, orders: Orders) -> Iterator[Json]:
    for name, table in sales.paid.tables.items():
        if name in (orders.place.table.name, orders.place.main.name) or _BOOKKEEPING.search(name):
            continue
        for column, kind in table.columns.items():
            if kind != "number" or column in table.refers_to or _NO_GOODS.search(column):
                continue
            changes = [_change(run, name, column) for run in sales.every_paid]
            # A shop may reserve its stock before the money moves.
            falls = _change(sales.paid, name, column) < 0
            if falls or all(change not in (0, _change(sales.abandoned, name, column)) for change in changes):
                yield {"name": f"{name}.{column}".replace('"', ""), "table": name, "column": column}


def _balances(sales: Sales, orders: Orders) -> Iterator[Json]:
    """A subscriber's own row may hold credits, to which each paid invoice adds as much."""
    main = orders.place.main
    for column, kind in main.columns.items() if sales.renewed else ():
        first = _change(sales.paid, main.name, column) if kind == "number" and not _NO_GOODS.search(column) else 0
        if first > 0 and sales.renewed and _change(sales.renewed, main.name, column) == 2 * first:
            name = f"{main.name}.{column}".replace('"', "")
            yield {"name": name, "table": main.name, "column": column, "order": sql_name(orders.place.id, main)}


def _change(run: Watched, table: str, column: str) -> Decimal:
    pairs = ((one.before, one.after) for one in run.writes if one.table.name == table and one.before and one.after)
    return Decimal(sum((number(new[column]) or 0) - (number(old[column]) or 0) for old, new in pairs))


def _mails(sales: Sales) -> Iterator[Json]:
    def opening(subject: str) -> str:
        """Its words before the first that may differ from order to order."""
        return re.split(r"[#\w-]*[\d@]", subject)[0].strip(" #:-([")

    before = set(map(opening, sales.abandoned.subjects))
    for subject in dict.fromkeys(map(opening, sales.paid.subjects)):
        if subject not in before and all(any(subject in one for one in run.subjects) for run in sales.every_paid):
            yield {"name": f"mail: {subject}" if subject else "mail", "mail": {"subject": subject}}


def _calls(sales: Sales, orders: Orders) -> Iterator[Json]:
    def outside(run: Watched) -> list[Called]:
        return [call for call in run.calls if call.host == Suppliers.name and call.response.status < 400]

    before = {call.request.host for call in outside(sales.abandoned)}
    for host, method in dict.fromkeys((call.request.host, call.request.method) for call in outside(sales.paid)):
        own = [
            (run, call.request)
            for run in sales.every_paid
            for call in outside(run)
            if (call.request.host, call.request.method) == (host, method)
        ]
        if host in before:
            continue
        paths = {request.path for _, request in own}
        path = min(paths) if len(paths) == 1 else f"{posixpath.commonpath(paths).rstrip('/')}/*"
        http = {"host": host, "path": path} | ({} if method == "POST" else {"method": method})
        effect: Json = {"name": host, "http": http}
        if ties := set.intersection(*(set(_naming_the_order(request.body, run, orders)) for run, request in own)):
            effect["order"] = min(ties, key=lambda tie: (not re.search(r"(?i)order|ref", tie), tie))
        # With a key, the host itself sees to it that a repeat does no harm.
        if all(request.header(_KEY_HEADER) for _, request in own):
            effect["guarantee"] = "exactly-once"
        yield effect


def _naming_the_order(body: bytes, run: Watched, orders: Orders) -> Iterator[str]:
    own = {row[orders.place.id] for row in orders.place.rows(run)}
    with suppress(ValueError, RecursionError):
        for path, _, value in exchanges.leaves(json.loads(body)):
            if str(value) in own or run.names_payment(str(value)):
                yield path
