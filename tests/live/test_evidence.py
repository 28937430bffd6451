"""PASS means that the shop was tried: what a scan says when something never worked, or could not be searched."""

import json
import shutil
import subprocess

import pytest
from junitparser import JUnitXml

from support import QUICK, ROOT, only, tillproof

CASES = ROOT.parent / "shared" / "cases"
PRESS = "await experiment(body.payment);"
NO_WEBHOOK = '[webhook]\npath = "/hook"', ""


def whys(ran):
    return " ".join(doubt["why"] for doubt in ran.json["unknown"])


def test_a_check_with_nothing_to_judge_is_named_beside_the_verdict_and_skipped_in_junit(lab):
    ran = tillproof("scan", lab.folder, *QUICK, *only("happy-path"), "--out", lab.out)
    assert ran.stdout.splitlines()[-1].endswith(
        "1 replica as the target asks, finished); not exercised: I5, I8, I9, I11, I12"
    )
    checks = {check["invariant"]: check for check in json.loads((lab.out / "result.json").read_text())["checks"]}
    assert checks["I2"] == {"invariant": "I2", "status": "held", "judged": 1}
    assert (checks["I5"]["status"], "no `amount`" in checks["I5"]["why"]) == ("not-exercised", True)
    cases = [case for suite in JUnitXml.fromfile(str(lab.out / "junit.xml")) for case in suite]
    assert [case.name.split()[0] for case in cases if case.is_skipped] == ["I5", "I8", "I9", "I11", "I12"]


def test_flows_and_answers_that_never_work_are_named_and_are_no_pass(lab):
    flows = {"cancel": "/inner", "change_cart": "/chnage", "refund": "/refnud"}
    lab.edit("[answers]", "".join(f'[[flow.{name}]]\npost = "{path}"\n' for name, path in flows.items()) + "[answers]")
    lab.edit("not_paid = { status = 402 }", "not_paid = { status = 418 }")
    ran = lab.scan()
    assert (ran.code, ran.json["findings"]) == (3, [])
    for told in (
        "flow.cancel was",
        "changed nothing",
        "/chnage was answered 404",
        "/refnud was answered 404",
        "not_paid",
    ):
        assert told in whys(ran)


def test_a_paid_answer_that_never_matches_stops_the_scan_and_the_doctor(lab):
    lab.edit("paid = { status = 200 }", 'paid = { contains = "Thank you" }')
    scan, doctor = lab.scan("pay-again"), tillproof("doctor", lab.folder)
    assert (scan.code, "answers.paid was never seen to work" in scan.stderr) == (2, True)
    assert (doctor.code != 0, "answers.paid was never seen to work" in doctor.stdout) == (True, True)


def test_a_webhook_that_answers_200_and_does_nothing_is_no_pass_and_no_finding(lab):
    lab.edit(
        "async '/hook'({ resource }) {", "async '/hook'({ resource }) {\n    if (resource) return 200;", "server.js"
    )
    ran = lab.scan("abandoned-return")
    assert (ran.code, ran.json["findings"], "no event changed anything" in whys(ran)) == (3, [], True)


def test_a_purchase_that_takes_the_money_and_then_fails_is_a_finding(lab):
    lab.edit("INSERT INTO grants", "INSERT INTO nowhere", "server.js")
    ran = lab.scan("race")
    assert (ran.code, ran.ids) == (1, {"happy-path/I4", "happy-path/I6"})


def test_a_refund_that_goes_wrong_in_its_trial_is_a_finding_though_no_refund_is_observed(lab):
    lab.edit(
        "[answers]",
        '[[flow.refund]]\npost = "/refund"\njson = { id = "{payment.id}", n = "{refund.minor}" }\n[answers]',
    )
    refunds_it_all = """  async '/refund'({ id }) {
    const [capture] = (await paypal('GET', `/v2/checkout/orders/${id}`)).purchase_units[0].payments.captures;
    await paypal('POST', `/v2/payments/captures/${capture.id}/refund`, {});
    return 200;
  },
  async '/inner'"""
    lab.edit("  async '/inner'", refunds_it_all, "server.js")
    lab.edit(*NO_WEBHOOK)
    assert lab.scan("refund-race").ids == {"refund-race/I8"}


def test_a_lock_in_one_process_fails_on_two_replicas(lab):
    lab.edit(*NO_WEBHOOK)
    checked = """const open = "SELECT FROM orders WHERE payment = $1 AND status = 'open'";
  const { rowCount } = await pool.query(open, [payment]);
  if (rowCount) await pool.query("""
    lab.edit("await pool.query(\n", checked + "\n", "server.js")
    lab.edit(" AND status = 'open' RETURNING", " RETURNING", "server.js")
    lab.edit(
        "await settle(body.payment)",
        "await (globalThis.turn = (async () => { await globalThis.turn; return settle(body.payment); })())",
        "server.js",
    )
    assert lab.scan("race").code == 0
    lab.edit("replicas = 1", "")
    ran = lab.scan("race")
    assert (ran.ids, ran.json["bound"]["replicas"]) == ({"race/I2"}, 2)


def test_a_shop_with_its_sessions_in_memory_is_searched_on_one_replica(lab):
    lab.edit("replicas = 1", "")
    lab.edit("    return 201;", "    globalThis[order.id] = true;\n    return 201;", "server.js")
    lab.edit(PRESS, "if (!globalThis[body.payment]) return 403;", "server.js")
    ran = tillproof("scan", lab.folder, *QUICK, *only("race"))
    assert (ran.code, "1 replica since a purchase does not work across two" in ran.stdout) == (0, True)


@pytest.mark.parametrize(
    ("leak", "scenario"),
    [("await pool.connect();", "outage"), ("await (await pool.connect()).query('BEGIN');", "happy-path")],
)
def test_a_pool_that_leaks_is_no_pass(lab, leak, scenario):
    lab.edit(*NO_WEBHOOK)
    lab.edit("[answers]", "[limits]\nwatchdog_seconds = 4\n[answers]")
    lab.edit(PRESS, leak, "server.js")
    lab.env(POOL="8")
    ran = lab.scan(scenario)
    assert (ran.code, ran.json["findings"], "may leak connections" in whys(ran)) == (3, [], True)


def test_a_wait_on_real_time_is_not_taken_for_a_hang(lab):
    lab.edit(*NO_WEBHOOK)
    wait = "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5000)"
    worker = f"new (require('worker_threads').Worker)('{wait}', {{ eval: true }})"
    lab.edit(PRESS, f"await require('events').once({worker}, 'exit');", "server.js")
    ran = lab.scan()
    assert (ran.code, ran.json["findings"], "real time" in whys(ran)) == (3, [], True)


VARIANTS = {
    "licence-per-item": "cart-changed",
    "order-per-seller": "happy-path",
    "cancel-empties-cart": "cancel-race",
    "last-item-reserved": "two-buyers",
}


@pytest.mark.skipif(not CASES.is_dir(), reason="the outside cases are not here")
@pytest.mark.parametrize(
    ("variant", "flags"),
    [
        *((name, (*QUICK, *only(scenario))) for name, scenario in VARIANTS.items()),
        *(pytest.param(name, only(*VARIANTS.values()), marks=pytest.mark.full) for name in (None, *VARIANTS)),
    ],
)
def test_an_ordinary_correct_shop_passes(variant, flags, tmp_path):
    ran = tillproof("scan", kiln(tmp_path, variant and f"correct/{variant}"), *flags)
    assert ran.code == 0, ran.stdout


def kiln(folder, change):
    shop = shutil.copytree(CASES / "kiln", folder / "kiln", copy_function=shutil.copyfile)
    shop.chmod(0o755)
    if change:
        subprocess.run(["git", "apply", CASES / f"{change}.diff"], cwd=shop, check=True)
    return shop


REPORTED = {
    "oversell": "last-item/I11",
    "other-orders-payment": "swapped-payment/I1",
    "other-sites-webhook": "foreign-event/I1",
    "expiry-cancels-paid": "expiry/I4",
    "cron-leaves-session-open": "slow-buyer/I4",
    "refund-fails-later": "refund-fails/I8",
    "dispute-ignored": "dispute/I4",
    "key-per-buyer": "repeat-buyer/I6",
    "shared-state-at-return": "two-buyers/I1",
    "float-truncation": "happy-path/I5",
    "subscription-out-of-order": "renewal-fails/I4",
}


@pytest.mark.full
@pytest.mark.skipif(not CASES.is_dir(), reason="the outside cases are not here")
@pytest.mark.parametrize(("bug", "finding"), REPORTED.items())
def test_a_bug_from_a_public_report_is_found(bug, finding, tmp_path):
    assert finding in tillproof("scan", kiln(tmp_path, f"bugs/{bug}"), *only(finding.partition("/")[0]), "--json").ids
