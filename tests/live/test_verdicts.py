"""What a scan says of shops that are right, wrong, or beyond its knowledge."""

import json

from support import QUICK, only, saved_runs, tillproof

FIRST_SCENARIOS = ("happy-path", "race", "lost-reply", "duplicate-webhook", "forged-webhook")


def test_a_correct_shop_passes_though_it_answers_forgeries_with_200(lab):
    ran = lab.scan(*FIRST_SCENARIOS)
    assert (ran.code, ran.json["verdict"], ran.json["findings"], ran.json["unknown"]) == (0, "PASS", [], [])
    assert ran.json["runs"] == len(list((lab.out / "runs").iterdir()))
    assert json.loads((lab.out / "result.json").read_text()) == ran.json
    assert any(json.loads(line)["event"] == "run" for line in (lab.out / "log.jsonl").read_text().splitlines())


def test_a_shop_that_believes_any_webhook_fails(lab):
    lab.env(TRUSTING="1")
    ran = lab.scan("forged-webhook")
    assert ran.code == 1
    assert "forged-webhook/I9" in ran.ids


def test_an_effect_counts_though_its_row_is_deleted(lab):
    lab.env(EXPERIMENT="grantAndDelete")
    assert lab.scan().ids == {"happy-path/I1", "happy-path/I2"}


def test_an_endpoint_that_the_simulator_lacks_is_named(lab):
    lab.env(EXPERIMENT="lackingEndpoint")
    ran = lab.scan()
    assert (ran.code, ran.json["verdict"]) == (3, "UNKNOWN")
    assert "POST /v1/billing/subscriptions" in ran.json["unknown"][0]["why"]


def test_another_host_is_refused_and_reported(lab):
    lab.env(EXPERIMENT="outsideHost")
    ran = lab.scan()
    assert ran.code == 0
    assert "rates.invalid" in ran.json["notes"][0]


def test_what_a_cold_start_does_not_show_again_is_unknown(lab):
    lab.env(EXPERIMENT="warmOnly")
    ran = lab.scan()
    assert (ran.code, ran.json["findings"]) == (3, [])
    assert "cold start" in ran.json["unknown"][0]["why"]


def test_a_request_that_never_ends_fails(lab):
    lab.env(EXPERIMENT="hang")
    lab.edit("[answers]", "[limits]\nwatchdog_seconds = 4\n[answers]")
    assert lab.scan("unpaid-return").ids == {"unpaid-return/I10"}


def test_a_search_cut_short_is_unknown(lab):
    ran = tillproof("scan", lab.folder, *QUICK, "--json", "--budget", "0.001s")
    assert (ran.code, ran.json["verdict"], ran.json["bound"]["finished"]) == (3, "UNKNOWN", False)


def test_scenarios_that_do_not_apply_are_not_passed(lab):
    lab.edit('[webhook]\npath = "/hook"', "")
    ran = tillproof("scan", lab.folder, *QUICK, "--json", *only("forged-webhook"))
    assert (ran.code, ran.json["runs"]) == (3, 0)
    assert ran.json["not_applicable"] == [{"scenario": "forged-webhook", "why": "the target has no webhook"}]


def test_a_shop_that_leaves_the_capture_to_its_webhook_still_meets_the_faults(lab):
    lab.env(ONLY_THE_WEBHOOK_CAPTURES="1")
    lab.edit("[answers]\npaid = { status = 200 }\nnot_paid = { status = 402 }\n", "")
    ran = lab.scan("lost-reply", "outage", "duplicate-webhook")
    assert (ran.json["verdict"], ran.json["unknown"]) == ("PASS", [])
    assert all(run.history.faults for run in saved_runs(lab.out) if run.case.call_outcomes)
