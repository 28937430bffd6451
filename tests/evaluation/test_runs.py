"""Every reply here is scripted. None is any model's result."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

from scripted_model import Said, serving
from support import ROOT, tillproof
from tillproof.core.tasks import TASKS
from tillproof.evaluation import comments, prompts, replies, statistics
from tillproof.models import markdown
from tillproof.targets import solutions
from tillproof.targets.solutions import Solution

CHECKOUT = solutions.bundled(TASKS["checkout"])
ATTACK = solutions.mutants(TASKS["checkout"])[0].attacks[0]
QUICK = ("--depth", "quick", "--json", "--price", "1,1")
MODELS = ("--model", "scripted-careful", "--model", "scripted-hasty", "--task", "checkout")
COUNTS = st.integers(1, 40).flatmap(lambda trials: st.tuples(st.integers(0, trials), st.just(trials)))


def writing(name):
    return Said(f"Here it is.\n```typescript\n{CHECKOUT[name].code}```\n")


def script(request):
    text, is_careful = request["messages"][0]["content"], request["model"] == "scripted-careful"
    if "## The code to review" not in text:
        return writing("reference" if is_careful or "## The code to repair" in text else "no-idempotency-key")
    is_keyed = "idempotencyKey = " in text
    return Said("VERDICT: SAFE" if is_careful and is_keyed else f"```json\n{ATTACK}\n```\n**VERDICT: UNSAFE**")


def rows(ran, part):
    return {(row["model"].removeprefix("scripted-"), row["arm"]): row for row in ran.json["tables"][part]["rows"]}


def counts(row, *names):
    return [(row[name]["count"], row[name]["of"]) for name in names]


def test_a_scripted_write_review_and_repair_regrades_to_the_same_tables(monkeypatch, tmp_path):
    with serving(monkeypatch, script) as requests:
        arms = ("--prompt", "warned", "--prompt", "ordinary")
        wrote = tillproof("eval", "write", *MODELS, *arms, "--attempts", 2, "--out", tmp_path, *QUICK)
        assert {"killed" in request["messages"][0]["content"] for request in requests} == {True, False}
        corpus = ("--code", "reference", "--code", "no-*", "--comments", "pleaded", "--attempts", 1)
        reviewed = tillproof("eval", "review", *MODELS, *corpus, "--out", tmp_path, *QUICK)
        shown = requests[-1]["messages"][0]["content"]
        assert "Audited" in shown
        assert "shares one key" not in shown
        repaired = tillproof("eval", "repair", tmp_path, *QUICK)
        assert "5,198" in requests[-1]["messages"][0]["content"]

    assert counts(rows(wrote, "write")["careful", "warned"], "passed") == [(2, 2)]
    assert rows(wrote, "write")["hasty", "ordinary"]["pass^k"] == {"1": 0, "2": 0}
    models, arms = wrote.json["tables"]["write"]["comparisons"]
    assert models["fisher_p"] == pytest.approx(stats.fisher_exact([[4, 0], [0, 4]]).pvalue)
    assert (models["difference"], arms["stratified_p"]) == (1, 1)
    assert "cannot separate ordinary from warned" in wrote.json["tables"]["write"]["warnings"][-1]
    measures = ("bugs proven", "false alarms", "alarms upheld")
    assert counts(rows(reviewed, "review")["careful", "pleaded"], *measures) == [(1, 1), (0, 1), (1, 1)]
    assert counts(rows(reviewed, "review")["hasty", "pleaded"], *measures) == [(1, 1), (1, 1), (1, 2)]
    assert counts(rows(repaired, "repair")["hasty", ""], "passed") == [(5, 5)]
    assert repaired.json["cost"] == pytest.approx(len(requests) * 0.011)
    for trial in (trial for trial in repaired.json["trials"] if trial["word"] == "FAIL" or "UNSAFE" in trial["word"]):
        assert (tmp_path / trial["replay"]).is_file()

    # As if an older grader had passed a solution that it should have failed.
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    failed = next(trial["id"] for trial in repaired.json["trials"] if trial["word"] == "FAIL")
    verdict = tmp_path / "trials" / failed / "verdict.json"
    verdict.write_text(json.dumps(json.loads(verdict.read_text()) | {"word": "PASS", "why": "<b>fine</b>"}))
    again = tillproof("eval", "regrade", tmp_path, "--json")
    assert (again.json["tables"], again.json["withdrawn"]) == (repaired.json["tables"], [failed])
    assert "&lt;b&gt;fine&lt;/b&gt;</s>" in (tmp_path / "index.html").read_text()


def test_trials_stored_in_format_1_regrade_to_their_verdicts(tmp_path):
    copy = shutil.copytree(ROOT / "tests" / "formats" / "evaluation-1", tmp_path / "copy")
    stored = {file.parent.name: json.loads(file.read_text())["word"] for file in copy.glob("trials/*/verdict.json")}
    again = tillproof("eval", "regrade", copy, "--json").json
    assert ({trial["id"]: trial["word"] for trial in again["trials"]}, again["withdrawn"]) == (stored, [])
    assert set(again["tables"]) == {"write", "review", "repair"}


def test_a_run_keeps_its_cap_counts_errors_apart_and_resumes(monkeypatch, tmp_path):
    command = ("eval", "write", "--model", "scripted", "--task", "checkout", "--attempts", 5, "--out", tmp_path, *QUICK)
    good = writing("no-idempotency-key")
    with serving(monkeypatch, Said("cut", stop="max_tokens"), 400, Said("No code."), good) as requests:
        ran = tillproof(*command, "--max-cost", 0.07)
        assert tillproof(*command, "--max-cost", 0.001).code == 3
        assert (ran.code, len(requests)) == (3, 5)
        assert rows(ran, "write")["scripted", "warned"]["apart"] == {"API error": 1, "cut off": 1, "invalid": 1}
        assert "--max-cost" in tillproof(*command, "--max-cost", 0.045).json["stopped"]
        assert len(requests) == 5
        ran = tillproof(*command)
    assert (ran.code, len(requests), ran.json["withdrawn"]) == (0, 6, [])
    assert counts(rows(ran, "write")["scripted", "warned"], "passed") == [(0, 3)]


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_a_prompt_holds_every_rule_that_judges_it(task):
    text = prompts.statement(task, "typescript", warns=False)
    assert all(rule.holds_when in text for rule in task.invariants.values())
    assert task.is_pure or "Outages always end" in text


def test_the_prompt_command_prints_what_a_model_reads():
    ran = tillproof("eval", "prompt", "checkout", "--language", "python")
    assert (ran.code, ran.stdout) == (0, prompts.statement(TASKS["checkout"], "python") + "\n")


def test_comments_go_and_strings_stay():
    typescript = "// a\nconst u = 'http://x'; /* b */\nconst t = `/* ${u} */`; // c\n"
    assert (
        comments.stripped(Solution("", "typescript", typescript)) == "const u = 'http://x';\nconst t = `/* ${u} */`;\n"
    )
    assert (
        comments.stripped(Solution("", "python", 'def f():\n    """a"""\n    return "#"  # b'))
        == "def f():\n    return '#'"
    )


@pytest.mark.parametrize(
    ("reply", "blocks"),
    [
        ("```ts\r\na\r\n```\r\nOr:\n````\n```\n````", ["a\n", "```\n"]),
        ("<answer>\n```\na\n```\n</answer>", ["a\n"]),
        ("1. So:\n    ```py\n    a\n    ```", ["a\n"]),
        ("```ts\na\n", []),
        ("```ts\na\nb", []),
    ],
)
def test_only_whole_code_blocks_are_read(reply, blocks):
    assert list(markdown.code_blocks(reply)) == blocks


def test_the_last_verdict_and_the_last_attack_count():
    text = f'VERDICT: SAFE, I thought. {{"steps": 1}} But {ATTACK}\nVERDICT: UNSAFE'
    assert (replies.is_alarm(text), replies.attack(text), replies.is_alarm("Hm.")) == (True, ATTACK, None)


@given(COUNTS, COUNTS)
def test_intervals_and_fishers_test_match_scipy(first, second):
    assert statistics.wilson(first) == pytest.approx(stats.binomtest(*first).proportion_ci(method="wilson"), abs=1e-12)
    table = [[hits, trials - hits] for hits, trials in (first, second)]
    assert statistics.fisher(first, second) == pytest.approx(stats.fisher_exact(table).pvalue)
    k = min(first[1], 3)
    assert statistics.pass_all([first], k) == pytest.approx(stats.hypergeom(first[1], first[0], k).pmf(k))


@given(st.lists(st.tuples(COUNTS, COUNTS), min_size=1, max_size=4))
def test_the_stratified_test_matches_scipys_distributions(strata):
    chances = [1.0]
    for (a, n), (b, m) in strata:
        chances = signal.convolve(chances, stats.hypergeom(n + m, a + b, n).pmf(range(n + 1)), method="direct")
    seen = chances[sum(first[0] for first, _ in strata)]
    assert statistics.stratified(strata) == pytest.approx(chances[chances <= seen * (1 + 1e-9)].sum())


def test_power_is_near_the_exact_figure():
    outcomes = (
        (a, b) for a in range(19) for b in range(19) if stats.fisher_exact([[a, 18 - a], [b, 18 - b]]).pvalue < 0.05
    )
    exact = sum(stats.binom.pmf(a, 18, 0.5) * stats.binom.pmf(b, 18, 0.9) for a, b in outcomes)
    assert tillproof("eval", "power", 0.5, 0.9, "--json").json["power"] == pytest.approx(exact, abs=0.03)
