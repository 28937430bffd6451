"""Tests the tester: small bugs planted in the corrected demo shops."""

from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from support import FIXTURES, demo_with, header, only, tillproof
from tillproof.commands import replay, scan
from tillproof.core import story
from tillproof.core.invariants import INVARIANTS
from tillproof.scanning.options import Options
from tillproof.scenarios.catalogue import SCENARIOS
from tillproof.storage import archive
from tillproof.targets import load

MUTANTS = sorted(FIXTURES.glob("demo-*/mutants/*.diff"))
# The quickest to catch that still cover every scenario, invariant and demo shop.
USUAL = {
    "demo-node/cart-grows-after-approval",
    "demo-node/declined-as-paid",
    "demo-node/capture-found-by-custom-id",
    "demo-node/invoice-id-per-buyer",
    "demo-node/late-event-undoes-paid",
    "demo-node/lost-dispute-misread",
    "demo-node/offer-ends-before-the-return",
    "demo-node/needs-the-buyer-back",
    "demo-node/new-payment-while-unclear",
    "demo-node/session-needed-after-capture",
    "demo-node/stale-decline-saved",
    "demo-node/unapproved-as-paid",
    "demo-php/any-error-is-a-decline",
    "demo-php/check-then-insert",
    "demo-python/fulfils-in-a-thread",
    "demo-python/one-order-in-a-global",
    "demo-python/timeout-marks-failed",
    "demo-stripe/any-session-pays-the-order",
    "demo-stripe/cancel-trusts-its-own-row",
    "demo-stripe/expiry-fails-the-carts-order",
    "demo-stripe/intent-is-not-kept",
    "demo-stripe/old-total-books-a-failed-refund",
    "demo-stripe/seats-checked-only-at-begin",
    "demo-stripe/completed-means-paid",
    "demo-stripe/dedupes-by-event-id",
    "demo-stripe/refund-total-as-a-delta",
    "demo-stripe/unsigned-is-let-through",
    "demo-subscriptions/access-is-never-withdrawn",
    "demo-subscriptions/cancels-only-its-own-row",
    "demo-subscriptions/credits-only-the-first-month",
    "demo-subscriptions/new-plan-beside-the-old",
    "demo-subscriptions/two-clicks-two-trials",
}


# Their bug also shows under a crash, which is tried sooner, so the whole scenario is searched.
NOT_FOUND_FIRST = {"cancel-during-capture", "refund-without-request-id"}


def named(mutant):
    return f"{mutant.parents[1].name}/{mutant.stem}"


def caught(mutant, folder):
    expected = header(mutant, "Finding")
    shop = demo_with(folder, mutant, demo=mutant.parents[1])
    scenario = only(expected.partition("/")[0])
    first = [] if mutant.stem in NOT_FOUND_FIRST else ["--first"]
    ran = tillproof("scan", shop, "--seeds", "1", *scenario, *first, "--json", "--out", folder / "out")
    assert ran.code == 1, ran.stdout + ran.stderr
    found = [finding for finding in ran.json["findings"] if fnmatchcase(finding["id"], expected)]
    assert found, ran.ids
    return found[0]


def test_the_usual_mutants_cover_every_scenario_invariant_language_and_provider():
    assert {named(mutant) for mutant in MUTANTS} >= USUAL
    usual = [mutant for mutant in MUTANTS if named(mutant) in USUAL]
    assert {mutant.parent for mutant in usual} == set(FIXTURES.glob("demo-*/mutants"))
    findings = [header(mutant, "Finding").partition("+")[0].split("/") for mutant in usual]
    assert {scenario for scenario, _ in findings} == set(SCENARIOS)
    assert {invariant for _, invariant in findings} == set(INVARIANTS) - {"I10"}  # a hang is slow; see test_verdicts


@pytest.mark.parametrize(
    "mutant", [pytest.param(one, marks=() if named(one) in USUAL else pytest.mark.full) for one in MUTANTS], ids=named
)
def test_a_mutant_is_caught_for_the_right_reason(mutant, tmp_path):
    """Shrinking is slow, so it is left to the next test, which goes through the command."""
    expected, shop = header(mutant, "Finding"), demo_with(tmp_path, mutant, demo=mutant.parents[1])
    with (shop / "tillproof.toml").open("a") as target:
        target.write("[limits]\nwatchdog_seconds = 10\n" if expected.endswith("I10") else "")
    first = mutant.stem not in NOT_FOUND_FIRST
    options = Options(seeds=1, scenarios=(expected.partition("/")[0],), stops_at_first=first, shrinks=False)
    findings = scan.scan(load.load(str(shop)), options).findings
    found = [finding for finding in findings if fnmatchcase(finding.id, expected)]
    assert found, [finding.id for finding in findings]
    files = [tmp_path / "shop" / location.file for location in story.locations(found[0])]
    assert files
    assert all(file.is_file() for file in files)


@pytest.mark.parametrize(
    ("mutant", "times"),
    [
        pytest.param(FIXTURES / "demo-stripe" / "mutants" / "dedupes-by-event-id.diff", 3, id="one, three times"),
        *(pytest.param(one, 20, marks=pytest.mark.full, id=named(one)) for one in MUTANTS),
    ],
)
def test_a_mutants_finding_is_shrunk_and_replays_every_time(mutant, times, tmp_path):
    found = caught(mutant, tmp_path)
    assert {(tmp_path / "shop" / location["file"]).is_file() for location in found["locations"]} == {True}
    finding = archive.read_finding(Path(found["replay"]))
    with replay.opened(load.load(str(tmp_path))) as runner:
        replays = [replay.replay(runner, finding.run, finding.invariant) for _ in range(times)]
    assert [(again.outcome, again.divergence) for again in replays] == [("FAIL", None)] * times
