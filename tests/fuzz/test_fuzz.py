import os
import platform
import subprocess
import sys

import pytest

from fuzz.harnesses import HARNESSES
from fuzz.inputs import FINDINGS, SEEDS
from support import ROOT

RUNS = 5000
USUAL = "mail"


@pytest.mark.parametrize("name", HARNESSES)
def test_a_parser_holds_on_its_seeds_and_their_beginnings(name):
    for seed in SEEDS[name]:
        for end in {*range(0, len(seed), 5), len(seed)}:
            HARNESSES[name](seed[:end])


@pytest.mark.parametrize(("name", "data"), FINDINGS.values(), ids=FINDINGS)
def test_what_fuzzing_found_stays_mended(name, data):
    HARNESSES[name](data)


@pytest.mark.skipif(platform.machine() != "x86_64" or sys.version_info >= (3, 14), reason="atheris has no wheel here")
@pytest.mark.parametrize(
    "name", [pytest.param(one, marks=() if one == USUAL else pytest.mark.full) for one in HARNESSES]
)
def test_atheris_finds_nothing(name, tmp_path):
    command = [sys.executable, "-m", "fuzz.run", name, tmp_path, "-seed=1", f"-runs={RUNS}"]
    path = os.pathsep.join([str(ROOT / "tests"), str(ROOT / "engine")])
    env = {**os.environ, "PYTHONPATH": path, "PYTHONHASHSEED": "0"}
    ran = subprocess.run(command, env=env, capture_output=True, text=True, errors="replace", check=False)
    assert ran.returncode == 0, ran.stdout + ran.stderr[-3000:]
    assert f"Done {RUNS} runs" in ran.stderr
