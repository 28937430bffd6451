"""Each limit in docs/limits.md, from just under it and from just over it."""

import json
import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from support import DEMO, ROOT, tillproof
from tillproof.commands.batches import local
from tillproof.core import flows
from tillproof.core.cases import Event, Forgery
from tillproof.core.history import History, Rules
from tillproof.core.measure import Rivals
from tillproof.core.runs import Run
from tillproof.core.tasks import TASKS
from tillproof.drafting import har
from tillproof.errors import BadInput
from tillproof.report import baseline, results
from tillproof.scenarios.abilities import Abilities
from tillproof.scenarios.catalogue import SCENARIOS
from tillproof.storage import archive, attacks, task_attacks
from tillproof.targets import git, limits, load, patches, solutions

STORED = ROOT / "tests" / "formats" / "1"
TARGET = (DEMO / "tillproof.toml").read_text()
SPEC = load.load(str(DEMO)).spec
RUN = (STORED / "runs" / "000002-race.json").read_text()
DIFF = "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n"
PAY = {"id": "A", "action": "pay"}
POINT = {"actor": "A", "step": "x"}


def nested(depth):
    return "[" * depth + "1" + "]" * depth


def target(body):
    return f"{TARGET}\n[[flow.review]]\npost = '/r'\n{body}\n"


def attack(request=PAY, **rest):
    return json.dumps({"summary": "", "steps": [[request]], **rest})


def recording(sent=1, images=0, depth=1):
    def entry(method, path, text=""):
        reply = {"headers": [], "content": {"text": text}}
        return {"request": {"method": method, "url": f"http://shop.test{path}"}, "response": reply}

    entries = [entry("GET", "/a.png")] * images + [entry("POST", "/")] * (sent - 1) + [entry("POST", "/b", "pi_1")]
    return f'{{"log": {json.dumps({"entries": entries})}, "more": {nested(depth)}}}'


def read_target(file):
    return load.load(str(file))


def read_attack(file):
    return attacks.read(file, SPEC)


def read_task_attack(file):
    return task_attacks.parse(TASKS["webhook-signature"], file.read_text(), str(file))


def read_solution(file):
    return solutions.read(TASKS["webhook-signature"], str(file))


def read_list(file):
    return local.expanded([str(file)])


def padded(text):
    return lambda size: text + " " * (size - len(text.encode()))


BASELINE = '{"format": 1, "findings": []}'
# How it is read, a text with that much of something, the most that is allowed, and what the refusal says.
EDGES = {
    "target size": (read_target, padded(TARGET + "#"), 1_000_000, "larger than 1 MB"),
    "target lists": (read_target, lambda n: target(f"json = {nested(n - 4)}"), 64, "more than 64 deep"),
    "target keys": (read_target, lambda n: target(f"json{'.a' * (n - 4)} = 1"), 64, "more than 64 deep"),
    "target digits": (read_target, lambda n: target(f"json = {'9' * n}"), 4300, "4300 digits"),
    "list size": (read_list, padded("demo-node"), 1_000_000, "larger than 1 MB"),
    "solution size": (read_solution, padded(""), 200_000, "larger than 0.2 MB"),
    "patch files": (patches.read, lambda n: DIFF * n, 20_000, "more than 20,000 files"),
    "patch path": (patches.read, lambda n: DIFF.replace("/x", "/x" * n), 100, "more than 100 deep"),
    "attack values": (read_attack, lambda n: attack(schedule={"order": ["A"] * (n - 8)}), 500_000, "500,000 values"),
    "attack strikes": (
        read_attack,
        lambda n: attack(schedule={"strikes": [{"at": POINT, "fault": "crash"}] * n}),
        1000,
        "more than 1,000 strikes",
    ),
    "attack wait": (read_attack, lambda n: attack({**PAY, "action": "wait", "minutes": n}), 10_080, "10080"),
    "attack retries": (read_attack, lambda n: attack({**PAY, "retries": n}), 3, "equal to 3"),
    "attack amount": (read_attack, lambda n: attack({**PAY, "action": "refund", "amount": n}), 10**15, str(10**15)),
    "task input": (
        read_task_attack,
        lambda n: attack({**PAY, "action": "call", "input": ["{}", "x" * (n - 17), [], 1]}),
        100_000,
        "more than 100,000 characters",
    ),
    "saved depth": (baseline.read, lambda n: f'{BASELINE[:-1]}, "more": {nested(n - 1)}}}', 200, "more than 200 deep"),
    "har depth": (har.flows, lambda n: recording(depth=n - 1), 500, "more than 500 deep"),
    "har sent": (har.flows, recording, 500, "more than 500 requests that change"),
}
LARGE = {
    "patch size": (patches.read, padded(DIFF), 50_000_000, "larger than 50 MB"),
    "attack size": (read_attack, padded(attack()), 50_000_000, "larger than 50 MB"),
    "saved size": (baseline.read, padded(BASELINE), 500_000_000, "larger than 500 MB"),
    "har size": (har.flows, padded(recording()), 500_000_000, "larger than 500 MB"),
}
SLOW = LARGE | {
    "har entries": (har.flows, lambda n: recording(images=n - 1), 50_000, "more than 50,000 requests"),
}


def refusal(read, file):
    with pytest.raises(BadInput) as raised:
        read(file)
    assert str(file) in raised.value.message
    return raised.value.message


@pytest.mark.parametrize(
    ("read", "text", "most", "words"),
    [*EDGES.values(), *(pytest.param(*edge, marks=pytest.mark.full) for edge in SLOW.values())],
    ids=[*EDGES, *SLOW],
)
def test_a_file_opens_at_its_limit_and_not_past_it(read, text, most, words, tmp_path):
    file = tmp_path / "given.ts"
    file.write_text(text(most))
    read(file)
    file.write_text(text(most + 1))
    assert words in refusal(read, file)
    file.unlink()


@pytest.mark.parametrize(("read", "_", "most", "words"), LARGE.values(), ids=LARGE)
def test_a_large_file_is_refused_unread(read, _, most, words, tmp_path):
    (file := tmp_path / "sparse").touch()
    os.truncate(file, most + 1)
    assert words in refusal(read, file)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (f"json = {'[' * 500_000}", "64 deep"),
        (f"json = {'{a=' * 200_000}", "64 deep"),
        (f"json{'.a' * 200_000} = 1", "64 deep"),
        ("json" + '."a" ' * 100_000 + "= 1", "64 deep"),
        (f"json = 0x{'f' * 9000}", "4300 digits"),
        (f"json = [{'1,' * 20_000}]", "20,000 values"),
        (f"save.a.regex = '{'(' * 5000}'", "nests or repeats too much"),
        ("save.a.regex = 'a{99999999999}'", "nests or repeats too much"),
        ("".join(f"k{n} = 1\n" for n in range(5000)), "Only the first 20"),
    ],
    ids=lambda value: value[:16],
)
def test_a_target_that_would_crash_or_stall_its_reader(body, words, tmp_path):
    (file := tmp_path / "shop.toml").write_text(target(body))
    assert words in refusal(read_target, file)


def test_a_target_may_have_many_values(tmp_path):
    (file := tmp_path / "shop.toml").write_text(target(f"json = [{'1.5,' * 19_800}]"))
    assert len(read_target(file).spec.flow.review[-1].json_body) == 19_800


def test_an_attack_may_not_nest_without_end(tmp_path):
    file = tmp_path / "attack.json"
    for depth, words in ((64, "valid string"), (65, "more than 64 deep"), (500_000, "recursion limit")):
        file.write_text(attack().replace('""', nested(depth - 1)))
        assert words in refusal(read_attack, file)


@pytest.mark.parametrize("read", [baseline.read, har.flows])
def test_json_that_nests_without_end_is_refused(read, tmp_path):
    (file := tmp_path / "deep.json").write_text(nested(500_000))
    assert "nests more than" in refusal(read, file)


@pytest.mark.parametrize(
    ("read", "text"),
    [(read_target, TARGET), (read_attack, attack()), (baseline.read, BASELINE), (patches.read, DIFF)],
    ids=["target", "attack", "saved", "patch"],
)
def test_a_byte_order_mark_is_passed_over_and_utf_16_is_refused(read, text, tmp_path):
    (file := tmp_path / "given").write_text(text, "utf-8-sig")
    read(file)
    file.write_text(text, "utf-16")
    assert "UTF-" in refusal(read, file)


def test_what_is_in_strings_and_comments_is_no_nesting(tmp_path):
    noise = "[{." * 300 + "=" + "9" * 300
    texts = [f'"\\"{noise}\\\\"', f"'{noise}\\'", f'"""\n"{noise}\\"""\n{noise}""""', f"'''\n'{noise}\n{noise}''''"]
    (file := tmp_path / "shop.toml").write_text(target(f"# it's {noise}\njson = [{', '.join(texts)}]"))
    assert len(read_target(file).spec.flow.review[-1].json_body) == 4
    file.write_text(json.dumps({"format": 1, "findings": [{"id": name} for name in ("\\", noise, f'"{noise}', "")]}))
    assert len(baseline.read(file).bare_ids) == 4


def test_a_device_that_never_ends_is_refused():
    ran = tillproof("attack", "demo-node", "/dev/zero", "--json")
    assert (ran.code, ran.json["status"]) == (2, "invalid")
    assert ran.json["error"] == (
        "/dev/zero is larger than 50 MB, which is the limit for an attack. Keep only what shows the fault."
    )


def test_a_pipe_is_read_if_it_ends(tmp_path, monkeypatch):
    os.mkfifo(pipe := tmp_path / "pipe")
    with subprocess.Popen(["sh", "-c", 'printf %s "$1" >"$0"', pipe, DIFF]):
        assert patches.read(pipe).diff == DIFF.encode()
    with subprocess.Popen(["sh", "-c", 'exec yes >"$0"', pipe]):
        assert "larger than 1 MB" in refusal(limits.read_text, pipe)
    monkeypatch.setattr(limits, "_WRITER_SECONDS", 0)
    assert "nothing writes to" in refusal(patches.read, pipe)


def test_a_revision_is_held_to_the_limit_of_a_patch(tmp_path, monkeypatch):
    identity = "-c user.name=a -c user.email=a@example.com"
    subprocess.run(f"git init -q; seq 9999 >x; git add x; git {identity} commit -qm x; : >x", shell=True, cwd=tmp_path)
    size = len(git.read_revision(tmp_path, "HEAD")[1])
    monkeypatch.setattr(limits, "PATCH", replace(limits.PATCH, size=size - 1))
    assert "the limit for a patch" in refusal(lambda folder: git.read_revision(folder, "HEAD"), tmp_path)


@pytest.mark.parametrize("subscribes", [False, True])
def test_every_case_can_be_saved_as_an_attack_that_opens(subscribes):
    spec, abilities = SPEC, Abilities(has_webhook=True, events=frozenset(Event))
    if subscribes:
        spec, own = load.bundled("demo-subscriptions").spec, frozenset(flows.OF_A_SUBSCRIBER)
        rivals = (Rivals("invoice.paid", "customer.subscription.updated", is_renewal=True),)
        abilities = replace(abilities, flows=own, subscribes=True, has_trial=True, serves_two=True, rivals=rivals)
        abilities = replace(abilities, forgeries=(Forgery.UNSIGNED,))
    for case in (case for scenario in SCENARIOS.values() for case in scenario.cases(abilities)):
        saved = attacks.of_run(Run(case, 1, case.schedule, History(Rules("", ())), ()), "")
        assert len(attacks.parse(spec, json.dumps(saved), case.name).case.actions) == len(case.actions)


@pytest.fixture
def saved(tmp_path):
    return Path(shutil.copytree(STORED, tmp_path / "saved"))


def edit(file, path, value):
    document = holder = json.loads(file.read_text())
    *parents, last = (int(key) if key.isdigit() else key for key in path.split("."))
    for key in parents:
        holder = holder[key]
    holder[last] = value
    file.write_text(json.dumps(document))
    return file


def long_run(saved, count):
    steps = json.loads(RUN)["history"]["steps"]
    edit(saved / "runs" / "000002-race.json", "history.steps", (steps * (count // len(steps) + 1))[:count])


@pytest.mark.parametrize("count", [20_000, pytest.param(archive.MOST_STEPS, marks=pytest.mark.full)])
def test_the_longest_run_opens(saved, count):
    long_run(saved, count)
    assert len(archive.read_search(saved).search.runs[0].history.steps) == count


@pytest.mark.full
def test_a_longer_run_does_not(saved):
    long_run(saved, archive.MOST_STEPS + 1)
    assert "more than 200,000 steps" in refusal(archive.read_search, saved)


def test_a_run_opens_whatever_text_the_shop_gave(saved):
    edit(saved / "runs" / "000002-race.json", "history.steps.0.outcome", "\ud800\0")
    assert archive.read_search(saved).search.runs[0].history.steps[0].outcome == "\ud800\0"


def test_a_search_has_a_limit_on_runs(saved, monkeypatch):
    monkeypatch.setattr(archive, "MOST_RUNS", 1)
    assert len(archive.read_search(saved).search.runs) == 1
    (saved / "runs" / "000003-race.json").write_text(RUN)
    assert "more than 1 runs" in refusal(archive.read_search, saved)


@pytest.mark.parametrize("command", ["rejudge", "report", "replay", "export"])
def test_no_command_crashes_on_a_history_that_has_lost_steps(saved, command):
    steps = json.loads(RUN)["history"]["steps"][:2]
    run = edit(saved / "runs" / "000002-race.json", "history.steps", steps)
    finding = edit(saved / "findings" / "race-I2.json", "run.history.steps", steps)
    given, file = (saved, run) if command in ("rejudge", "report") else (finding, finding)
    ran = tillproof(command, given, "--json")
    assert ran.code == 2
    assert ran.json["error"].startswith(str(file))
    assert "and it has 2 steps" in ran.json["error"]


@pytest.mark.parametrize(
    "place",
    [
        "history.payments.0.captures.0.at",
        "history.calls.0.at",
        "history.calls.0.replied_at",
        "history.snapshots.0.by",
        "history.touches.0.at",
        "history.effects.0.by",
        "history.answers.0.at",
        "verdicts.1.steps.0",
    ],
)
def test_an_index_must_be_of_a_step(saved, place):
    file = saved / "findings" / "race-I2.json"
    count = len(archive.read_finding(file).run.history.steps)
    for at in (-1, count - 1):
        archive.read_finding(edit(file, f"run.{place}", at))
    for at in (-2, count):
        assert f"name step {at}," in refusal(archive.read_finding, edit(file, f"run.{place}", at))


@pytest.mark.parametrize(
    ("name", "place", "value", "words"),
    [
        ("findings/race-I2.json", "invariant", "I99", "no verdict on 'I99'"),
        ("findings/race-I2.json", "origin.diffs", ["€"], "no byte"),
        ("findings/race-I2.json", "run.replicas", 11, "more than 10 replicas"),
        ("findings/race-I2.json", "run.case.buyers", 11, "more than 10 buyers"),
        ("findings/race-I2.json", "run.case.groups.0.0.retries", 101, "more than 100 retries"),
        ("findings/race-I2.json", "run.case.groups.0.0.minutes", 527_041, "more than 527,040 minutes"),
        ("findings/race-I2.json", "run.case.groups.0.0.buyer", 1, "names a buyer"),
        ("search.json", "search.exhibits.0.run.history.steps", [], "it has 0 steps"),
        ("search.json", "search.bound.scenarios", [], "not a run of the search"),
        ("runs/000002-race.json", "verdicts.0.invariant", "X", "no invariant 'X'"),
        ("runs/000002-race.json", "history.ledger", {"task": "x"}, "no task 'x'"),
    ],
)
def test_a_saved_file_that_does_not_hold_together(saved, name, place, value, words):
    file = edit(saved / name, place, value)
    assert words in refusal(archive.read_finding if "findings" in name else lambda _: results.read(saved), file)


@pytest.mark.parametrize(("keys", "words"), [({"reasons": 5}, "reasons: Input"), ({"claim": []}, "no `status`")])
def test_a_result_of_the_wrong_shape(saved, keys, words):
    (saved / "result.json").write_text(json.dumps({"format": 1, "target": "a", **keys}))
    assert words in refusal(results.read, saved)
