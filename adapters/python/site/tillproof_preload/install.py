"""Puts every hook in place."""

from tillproof_preload import (
    calls,
    clock,
    fork_server,
    frameworks,
    lines,
    loops,
    mysql,
    offspring,
    postgres,
    redis,
    serving,
    waits,
)


def everything() -> None:
    lines.install()
    for part in (clock, waits, loops, serving, frameworks, calls, postgres, mysql, redis, offspring, fork_server):
        part.install()
