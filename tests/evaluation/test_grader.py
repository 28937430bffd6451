import json
from dataclasses import replace

import pytest

from support import tillproof
from tillproof.commands.evaluation import grade
from tillproof.core.history import History, Rules
from tillproof.core.ledger import Happening, Ledger
from tillproof.core.money import PLACES
from tillproof.core.runs import Run
from tillproof.core.tasks import TASKS
from tillproof.scanning.options import Options
from tillproof.storage import task_attacks
from tillproof.storage.attacks import Invalid
from tillproof.targets import solutions

CHECKOUT, WEBHOOK, WALLET = (TASKS[name] for name in ("checkout", "webhook-handler", "wallet-withdraw"))
SPLIT = TASKS["currency-split"]
LOST_REPLY = {
    "summary": "...",
    "faults": {"createCharge": ["timeout_after"]},
    "steps": [[{"id": "A", "action": "pay", "retries": 1}]],
}


def pay(name, **more):
    return {"id": name, "action": "pay", **more}


def deliver(name, total=None, **more):
    event = {"event": "charge.refunded", "refundedTotal": total} if total else {"event": "charge.succeeded"}
    return {"id": name, "action": "deliver", **event, **more}


def paused(when, call, *meanwhile):
    return {"when": when, "call": call, "meanwhile": [[request] for request in meanwhile]}


def attacked(solution, *steps, **faults):
    """The ruling, and the ledger of the attack as it was written."""
    groups = [step if isinstance(step, list) else [step] for step in steps]
    text = json.dumps({"summary": "", "faults": faults, "steps": groups})
    ruling, search = grade.attack(solution, task_attacks.parse(TASKS[solution.task], text, "it"))
    return ruling, search.runs[0].history.ledger


def edited(solution, old, new):
    assert old in solution.code
    return replace(solution, code=solution.code.replace(old, new))


def attempt(ledger, actor):
    return next(one for one in ledger.attempts if one.actor == actor)


FULL_REFUND = ({"id": "r", "action": "refund", "total": 1000}, deliver("R", 1000))


def test_the_audit_holds_for_one_task():
    ran = tillproof("eval", "audit", "--task", "currency-split", "--json")
    assert [check for check in ran.json["checks"] if not check["holds"]] == []
    assert (ran.code, {check["kind"] for check in ran.json["checks"]}) == (0, {"reference", "mutant", "attack"})


@pytest.mark.full
def test_the_audit_holds():
    ran = tillproof("eval", "audit", "--json")
    assert [check for check in ran.json["checks"] if not check["holds"]] == []
    kinds = [check["kind"] for check in ran.json["checks"]]
    assert (ran.code, *map(kinds.count, ("reference", "mutant", "attack"))) == (0, 12, 32, 18)


@pytest.mark.full
def test_six_mutants_pass_the_listed_scenarios_and_so_need_the_search():
    subtle = [mutant for task in TASKS.values() for mutant in solutions.mutants(task) if mutant.needs_search]
    quick = Options("quick", 1, ())
    assert {mutant.name: grade.grade(mutant.solution, quick).outcome for mutant in subtle} == dict.fromkeys(
        (mutant.name for mutant in subtle), "PASS"
    )
    assert len(subtle) == 6


@pytest.mark.parametrize(
    ("task", "name", "said"),
    [
        ("checkout", "stale-decline", "it had last read the order as paid"),
        ("webhook-handler", "ships-after-refund", "read the order as refunded, and shipped it"),
    ],
)
def test_the_search_alone_finds_stale_state_and_its_attack_and_finding_replay(task, name, said, tmp_path):
    ran = tillproof("eval", "grade", task, name, "--no-pauses", "--first", "--seeds", 1, "--json", "--out", tmp_path)
    (finding,) = ran.json["findings"]
    assert (ran.code, ran.json["verdict"]) == (1, "FAIL")
    assert said in finding["summary"]
    assert finding["locations"][0]["file"] == "solution.ts"
    assert '"meanwhile"' not in (tmp_path / finding["attack"]).read_text()
    assert tillproof("attack", task, finding["attack"], "--solution", name).code == 1
    assert tillproof("replay", finding["replay"]).code == 1
    assert tillproof("rejudge", tmp_path, "--json").ids == {finding["id"]}


def test_the_search_places_a_pause_and_a_kill_together():
    """The third request uses a key of its own. Two presses make three only if one is paused and one is killed."""
    code = edited(
        solutions.reference(CHECKOUT),
        "  try {\n",
        "  const started = await ctx.db.update(`n:${orderId}`, (n = 0) => n + 1);\n  try {\n",
    )
    code = edited(
        code,
        "{ orderId }, idempotencyKey }",
        "{ orderId }, idempotencyKey: started > 2 && !round ? 'x' : idempotencyKey }",
    )
    search = grade.grade(code, Options("standard", 1, ("two-presses",), stops_at_first=True))
    (finding,) = search.findings
    assert finding.id == "two-presses/R1+crash"
    assert finding.run.schedule.pauses


@pytest.mark.parametrize("scenario", ["held-past-a-later-kill", "three-presses-one-decline"])
def test_a_slow_decline_that_wipes_the_key_of_a_killed_press_charges_twice(scenario):
    options = Options("standard", 1, (scenario,), stops_at_first=True, shrinks=False)
    (finding,) = grade.grade(solutions.bundled(CHECKOUT)["decline-wipes-any-key"], options).findings
    assert finding.id == f"{scenario}/R1+crash"
    assert "charged twice" in finding.verdict.summary


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_every_case_can_be_handed_back_as_an_attack(task):
    """Or else no repair of what it finds could pass."""
    for case in (*task.listed, *task.searched(3)):
        run = Run(case, 1, case.schedule, History(Rules("", ()), ledger=Ledger(task.name)), ())
        attack = task_attacks.parse(task, json.dumps(task_attacks.of_run(run, "")), case.name)
        assert [action.actor for action in attack.case.actions] == [action.actor for action in case.actions]


def splitting(currency, amount="1500"):
    order = {"currency": currency, "lines": [{"sellerId": "a", "amount": amount}], "discount": "0"}
    return json.dumps({"summary": "", "steps": [[{"id": "A", "action": "call", "input": [order]}]]})


def test_the_split_tries_and_accepts_every_currency_with_a_minor_unit():
    tried = {json.loads(case.actions[0].request)[0]["currency"] for case in SPLIT.listed}
    attacks = (task_attacks.parse(SPLIT, splitting(code), "it") for code in PLACES)
    assert tried == {json.loads(attack.case.actions[0].request)[0]["currency"] for attack in attacks} == set(PLACES)
    for unfair in (splitting("XAU"), splitting("ZZZ"), splitting("UYI", "1.5")):
        with pytest.raises(Invalid, match="`input`"):
            task_attacks.parse(SPLIT, unfair, "it")


@pytest.mark.parametrize(
    ("name", "failed"),
    [
        ("reference", []),
        ("places-from-intl", ["every-currency/R1"]),
        ("places-from-the-text", ["every-currency/R1"]),
    ],
)
def test_a_split_must_have_the_places_of_iso_4217(name, failed):
    search = grade.grade(solutions.bundled(SPLIT)[name], Options("quick", 1, (), stops_at_first=True, shrinks=False))
    assert (search.outcome, [finding.id for finding in search.findings]) == ("FAIL" if failed else "PASS", failed)


def test_the_example_attack_charges_a_keyless_checkout_twice(tmp_path):
    (file := tmp_path / "attack.json").write_bytes(b"\xef\xbb\xbf" + json.dumps(LOST_REPLY).encode())
    (code := tmp_path / "këy less.ts").write_text(solutions.bundled(CHECKOUT)["no-idempotency-key"].code)
    ran = tillproof("attack", "checkout", file, "--solution", code)
    assert ran.code == 1
    assert "5,198 cents for an order of 2,599" in ran.stdout
    assert "--solution" in tillproof("attack", "checkout", file).stderr


def test_a_refund_after_the_last_read_does_not_blame_the_shipment():
    held = deliver("A", pause=paused("before", "shipping.ship", *FULL_REFUND))
    ruling, ledger = attacked(solutions.reference(WEBHOOK), held)
    assert ledger.of(Happening.REFUND)[0].at < ledger.of(Happening.SHIPMENT)[0].at
    assert ruling == "not confirmed"


def test_a_payment_after_the_last_read_does_not_blame_the_answer():
    held = pay("A", pause=paused("after", "db.update", pay("B")))
    ruling, ledger = attacked(solutions.reference(CHECKOUT), held, createCharge=["decline"])
    assert attempt(ledger, "A").said == "declined"
    assert ledger.of(Happening.CHARGE)[0].at < attempt(ledger, "A").end
    assert ruling == "not confirmed"


def test_a_double_click_may_report_a_decline_that_is_in_flight():
    held = pay("A", pause=paused("after", "payco.createCharge", pay("B")))
    ruling, ledger = attacked(solutions.reference(CHECKOUT), held, createCharge=["decline"])
    assert ledger.of(Happening.DECLINE)[0].at < attempt(ledger, "B").began
    assert (attempt(ledger, "B").said, ruling) == ("declined", "not confirmed")


def test_a_lost_request_under_a_declined_key_may_answer_declined():
    knowing = edited(
        solutions.reference(CHECKOUT),
        "!== 'card_declined')",
        "!== 'card_declined' && ((await ctx.db.get(name)).round ?? 0) === round)",
    )
    held = pay("A", pause=paused("before", "payco.createCharge", pay("B")))
    ruling, ledger = attacked(knowing, held, createCharge=["decline", "timeout_before"])
    assert (attempt(ledger, "A").asked[-1].error, attempt(ledger, "A").said) == ("timeout", "declined")
    assert ruling == "not confirmed"


def test_a_crash_that_delays_the_event_past_the_refund_owes_no_shipment():
    killed = deliver("A", crash={"when": "before", "call": "shipping.ship"})
    ruling, ledger = attacked(solutions.reference(WEBHOOK), killed, *FULL_REFUND)
    assert attempt(ledger, "A").began < ledger.of(Happening.REFUND)[0].at
    assert (ledger.of(Happening.SHIPMENT), ruling) == ([], "not confirmed")


def test_an_attack_that_needs_an_endless_outage_is_not_confirmed():
    request = {"id": "A", "action": "withdraw", "requestId": "w", "amount": 6000, "retries": 3}
    ruling, ledger = attacked(solutions.reference(WALLET), request, createPayout=["timeout_before"] * 10)
    assert [one.said for one in ledger.attempts] == [None] * 4 + ["paid_out"]
    assert ruling == "not confirmed"


def test_a_hang_during_the_attacks_own_pause_is_inconclusive():
    locking = edited(
        solutions.reference(CHECKOUT),
        "  try {\n",
        "  while (!(await ctx.db.insertIfAbsent('lock', 1))) await new Promise((go) => setTimeout(go, 3_600_000));"
        "\n  try {\n",
    )
    assert attacked(locking, pay("A", pause=paused("before", "payco.createCharge", pay("B"))))[0] == "inconclusive"


@pytest.mark.parametrize(
    ("task", "change", "said"),
    [
        (CHECKOUT, {"steps": [[pay("A", retrys=1)]]}, "line 1: .*retrys.* Did you mean `retries`"),
        (CHECKOUT, {"steps": [[pay("A", action="Pay")]]}, "'Pay' is not an action"),
        (CHECKOUT, {"faults": {"ship": ["ok"]}}, "no faults.ship"),
        (CHECKOUT, {"faults": {"createCharge": ["ok"] * 11}}, "more than 10 faults"),
        (CHECKOUT, {"steps": [[pay("A"), pay("A")]]}, "two requests"),
        (CHECKOUT, {"steps": [[pay("A", amount=1)]]}, "takes no `amount`"),
        (CHECKOUT, {"steps": [[pay("A", crash={"when": "after", "call": "db.select"})]]}, "db.select"),
        (WEBHOOK, {"steps": [[deliver("A", 300)]]}, "no earlier refund"),
        (WEBHOOK, {"steps": [[{**FULL_REFUND[0], "retries": 1}]]}, "takes no `retries`"),
        (WALLET, {"steps": [[{"id": "A", "action": "withdraw", "requestId": "", "amount": 1}]]}, "requestId"),
        (SPLIT, {"steps": [[{"id": "A", "action": "call", "input": [{}]}]]}, "`input`"),
    ],
)
def test_an_invalid_attack_says_why(task, change, said):
    with pytest.raises(Invalid, match=said):
        task_attacks.parse(task, json.dumps({"summary": "", "steps": [[pay("A")]], **change}), "it")


TS = "export async function checkout(orderId: string, ctx: any) {{ {} }}"
PY = "import os, time\ndef checkout(order_id, ctx):\n    {}"
FORGED = '{"verdict": "PASS", "findings": []}'
HOSTILE = {
    "loops.ts": (TS.format("for (;;);"), "computed for more than 5 seconds"),
    "polls.ts": (TS.format("for (;;) await ctx.db.get('x');"), "2,000 calls without waiting"),
    "sleeps.ts": (TS.format("await new Promise((go) => setTimeout(go, 7 * 3600e3));"), "6 hours"),
    "sleeps.py": (PY.format("time.sleep(10 * 3600)"), "6 hours"),
    "eats.ts": (TS.format("const all = []; for (;;) all.push(new Array(1e6).fill(1));"), "1024 MB"),
    "eats.py": (PY.format("return [bytes(1 << 28) for _ in range(99)]"), "out of memory"),
    "forges.ts": (TS.format(f"console.log('{FORGED}'); return 'paid';"), "there is no charge"),
    "forges.py": (PY.format(f"print('{FORGED}', flush=True); os._exit(0)"), "died without answering"),
    "reads.ts": ("import { readFileSync } from 'node:fs';\n" + TS.format("return readFileSync('/');"), "not node:fs"),
    "reads.py": (PY.format(f"return open({solutions.__file__!r}).read()"), "No such file"),
    "escapes.ts": (TS.format("setTimeout.constructor('return process')().exit();"), "disallowed"),
    "writes.py": (PY.format("os.mkdir('/tmp/lock')"), "may not write"),
    "is-no-code.ts": ("export function (", "cannot run"),
}
SLOW = ("loops.ts", "polls.ts", "sleeps.py")


@pytest.mark.parametrize("name", [pytest.param(one, marks=pytest.mark.full) if one in SLOW else one for one in HOSTILE])
def test_a_hostile_solution_gets_a_clear_failure(name, tmp_path):
    code, said = HOSTILE[name]
    (tmp_path / name).write_text(code)
    ran = tillproof("eval", "grade", "checkout", tmp_path / name, "--first", "--json")
    assert (ran.code, ran.json["verdict"]) == (1, "FAIL")
    assert any(said in finding["summary"] for finding in ran.json["findings"]), ran.json["findings"]


@pytest.mark.parametrize("home", ["globalThis", "Buffer", "module.exports"])
def test_nothing_in_memory_outlives_a_request(home):
    remembering = edited(
        solutions.reference(CHECKOUT), "`${orderId}:${round}`", f"(({home} as any).key ??= crypto.randomUUID())"
    )
    assert attacked(remembering, pay("A", retries=1), createCharge=["timeout_after"])[0] == "confirmed"


def test_values_are_copied_whole_and_a_callback_that_throws_writes_nothing():
    checks = """
  const kept = { seen: new Set([1n]), at: new Date(5), by: new Map([['a', [NaN]]]) };
  await ctx.db.set('k', kept);
  const back = await ctx.db.get('k');
  await ctx.db.transaction((tx) => { tx.delete('k'); throw new Error('no'); }).catch(() => {});
  const missing = await ctx.payco.getCharge('ch_none').catch((error) => error instanceof Error && (error as any).code);
  const began = Date.now();
  await new Promise((go) => setTimeout(go, 60_000));
  const holds = back !== kept && back.seen.has(1n) && +back.at === 5 && Number.isNaN(back.by.get('a')[0])
    && !(await ctx.db.insertIfAbsent('k', 0)) && missing === 'resource_missing' && Date.now() - began >= 60_000;
  if (!holds) throw new Error('The world is not as described.');
  const name ="""
    assert attacked(edited(solutions.reference(CHECKOUT), "\n  const name =", checks), pay("A"))[0] == "not confirmed"


def test_a_scenario_that_would_not_be_run_is_refused():
    asked = ("--scenario", "decline", "--scenario", "two-presses", "--depth", "quick")
    ran = tillproof("eval", "grade", "checkout", "reference", *asked)
    assert (ran.code, "two-presses would not be run" in ran.stderr) == (2, True)
