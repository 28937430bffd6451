from contextlib import ExitStack

import pytest

from support import QUICK, both_cores_busy, only, saved_runs, tillproof


def scan(out, arguments):
    assert tillproof("scan", *arguments, *QUICK, "--out", out).code == 1
    return [(run.key, run.history.steps, run.verdicts) for run in saved_runs(out)]


@pytest.mark.parametrize(
    ("scans", "arguments"),
    [
        # Not a race of four: where two statements wait for one row, Postgres picks which goes first.
        pytest.param(2, ["demo-node", *only("outage")], id="one scenario"),
        pytest.param(20, ["demo-node"], marks=pytest.mark.full, id="the demo"),
    ],
)
def test_one_seed_gives_the_same_steps_and_verdicts_idle_or_busy(scans, arguments, tmp_path):
    first = scan(tmp_path / "0", arguments)
    assert len(first) >= 4
    with ExitStack() as stack:
        for number in range(1, scans):
            if number == scans // 2:
                stack.enter_context(both_cores_busy())
            assert scan(tmp_path / str(number), arguments) == first
