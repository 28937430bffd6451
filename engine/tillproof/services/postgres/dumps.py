"""Saves the shop's database to a file, and loads it again. Both run as the shop's role, in a sandbox."""

from pathlib import Path

from tillproof.errors import ShopBroken
from tillproof.sandbox.interface import Mount, Runtime, Sandbox, Spec
from tillproof.sandbox.output import run
from tillproof.services.postgres.server import PORT, SHOP, Postgres

_LOGIN = ("--host=/pg", f"--username={SHOP}", f"--dbname={SHOP}", "--no-comments")


def save(sandbox: Sandbox, postgres: Postgres, folder: Path) -> None:
    sandbox.hand_over(folder)
    _run(sandbox, postgres, Mount(folder, "/dump", writable=True), "pg_dump", "--format=custom", "--file=/dump/file")


def load(sandbox: Sandbox, postgres: Postgres, folder: Path) -> None:
    _run(sandbox, postgres, Mount(folder, "/dump"), "pg_restore", "--single-transaction", "/dump/file")


def _run(sandbox: Sandbox, postgres: Postgres, dump: Mount, program: str, *arguments: str) -> None:
    door = Mount(Path(postgres.socket), f"/pg/.s.PGSQL.{PORT}")
    finished = run(sandbox, Spec((program, *_LOGIN, *arguments), runtime=Runtime.POSTGRES, mounts=(door, dump)))
    if finished.code:
        remedy = "Move its commands to shop.setup, which is not cached."
        raise ShopBroken(f"What shop.migrate made cannot be kept: {program} {finished.how}. {remedy}", finished.log)
