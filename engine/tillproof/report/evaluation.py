"""An evaluation's folder: each trial with its raw exchanges, each graded solution, and the tables."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tillproof.commands.evaluation.evaluate import Exchange, Grade, grader_version, request_for
from tillproof.commands.replay import Ruling
from tillproof.core import story
from tillproof.core.results import Search
from tillproof.errors import BadInput
from tillproof.evaluation import tables
from tillproof.evaluation.trials import Judgement, Trial
from tillproof.machine import paths
from tillproof.models.client import Model
from tillproof.report import documents, outputs, page, scoreboard
from tillproof.report.results import Results
from tillproof.storage import archive, convert, files, format1, ownership
from tillproof.storage.archive import RESULT_FILE, Origin, SavedSearch
from tillproof.storage.files import FORMAT, Document
from tillproof.targets.solutions import Solution

TRIALS, INDEX = "trials", "index.html"
_MOST_STEPS = 100


def origin_of(solution: Solution) -> Origin:
    return Origin(solution.task, solution.task, solution.digest, solution=solution)


class EvaluationFolder:
    """Nothing that was paid for is ever written over."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def locked(self) -> Iterator[None]:
        """A second command on the folder waits, and so does not pay for the same trials."""
        with paths.locked(self.path / ".lock"):
            yield

    def trials(self) -> list[Trial]:
        found = sorted(self.path.glob(f"{TRIALS}/*/trial.json"))
        return [files.read_record(file, "a trial", format1.Trial, Trial) for file in found]

    def exchanges(self, trial: Trial) -> list[Exchange]:
        found = sorted((self.path / TRIALS / trial.id).glob("exchange-*.json"))
        return [files.read_record(file, "a request with its reply", format1.Exchange, Exchange) for file in found]

    def judgement(self, trial: Trial) -> Judgement | None:
        file = self.path / TRIALS / trial.id / "verdict.json"
        return files.read_record(file, "a trial's verdict", format1.Judgement, Judgement) if file.exists() else None

    def save_exchange(self, trial: Trial, exchange: Exchange) -> None:
        folder = self.path / TRIALS / trial.id
        number = len(self.exchanges(trial)) + 1
        files.write_record(folder / "trial.json", format1.Trial, trial, indent=2)
        files.write_record(folder / f"exchange-{number:03}.json", format1.Exchange, exchange, indent=2)

    def save_judgement(self, trial: Trial, judgement: Judgement) -> None:
        files.write_record(self.path / TRIALS / trial.id / "verdict.json", format1.Judgement, judgement, indent=2)

    def save_search(self, name: str, solution: Solution, search: Search, ruling: Ruling | None) -> Grade:
        folder, origin = self.path / "graded" / name, origin_of(solution)
        ownership.discard(folder)
        ownership.write(folder / solution.file, solution.code.encode(errors="replace"))
        document = documents.of_scan(solution.task, search, 0, archive.save(folder, origin, search, all_runs=False))
        document = documents.of_attack(ruling, document) if ruling else document
        if search.findings or search.unknown or ruling:
            results = Results(folder, document, {"": SavedSearch(origin, search)})
            ownership.write(folder / outputs.PAGE, page.document(results))
        files.write(folder / RESULT_FILE, document | {"grader": grader_version()}, 2)
        return _grade_of(name, document)

    def saved_grade(self, name: str) -> Grade | None:
        file = self.path / "graded" / name / RESULT_FILE
        return _grade_of(name, files.read(file, "a result")) if file.exists() else None

    def counterexample(self, judgement: Judgement) -> tuple[str, str] | None:
        """The attack that was confirmed, and its story."""
        folder = self.path / judgement.report
        for finding in files.read(folder / RESULT_FILE, "a result")["findings"][:1]:
            name = Path(finding["attack"]).name
            history = archive.read_finding(folder / "findings" / name).run.history
            steps = [story.sentence(history, at, 240) for at in range(len(history.steps))][:_MOST_STEPS]
            told = [f"It broke {finding['invariant']}: {finding['summary']} The steps were:", *steps]
            return (folder / "attacks" / name).read_text("utf-8"), "\n".join(told)
        return None

    def summarise(self, extra: Document) -> Document:
        judged = [(trial, judgement) for trial in self.trials() if (judgement := self.judgement(trial))]
        costs = [exchange.cost for trial in self.trials() for exchange in self.exchanges(trial)]
        document = {
            "format": FORMAT,
            "grader": grader_version(),
            "folder": str(self.path),
            "cost": None if None in costs else round(sum(filter(None, costs)), 4),
            "tables": tables.of_run(judged),
            "trials": [self._line(*one) for one in judged],
            **extra,
        }
        files.write(self.path / RESULT_FILE, document, 2)
        ownership.write(self.path / INDEX, scoreboard.page(document))
        return document

    def _line(self, trial: Trial, judgement: Judgement) -> Document:
        asked = convert.dump(format1.Trial, trial)
        replay = Path(judgement.report, outputs.PAGE)
        sent, today = self.exchanges(trial)[-1].request, request_for(trial, Model(trial.model))
        return {
            "id": trial.id,
            **{key: asked[key] for key in ("part", "model", "task", "arm", "attempt", "subject")},
            **convert.dump(format1.Judgement, judgement),
            "replay": str(replay) if judgement.report and (self.path / replay).exists() else None,
            "outdated_prompt": any(sent[key] != today[key] for key in ("system", "messages")),
        }


def existing(path: Path) -> EvaluationFolder:
    if not (path / TRIALS).is_dir():
        raise BadInput(f"{path} holds no trials. Give the --out folder of `eval write` or `eval review`.")
    return EvaluationFolder(path)


def _grade_of(name: str, document: Document) -> Grade:
    told = [f"{one['id']}: {one['summary']}" for one in document["findings"]]
    told += [one["why"] for one in document["unknown"]]
    return Grade(document.get("status") or document["verdict"], "".join(told[:1]), f"graded/{name}")
