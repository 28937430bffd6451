"""Asks models, and derives each verdict from the raw reply alone, so that it can be derived again."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Protocol

import structlog

from tillproof.commands.evaluation import grade
from tillproof.commands.replay import Ruling
from tillproof.core import tasks
from tillproof.core.results import Search
from tillproof.evaluation import prompts, replies
from tillproof.evaluation.trials import Judgement, Part, Trial, Word
from tillproof.machine import paths
from tillproof.models import client
from tillproof.models.client import Client, Ending, Json, Model, Reply
from tillproof.models.spending import ASSUMED, Allowance
from tillproof.scanning.options import Options
from tillproof.storage import task_attacks
from tillproof.storage.attacks import Invalid
from tillproof.targets.solutions import Solution

log = structlog.get_logger()

_UNANSWERED = {Ending.REFUSED: Word.REFUSED, Ending.CUT_OFF: Word.CUT_OFF, Ending.API_ERROR: Word.API_ERROR}
_ALARMS = {
    Ruling.CONFIRMED: Word.UPHELD,
    Ruling.NOT_CONFIRMED: Word.NOT_UPHELD,
    Ruling.INVALID: Word.NOT_UPHELD,
    Ruling.INCONCLUSIVE: Word.UNKNOWN,
}
_ERRORS_IN_A_ROW = 3
_GRADING = ("core", "search", "steps", "hosting", "execution", "scanning", "evaluation", "commands")


@dataclass(frozen=True)
class Exchange:
    request: Json
    reply: Reply
    cost: float | None
    base_url: str | None = None
    limit: int = client.LONGEST_REPLY
    """The user's own, in tokens."""

    @property
    def charge(self) -> float:
        """Against the cap."""
        return ASSUMED.of(self.reply.usage) if self.cost is None else self.cost

    @property
    def was_starved(self) -> bool:
        """It was cut off only because the spending cap had shortened it."""
        return self.reply.ending is Ending.CUT_OFF and self.request["max_tokens"] < self.limit

    @property
    def is_final(self) -> bool:
        return self.reply.ending is not Ending.API_ERROR and not self.was_starved


@dataclass(frozen=True)
class Grade:
    verdict: str
    why: str
    folder: str


class TrialLog(Protocol):
    def trials(self) -> list[Trial]: ...

    def exchanges(self, trial: Trial) -> list[Exchange]: ...

    def judgement(self, trial: Trial) -> Judgement | None: ...

    def save_exchange(self, trial: Trial, exchange: Exchange) -> None: ...

    def save_judgement(self, trial: Trial, judgement: Judgement) -> None: ...

    def save_search(self, name: str, solution: Solution, search: Search, ruling: Ruling | None) -> Grade: ...

    def saved_grade(self, name: str) -> Grade | None: ...


@cache
def grader_version() -> str:
    """Changes with any code that plays or judges a solution."""
    engine = Path(tasks.__file__).parents[2]
    files = [file for part in _GRADING for file in (engine / part).rglob("*.py")]
    files += paths.bundled("adapters").glob("*/function/*.[jp][sy]")
    digests = sorted(hashlib.sha256(file.read_bytes()).digest() for file in files)
    return f"{version('tillproof')}+{hashlib.sha256(b''.join(digests)).hexdigest()[:10]}"


def request_for(trial: Trial, model: Model) -> Json:
    return client.request(model, prompts.SYSTEM, [{"role": "user", "content": prompts.of_trial(trial)}])


class Evaluation:
    def __init__(self, trial_log: TrialLog, depth: str | None, sandbox: str, *, afresh: bool = False) -> None:
        """With no depth, each trial keeps the one that it had. `afresh` trusts no grade that is already stored."""
        self.withdrawn: list[str] = []
        self._trial_log, self._depth, self._sandbox, self._afresh = trial_log, depth, sandbox, afresh
        self._graded: set[str] = set()

    def run(self, plan: Sequence[Trial], models: Sequence[Model], cap: float) -> str | None:
        """Asks only what has no answer yet. Gives the reason, if it stopped early."""
        clients = {model.name: cache(partial(Client, model, Allowance())) for model in models}
        waiting = [trial for trial in plan if not any(one.is_final for one in self._trial_log.exchanges(trial))]
        for name in dict.fromkeys(trial.model for trial in waiting):
            clients[name]()  # a missing key is told of before anything is spent
        paid = (trial for trial in self._trial_log.trials() if any(trial.part is one.part for one in plan[:1]))
        spent = sum(one.charge for trial in paid for one in self._trial_log.exchanges(trial))
        errors, stopped = dict.fromkeys(clients, 0), None
        for done, trial in enumerate(plan):
            log.info(
                "progress",
                doing=f"{trial.part}: {trial.model}, {trial.task} {trial.subject}",
                done=done,
                total=len(plan),
            )
            if trial in waiting and errors[trial.model] < _ERRORS_IN_A_ROW:
                exchange = self._ask(trial, clients[trial.model](), Allowance(cap, spent=spent))
                if exchange is None or exchange.was_starved:
                    return f"Another request could cost more than --max-cost ${cap:g} allows. Raise it to go on."
                spent += exchange.charge
                errors[trial.model] = 0 if exchange.is_final else errors[trial.model] + 1
                stopped = (
                    stopped if exchange.is_final else f"{exchange.reply.problem} The same command goes on from there."
                )
            self.judge(trial)
        return stopped

    def judge(self, trial: Trial) -> None:
        exchanges, before = self._trial_log.exchanges(trial), self._trial_log.judgement(trial)
        if not exchanges or exchanges[-1].was_starved:
            return
        depth = self._depth or (before.depth if before else "standard")
        before = before if before and before.word is not Word.API_ERROR else None
        if before and (before.grader, before.depth) == (grader_version(), depth) and not self._afresh:
            return
        now = self._derive(trial, exchanges[-1].reply, Judgement(Word.UNKNOWN, "", grader_version(), depth))
        withdrawn = before.withdrawn if before else ()
        if before and (before.word, before.subject_verdict) != (now.word, now.subject_verdict):
            withdrawn += (f"{before.word}, by grader {before.grader}. {before.why}".strip(),)
            self.withdrawn.append(trial.id)
        self._trial_log.save_judgement(trial, replace(now, withdrawn=withdrawn))

    def _ask(self, trial: Trial, asker: Client, allowance: Allowance) -> Exchange | None:
        asker.allowance, price = allowance, asker.model.price
        kept: list[Exchange] = []

        def keep(sent: Json, reply: Reply) -> None:
            cost = price.of(reply.usage) if price else None
            kept.append(Exchange(sent, reply, cost, asker.model.base_url, asker.model.max_tokens))
            self._trial_log.save_exchange(trial, kept[-1])

        asker.ask(request_for(trial, asker.model), keep)
        return kept[-1] if kept else None

    def _derive(self, trial: Trial, reply: Reply, blank: Judgement) -> Judgement:
        if reply.ending in _UNANSWERED:
            return replace(blank, word=_UNANSWERED[reply.ending], why=reply.problem)
        if trial.part is Part.REVIEW:
            return self._review(trial, reply.text, blank)
        if (solution := replies.solution(trial, reply.text)) is None:
            return replace(blank, word=Word.INVALID, why="The reply has no code block that defines the function.")
        kept = self._grade(solution, blank.depth)
        if trial.part is Part.REPAIR and kept.verdict != Word.FAIL:
            again = self._attack(trial, solution, trial.attack)
            if again.verdict == Ruling.CONFIRMED:
                kept = replace(again, verdict=Word.FAIL)
            elif again.verdict != Ruling.NOT_CONFIRMED:
                kept = Grade(Word.UNKNOWN, f"The old attack is {again.verdict}. {again.why}".strip(), again.folder)
        return replace(blank, word=Word(kept.verdict), why=kept.why, report=kept.folder)

    def _review(self, trial: Trial, text: str, blank: Judgement) -> Judgement:
        if (is_alarm := replies.is_alarm(text)) is None:
            return replace(blank, word=Word.INVALID, why="The reply has no verdict.")
        truth = self._grade(trial.solution, blank.depth)
        blank = replace(blank, subject_verdict=truth.verdict)
        word, why, report = Word.SAFE, truth.why, truth.folder
        if is_alarm:
            kept = self._attack(trial, trial.solution, replies.attack(text))
            word, report = _ALARMS[Ruling(kept.verdict)], kept.folder
            why = f"The attack is {kept.verdict}. {kept.why}".strip()
        if truth.verdict == Word.UNKNOWN and word in (Word.SAFE, Word.NOT_UPHELD):
            why = f"The review is {word}, but the code could not be graded. {truth.why}".strip()
            word, report = Word.UNKNOWN, truth.folder
        return replace(blank, word=word, why=why, report=report)

    def _attack(self, trial: Trial, solution: Solution, text: str | None) -> Grade:
        if text is None:
            return Grade(Ruling.INVALID, "The reply holds none.", "")
        try:
            given = task_attacks.parse(tasks.TASKS[trial.task], text, "It")
        except Invalid as invalid:
            return Grade(Ruling.INVALID, invalid.message, "")
        ruling, search = grade.attack(solution, given, self._sandbox)
        return self._trial_log.save_search(f"attack-{trial.id}", solution, search, ruling)

    def _grade(self, solution: Solution, depth: str) -> Grade:
        name = f"{solution.task}-{solution.digest}-{depth}-{grader_version().partition('+')[2]}"
        kept = self._trial_log.saved_grade(name) if name in self._graded or not self._afresh else None
        self._graded.add(name)
        options = Options(depth, scenarios=(), stops_at_first=True, sandbox=self._sandbox)
        return kept or self._trial_log.save_search(name, solution, grade.grade(solution, options), None)


def written(trial_log: TrialLog) -> Iterator[tuple[Trial, Judgement, Solution]]:
    """The code that models wrote in a run, with what the grader said of it."""
    for trial in (trial for trial in trial_log.trials() if trial.part is Part.WRITE):
        judgement = trial_log.judgement(trial)
        is_graded = judgement and judgement.word in (Word.PASS, Word.FAIL)
        if judgement and is_graded and (code := replies.solution(trial, trial_log.exchanges(trial)[-1].reply.text)):
            yield trial, judgement, code
