"""`ctx`, as a Python solution sees it. Its calls are awaited in an `async def`, and block in a plain one."""

import inspect
import json
import os
import socket
import threading
from collections.abc import Callable
from typing import Any

from tillproof_preload import source


class WorldError(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Line:
    def __init__(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.lock = threading.RLock()
        self._connection, self._reader = connection, connection.makefile("rb")

    def send(self, message: object) -> None:
        self._connection.sendall(json.dumps(message).encode() + b"\n")

    def hear(self) -> Any:
        """A closed connection is a kill, which no `finally` may outlive."""
        try:
            return json.loads(self._reader.readline())
        except (OSError, ValueError):
            os._exit(0)


class Tx:
    def __init__(self, store: dict[str, str | None]) -> None:
        self.reads: list[str] = []
        self.writes: dict[str, str | None] = {}
        self._store = store

    def get(self, key: str) -> Any:
        self.reads.append(key)
        return json.loads((self._store | self.writes).get(key) or "null")

    def set(self, key: str, value: object) -> None:
        self.writes[key] = None if value is None else json.dumps(value)

    def delete(self, key: str) -> None:
        self.set(key, None)


class _Service:
    def __init__(self, line: Line, is_async: bool) -> None:
        self._line, self._is_async = line, is_async

    def _ask(self, call: str, given: dict[str, object], then: Callable[[Any], object] = lambda value: value) -> Any:
        stack = source.own_stack()

        def now() -> object:
            with self._line.lock:
                self._line.send({"call": call, "given": given, "stack": stack, "id": 0})
                reply = self._line.hear()
                if "code" in reply:
                    raise WorldError(reply["code"], reply["message"])
                return then(reply["value"])

        async def later() -> object:
            return now()

        return later() if self._is_async else now()


class Db(_Service):
    def get(self, key: str) -> Any:
        return self._atomically("get", lambda tx: tx.get(key))

    def set(self, key: str, value: object) -> Any:
        return self._atomically("set", lambda tx: tx.set(key, value))

    def delete(self, key: str) -> Any:
        return self._atomically("delete", lambda tx: tx.delete(key))

    def insert_if_absent(self, key: str, value: object) -> Any:
        def insert(tx: Tx) -> bool:
            if is_absent := tx.get(key) is None:
                tx.set(key, value)
            return is_absent

        return self._atomically("insertIfAbsent", insert)

    def update(self, key: str, change: Callable[[Any], object]) -> Any:
        def update(tx: Tx) -> object:
            tx.set(key, value := change(tx.get(key)))
            return value

        return self._atomically("update", update)

    def transaction(self, work: Callable[[Tx], object]) -> Any:
        return self._atomically("transaction", work)

    def _atomically(self, name: str, work: Callable[[Tx], object]) -> Any:
        def commit(store: dict[str, str | None]) -> object:
            tx, writes = Tx(store), []
            try:
                if inspect.isawaitable(result := work(tx)):
                    raise TypeError("the store's callbacks must be synchronous")
                writes = [*tx.writes.items()]
                return result
            finally:
                self._line.send({"reads": tx.reads, "writes": writes})

        return self._ask(f"db.{name}", {}, commit)


class PayCo(_Service):
    def create_charge(
        self, amount: int, currency: str, customer_id: str, metadata: object = None, idempotency_key: str | None = None
    ) -> Any:
        given = {"amount": amount, "currency": currency, "customerId": customer_id, "metadata": metadata}
        return self._ask("payco.createCharge", given | {"idempotencyKey": idempotency_key})

    def get_charge(self, id: str) -> Any:
        return self._ask("payco.getCharge", {"id": id})

    def list_charges(self, customer_id: str | None = None) -> Any:
        return self._ask("payco.listCharges", {"customerId": customer_id})

    def create_payout(self, amount: int, currency: str, destination: str, idempotency_key: str | None = None) -> Any:
        given = {"amount": amount, "currency": currency, "destination": destination, "idempotencyKey": idempotency_key}
        return self._ask("payco.createPayout", dict(given))


class Shipping(_Service):
    def ship(self, order_id: str, idempotency_key: str | None = None) -> Any:
        return self._ask("shipping.ship", {"orderId": order_id, "idempotencyKey": idempotency_key})


class Ctx:
    def __init__(self, line: Line, is_async: bool) -> None:
        self.db, self.payco, self.shipping = Db(line, is_async), PayCo(line, is_async), Shipping(line, is_async)
