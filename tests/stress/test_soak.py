"""20,000 runs on the correct shops, and a short soak of one."""

import os
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

from engines import descendants
from support import FIXTURES, SMALL, demo_with, prepared
from tillproof.commands.bench import subjects
from tillproof.scanning.options import DEPTHS, Options
from tillproof.scanning.sweeping import Sweeper, steadily

RUNS = {
    "demo-node": 3500,
    "demo-stripe": 3500,
    "demo-python": 1500,
    "demo-php": 1500,
    "outbox": 5000,
    "serializable": 5000,
}


class Enough(Exception):
    pass


def holdings():
    return len(list(Path("/proc/self/fd").iterdir())), len(descendants(os.getpid()))


@pytest.mark.parametrize(
    ("name", "length"), [("outbox", 36), *(pytest.param(*soak, marks=pytest.mark.full) for soak in RUNS.items())]
)
def test_a_correct_shop_only_passes_and_nothing_leaks(name, length, tmp_path):
    given = demo_with(tmp_path, demo=FIXTURES / name) if name.startswith("demo") else SMALL / f"{name}.toml"
    outcomes, held = Counter(), []

    def soak(runs):
        with prepared(given) as started, started() as runner, suppress(Enough):

            def play(requests, must_depart):
                if outcomes.total() >= runs:
                    raise Enough
                played = steadily(runner, requests[0], must_depart)
                held.append(holdings())
                outcomes.update([played.run.outcome])
                assert not (must_depart and played.trace.unreached), requests[0]
                assert played.run.outcome == "PASS", (requests[0], played.run.verdicts, played.log)
                return played

            sweeper = Sweeper(runner, subjects.cases_in(runner), Options("deep", budget=float("inf")), play)
            pytest.fail(sweeper.sweep(DEPTHS["deep"], samples=True))

    soak(1)  # libraries open some things once, and keep them
    before = holdings()
    soak(length)
    assert outcomes == {"PASS": length}
    assert holdings() == before
    # A crowd, or a shop that has just crashed, rightly holds more or fewer. A leak would raise the least.
    window = min(200, length // 6)
    early, late = (tuple(map(min, zip(*part, strict=True))) for part in (held[:window], held[-window:]))
    print(name, "descriptors and processes:", before, early, late)
    assert early[1] > before[1], "the shop's own processes must be counted"
    assert late[0] <= early[0] + 40
    assert late[1] <= early[1] + 20
