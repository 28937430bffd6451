"""Ratios of times. The two sides of each take turns, so that a machine whose speed drifts slows both alike."""

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from statistics import median

import structlog

from tillproof.commands import scan
from tillproof.commands.bench import plain, subjects
from tillproof.commands.bench.measurement import Measurement
from tillproof.core.schedules import Schedule
from tillproof.core.verdicts import Outcome
from tillproof.errors import Undecided
from tillproof.execution import build, environment
from tillproof.execution.environment import Environment
from tillproof.execution.runner import ShopRunner
from tillproof.scanning.options import Options
from tillproof.scenarios.catalogue import PURCHASE
from tillproof.services.postgres.database import server_of
from tillproof.services.postgres.server import SHOP
from tillproof.targets import load
from tillproof.targets.load import DEMO

log = structlog.get_logger()

_WARM_UP, _ROUNDS = 10, 40
_IN_TURN = Schedule(order=())
"""As nearly every run of a search is played."""
_FEW_ROWS = 500
_ROWS = """
    insert into books select 'book-' || n, 'A title', 1000, 9 from generate_series(1, {0}) n;
    insert into carts (email, sku, paypal_order_id) select 'old@example.com', sku, sku from books where stock = 9;
    insert into orders (cart_id, paypal_order_id, capture_id, cents, status, fulfilled_at)
        select id, paypal_order_id, paypal_order_id, 1000, 'PAID', now() from carts;
    insert into licences (order_id) select id from orders;
    analyze
"""
_SHARED_OUT = Options(seeds=1, scenarios=("race", "lost-reply", "duplicate-webhook", "abandoned-return"))


def overhead(name: str, sandbox: str) -> Measurement:
    with ExitStack() as stack:
        (shop, code), (twin, same) = (_opened(stack, name, sandbox) for _ in range(2))
        runner = stack.enter_context(shop.runner(code.tree))
        bare = stack.enter_context(plain.started(twin, same.tree))
        sides = {"searched": partial(_buy, runner, _IN_TURN), "fixed": partial(_buy, runner, None)}
        times = _medians(f"A purchase on {name}", {**sides, "plain": bare.purchase})
        details = {"milliseconds": times, "requests": bare.requests, "plain_purchases_spoilt": bare.spoilt}
        return Measurement(times["searched"] / times["plain"], details)


def rows(sandbox: str) -> Measurement:
    with ExitStack() as stack:
        sides: dict[str, Callable[[int], None]] = {}
        for count in (_FEW_ROWS, 10 * _FEW_ROWS):
            shop, code = _opened(stack, DEMO, sandbox)
            server_of(shop.database).restore_starting_state()
            with server_of(shop.database).connect(SHOP) as connection:
                connection.execute(_ROWS.format(count))
            server_of(shop.database).keep_as_starting_state()
            sides[str(count)] = partial(_buy, stack.enter_context(shop.runner(code.tree)), _IN_TURN)
        times = _medians("A purchase with more rows", sides)
    few, many = times.values()
    return Measurement(many / few, {"milliseconds_by_rows_a_table": times})


def speedup(sandbox: str) -> Measurement:
    """Whole searches, from the start of Postgres on."""
    seconds, runs = {}, set()
    for jobs in (1, 2):
        log.info("phase", name=f"the corrected {DEMO} with --jobs {jobs}")
        began = time.monotonic()
        with environment.opened(load.bundled(DEMO), sandbox) as shop:
            found = scan.search(shop, subjects.corrected(shop, DEMO), replace(_SHARED_OUT, sandbox=sandbox, jobs=jobs))
        seconds[str(jobs)] = round(time.monotonic() - began, 1)
        runs.add(len(found.runs))
        if found.outcome is not Outcome.PASS or len(runs) > 1:
            raise Undecided(f"With --jobs {jobs}, the corrected {DEMO} gave {found.outcome} in {len(found.runs)} runs.")
    return Measurement(seconds["1"] / seconds["2"], {"seconds_by_jobs": seconds, "runs": runs.pop()})


def _opened(stack: ExitStack, name: str, sandbox: str) -> tuple[Environment, build.Copy]:
    shop = stack.enter_context(environment.opened(load.bundled(name), sandbox))
    return shop, build.ready(shop, subjects.corrected(shop, name) if name == DEMO else build.copy(shop))


def _buy(runner: ShopRunner, schedule: Schedule | None, seed: int) -> None:
    if (outcome := runner.play(PURCHASE, seed, schedule).run.outcome) is not Outcome.PASS:
        raise Undecided(f"A fault-free purchase gave {outcome}, so its time says nothing.")


def _medians(doing: str, sides: Mapping[str, Callable[[int], None]]) -> dict[str, float]:
    """In milliseconds. Each side is given a seed."""
    times: dict[str, list[float]] = {name: [] for name in sides}
    for seed in range(_WARM_UP + _ROUNDS):
        log.info("progress", doing=doing, stage=doing, done=seed, total=_WARM_UP + _ROUNDS)
        for name, side in sides.items():
            began = time.perf_counter()
            side(seed)
            times[name].append(time.perf_counter() - began)
    return {name: round(1000 * median(taken[_WARM_UP:]), 1) for name, taken in times.items()}
