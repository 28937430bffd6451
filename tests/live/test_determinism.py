from contextlib import ExitStack

import pytest

from support import QUICK, both_cores_busy, only, saved_runs, tillproof


def scan(out, narrowing):
    assert tillproof("scan", "demo-node", *QUICK, *narrowing, "--out", out).code == 1
    return [(run.key, run.history.steps, run.verdicts) for run in saved_runs(out)]


@pytest.mark.parametrize(("scans", "narrowing"), [(2, only("outage")), pytest.param(20, [], marks=pytest.mark.full)])
def test_one_seed_gives_the_same_steps_and_verdicts_idle_or_busy(scans, narrowing, tmp_path):
    first = scan(tmp_path / "0", narrowing)
    assert len(first) >= 4
    with ExitStack() as stack:
        for number in range(1, scans):
            if number == scans // 2:
                stack.enter_context(both_cores_busy())
            assert scan(tmp_path / str(number), narrowing) == first
