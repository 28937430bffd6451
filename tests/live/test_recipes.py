"""Real shops, installed from their registries. evershop has a file of its own, and test_stripe.py has more."""

from pathlib import Path

import pytest

from support import FIXTURES, QUICK, only, prepared, tillproof
from tillproof.storage import archive


def prove(name, scenario, *flags):
    patch = FIXTURES / name / "patches" / "fix.diff"
    return tillproof("prove", name, "--patch", patch, *only(scenario), "--fixes", f"{scenario}/*", *flags, "--json")


@pytest.mark.parametrize(
    ("name", "scenario", "found"),
    [
        ("salesman", "lost-reply", {"lost-reply/I3"}),
        pytest.param("gringotts", "happy-path", set(), marks=pytest.mark.full),
        pytest.param("payload", "abandoned-return", {"abandoned-return/I3"}, marks=pytest.mark.full),
        pytest.param("better-auth", "unsubscribe", {"unsubscribe/I4"}, marks=pytest.mark.full),
        pytest.param("pretix-celery", "lost-reply", set(), marks=pytest.mark.full),
        pytest.param("medusa", "abandoned-return", set(), marks=pytest.mark.full),
        pytest.param("ghost", "happy-path", set(), marks=pytest.mark.full),
    ],
    ids=["salesman", "gringotts", "payload", "better-auth", "pretix-celery", "medusa", "ghost"],
)
def test_a_recipe_installs_and_gives_its_known_verdict_in_one_scenario(name, scenario, found):
    ran = tillproof("scan", name, *QUICK, *only(scenario), "--first", "--json")
    assert (ran.code, ran.json.get("unknown")) == (1 if found else 0, []), ran.stdout + ran.stderr
    assert ran.ids >= found


def test_a_package_from_npm_counts_as_the_shops_own_source(lab):
    lab.edit('[shop]\ninstall = ["npm ci --ignore-scripts"]', '[source]\nnpm = ["pg@8.23.1"]\n\n[shop]')
    assert "lib/client.js" in {line.file for step in lab.steps("none") for line in step.stack}


@pytest.mark.full
def test_salesman_has_the_known_faults():
    scan = tillproof("scan", "salesman", "--json").json
    findings = {finding["id"]: finding for finding in scan["findings"]}
    for name in ("lost-reply/I3", "cart-changed/I5", "pending-capture/I4", "declined-capture/I4"):
        assert any(location["file"] == "salesman_paypal/payment.py" for location in findings[name]["locations"])
    assert (scan["unknown"], scan["bound"]["finished"]) == ([], True)


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "worst"),
    [
        ("salesman", "cart-changed/I5"),
        ("better-auth", "unsubscribe/I4"),
        ("evershop-stripe", "duplicate-webhook/I2"),
        ("payload", "last-item/I11"),
        ("evershop", "cancel-race/I5"),
        ("pretix", "pay-again/I5+crash"),
    ],
)
def test_the_worst_cause_has_a_proven_patch_and_a_ready_test(name, worst):
    claim = ("--patch", FIXTURES / name / "patches" / "fix.diff", "--fixes", worst)
    proof = tillproof("prove", name, *claim, "--seeds", "1", "--tests", "--json").json
    assert (proof["status"], {test["status"] for test in proof["tests"]}) == ("PROVEN", {"ready"})


@pytest.mark.full
def test_pretix_is_right_until_a_fault_is_added():
    ran = tillproof("scan", "pretix", *QUICK, "--json")
    assert (ran.json["verdict"], ran.json["unknown"]) == ("PASS", [])


@pytest.mark.full
def test_a_crash_after_pretixs_capture_is_found_and_fixed_and_its_cron_job_does_not_mend_it(tmp_path):
    proof = prove("pretix", "abandoned-return", "--out", tmp_path).json
    assert (proof["status"], "abandoned-return/I6+crash" in proof["fixed"]) == ("PROVEN", True)

    found = archive.read_finding(Path(tmp_path, "original", "findings", "abandoned-return-I6+crash.json")).run
    with prepared("pretix") as started, started(jobs=("python -m pretix runperiodic",)) as runner:
        assert "I6" in runner.play(found.case, found.seed, found.schedule).run.failures
        assert "www.ecb.europa.eu" in runner.services.names.refused
