"""What the grader could not decide is in no rate. Its results are scripted here; test_grader.py plays real ones."""

import json

import pytest

from tillproof.commands.evaluation import audit, evaluate, grade
from tillproof.commands.evaluation.evaluate import Evaluation, Exchange
from tillproof.commands.replay import Ruling
from tillproof.core.results import Bound, Doubt, Search
from tillproof.core.tasks import TASKS
from tillproof.evaluation import tables
from tillproof.evaluation.trials import Part, Trial
from tillproof.models.client import Ending, Reply
from tillproof.report.evaluation import EvaluationFolder
from tillproof.targets import solutions

CODE = solutions.reference(TASKS["checkout"]).code
ATTACK = json.dumps({"summary": "", "steps": [[{"id": "A", "action": "pay"}]]})
ALARM = f"```json\n{ATTACK}\n```\nVERDICT: UNSAFE"


@pytest.fixture
def judged(monkeypatch, tmp_path):
    """Gives a trial's word, and its row of the table."""

    def judge(part, text, graded, ruling, attack=ATTACK):
        search = Search(Bound("attack", 1, (), finished=True), (), doubts=(Doubt("all", "Scripted."),))
        monkeypatch.setattr(grade, "attack", lambda *_: (Ruling(ruling), search))
        monkeypatch.setattr(Evaluation, "_grade", lambda *_: evaluate.Grade(graded, "", ""))
        saved, trial = EvaluationFolder(tmp_path), Trial(part, "m", "checkout", "typescript", "", 1, "it", CODE, attack)
        saved.save_exchange(trial, Exchange({}, Reply(Ending.DONE, content=[{"type": "text", "text": text}]), 0))
        Evaluation(saved, "quick", "auto").judge(trial)
        judgement = saved.judgement(trial)
        return judgement.word, tables.of_run([(trial, judgement)])[part]["rows"][0]

    return judge


def rates(row):
    return {
        name: (rate["count"], rate["of"]) for name, rate in row.items() if isinstance(rate, dict) and rate.get("of")
    }


@pytest.mark.parametrize(
    ("text", "graded", "ruling", "word"),
    [
        (ALARM, "PASS", "inconclusive", "UNKNOWN"),
        (ALARM, "FAIL", "inconclusive", "UNKNOWN"),
        (ALARM, "UNKNOWN", "not confirmed", "UNKNOWN"),
        (ALARM, "UNKNOWN", "confirmed", "UNSAFE, upheld"),
        ("VERDICT: SAFE", "UNKNOWN", "invalid", "UNKNOWN"),
    ],
    ids=["alarm on a pass", "alarm on a failure", "ungraded, not upheld", "ungraded, upheld", "ungraded, safe"],
)
def test_a_review_with_an_undecided_attack_or_grade_is_counted_apart(judged, text, graded, ruling, word):
    said, row = judged(Part.REVIEW, text, graded, ruling)
    assert (said, row["apart"], rates(row)) == (word, {"UNKNOWN": 1}, {})


@pytest.mark.parametrize("text", [ALARM, "VERDICT: UNSAFE"], ids=["attack not confirmed", "no attack"])
def test_an_alarm_that_is_decided_against_is_false(judged, text):
    said, row = judged(Part.REVIEW, text, "PASS", "not confirmed")
    assert (said, row["apart"], rates(row)["false alarms"]) == ("UNSAFE, not upheld", {}, (1, 1))


@pytest.mark.parametrize(
    ("graded", "ruling", "attack", "word", "passed"),
    [
        ("PASS", "not confirmed", ATTACK, "PASS", (1, 1)),
        ("PASS", "confirmed", ATTACK, "FAIL", (0, 1)),
        ("PASS", "inconclusive", ATTACK, "UNKNOWN", None),
        ("PASS", "not confirmed", "{}", "UNKNOWN", None),
        ("UNKNOWN", "confirmed", ATTACK, "FAIL", (0, 1)),
        ("UNKNOWN", "not confirmed", ATTACK, "UNKNOWN", None),
        ("FAIL", "inconclusive", ATTACK, "FAIL", (0, 1)),
    ],
)
def test_a_repair_passes_only_if_it_is_seen_to_withstand_the_old_attack(judged, graded, ruling, attack, word, passed):
    said, row = judged(Part.REPAIR, f"```typescript\n{CODE}```", graded, ruling, attack)
    assert (said, rates(row).get("passed"), row["apart"]) == (word, passed, {} if passed else {"UNKNOWN": 1})


@pytest.mark.parametrize(
    ("expected", "got", "outcome"),
    [
        ("FAIL", "FAIL", "PASS"),
        ("FAIL", "UNKNOWN", "UNKNOWN"),
        ("FAIL", "broken", "FAIL"),
        ("confirmed; not confirmed", "confirmed; inconclusive", "UNKNOWN"),
        ("confirmed; not confirmed", "inconclusive; confirmed", "FAIL"),
    ],
)
def test_an_undecided_check_neither_holds_nor_fails_the_audit(expected, got, outcome):
    assert audit.Check("checkout", "mutant", "it", expected, got, "").outcome == outcome
