"""Saves the shop's database to a file, and loads it again. Both run as the shop's role, in a sandbox."""

from pathlib import Path

from tillproof.sandbox.interface import Mount, Runtime, Sandbox, Spec
from tillproof.sandbox.output import run
from tillproof.services.postgres.server import ADMIN, PORT, SHOP, Postgres

_LOGIN = ("--host=/pg", f"--username={SHOP}", f"--dbname={SHOP}")
_FILE = "/dump/database"
# A dump leaves out what ALTER ROLE and ALTER DATABASE have set, and loading it refreshes materialized views.
_WOULD_DIFFER = """
    select from pg_db_role_setting
    where setdatabase in (0, (select oid from pg_database where datname = current_database()))
    union all select from pg_matviews
"""


def save(sandbox: Sandbox, postgres: Postgres, folder: Path) -> bool:
    """False if no dump would give this database again. Otherwise it is replaced by what the dump gives."""
    postgres.disconnect_shop()
    with postgres.connect() as connection:
        if connection.execute(_WOULD_DIFFER).fetchall():
            return False
    if not _run(sandbox, postgres, folder, "pg_dump", "--format=custom", "--compress=0", f"--file={_FILE}"):
        return False
    with postgres.connect(database=ADMIN) as connection:
        connection.execute(f"alter database {SHOP} rename to dumped")
        is_loaded = load(sandbox, postgres, folder)
        connection.execute(f"drop database {'dumped' if is_loaded else SHOP} with (force)")
        if not is_loaded:
            connection.execute(f"alter database dumped rename to {SHOP}")
    return is_loaded


def load(sandbox: Sandbox, postgres: Postgres, folder: Path) -> bool:
    """In place of the shop's database. If it fails, that is left empty."""
    postgres.empty()
    return _run(sandbox, postgres, folder, "pg_restore", "--single-transaction", _FILE)


def _run(sandbox: Sandbox, postgres: Postgres, folder: Path, program: str, *arguments: str) -> bool:
    mounts = Mount(Path(postgres.socket), f"/pg/.s.PGSQL.{PORT}"), Mount(folder, "/dump", writable=True)
    return run(sandbox, Spec((program, *_LOGIN, *arguments), runtime=Runtime.POSTGRES, mounts=mounts)).code == 0
