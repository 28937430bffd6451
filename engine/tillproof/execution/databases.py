"""Starts the database that a target asks for."""

from contextlib import AbstractContextManager
from pathlib import Path

import structlog

from tillproof.hosting.clock import SharedClock
from tillproof.machine import programs
from tillproof.sandbox.bubblewrap.backend import Bubblewrap
from tillproof.sandbox.interface import Sandbox
from tillproof.services.mariadb import database as mariadb
from tillproof.services.postgres import database as postgres
from tillproof.services.sql.database import Database
from tillproof.services.sqlite import database as sqlite
from tillproof.targets.schema import TargetFile

log = structlog.get_logger()

_PHP_FOR = {"mariadb": programs.PHP_MYSQL, "sqlite": programs.PHP_SQLITE}


def opened(spec: TargetFile, sandbox: Sandbox, folder: Path, clock: SharedClock) -> AbstractContextManager[Database]:
    log.info("progress", doing="Starting the database")
    if spec.adapter == "php" and isinstance(sandbox, Bubblewrap) and spec.services.database in _PHP_FOR:
        programs.need(_PHP_FOR[spec.services.database])
    if spec.services.database == "mariadb":
        return mariadb.opened(sandbox, folder, clock.for_database, spec.limits.disk_mb)
    if spec.services.database == "sqlite":
        return sqlite.opened(sandbox, folder)
    return postgres.opened(sandbox, folder, clock.for_database, spec.limits.disk_mb)
