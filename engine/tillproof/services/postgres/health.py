"""Tells a failure of Postgres or of the disk from the shop's own, so that it is never held against the shop."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import psycopg

from tillproof.errors import ShopBroken, Undecided
from tillproof.machine import paths
from tillproof.sandbox import disk
from tillproof.sandbox.guard import Guard
from tillproof.sandbox.interface import Lost
from tillproof.services.postgres.server import ADMIN, SHOP, Connection, Postgres


class Health:
    def __init__(self, postgres: Postgres, witness: Connection, guard: Guard) -> None:
        """`witness` is a connection that lasts until any process of Postgres dies, even if Postgres recovers."""
        self._postgres, self._witness, self._guard = postgres, witness, guard
        self.server = "Postgres {}.{}".format(*divmod(witness.info.server_version, 10_000))

    def require(self) -> None:
        paths.require_room(self._postgres.folder.parent, paths.SCRATCH_REMEDY)
        if self._guard.overrun:
            raise Lost(f"The shop was stopped: {self._guard.overrun}.")
        try:
            self._witness.execute("select")
        except psycopg.OperationalError:
            raise Lost.of("The private Postgres") from None

    @contextmanager
    def required(self) -> Iterator[None]:
        """What happened inside counts only if all is still well afterwards."""
        with self.excusing():
            yield
        self.require()

    @contextmanager
    def excusing(self) -> Iterator[None]:
        """An error gives way to its real cause."""
        try:
            yield
        except (ShopBroken, Undecided):
            self.require()
            raise
        except psycopg.OperationalError as error:
            self.require()
            raise Lost(f"The private Postgres failed: {str(error).splitlines()[0]}") from None


@contextmanager
def watched(postgres: Postgres, disk_mb: int) -> Iterator[Health]:
    def shut_out() -> None:
        with suppress(psycopg.Error, Undecided):
            witness.execute(f"alter role {SHOP} nologin")
            postgres.disconnect_shop()

    try:
        witness = postgres.connect(database=ADMIN)
    except psycopg.OperationalError:
        raise Lost.of("The private Postgres") from None
    with closing(witness):
        # Tables and temporary files. The write-ahead log has a cap of its own.
        guard = Guard([disk.Cap("its database", [postgres.folder / "data" / "base"], disk_mb)], shut_out)
        try:
            yield Health(postgres, witness, guard)
        finally:
            guard.stop()
