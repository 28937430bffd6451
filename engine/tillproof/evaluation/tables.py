"""Counts judged trials, and compares models and arms."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import Any

from tillproof.evaluation import statistics
from tillproof.evaluation.statistics import ALPHA, Count
from tillproof.evaluation.trials import UNSCORED, Judged, Judgement, Part, Word

Json = dict[str, Any]

_ALARMS = (Word.UPHELD, Word.NOT_UPHELD)


def of_run(judged: Sequence[Judged]) -> Json:
    """One table for each part that has trials."""
    parts = {part: [one for one in judged if one[0].part is part] for part in Part}
    return {part: _table(part, own) for part, own in parts.items() if own}


def _table(part: Part, judged: list[Judged]) -> Json:
    groups: dict[tuple[str, str], list[Judged]] = defaultdict(list)
    for one in judged:
        groups[one[0].model, one[0].arm].append(one)
    measure = _reviewing if part is Part.REVIEW else _writing
    rows = [
        {"model": model, "arm": arm, "trials": len(own), **measure(own), "apart": _apart(own)}
        for (model, arm), own in sorted(groups.items())
    ]
    comparisons = list(_comparisons(part, judged))
    warnings = [
        f"This sample cannot separate {one['first']} from {one['second']} (p = {one['stratified_p']:.2f}). "
        "`tillproof eval power` says how many trials could."
        for one in comparisons
        if one["stratified_p"] >= ALPHA
    ]
    return {"rows": rows, "comparisons": comparisons, "warnings": warnings}


def _why_apart(judgement: Judgement) -> Word | None:
    """Of code that could not be graded, only upheld alarms are decided. To count those alone would flatter a rate."""
    if judgement.word in UNSCORED:
        return judgement.word
    return Word.UNKNOWN if judgement.subject_verdict == Word.UNKNOWN else None


def _scored(judged: list[Judged]) -> list[Judged]:
    return [one for one in judged if not _why_apart(one[1])]


def _count(judged: list[Judged], *words: Word) -> Count:
    return sum(judgement.word in words for _, judgement in judged), len(judged)


def _rate(count: Count) -> Json:
    return {"count": count[0], "of": count[1], "interval": [round(end, 6) for end in statistics.wilson(count)]}


def _apart(judged: list[Judged]) -> dict[str, int]:
    return dict(sorted(Counter(why.value for _, judgement in judged if (why := _why_apart(judgement))).items()))


def _writing(judged: list[Judged]) -> Json:
    scored = _scored(judged)
    names = sorted({trial.task for trial, _ in scored})
    tasks = {name: _count([one for one in scored if one[0].task == name], Word.PASS) for name in names}
    most = min((trials for _, trials in tasks.values()), default=0)
    return {
        "passed": _rate(_count(scored, Word.PASS)),
        "pass^k": {str(k): statistics.pass_all(list(tasks.values()), k) for k in range(1, most + 1)},
        "tasks": {name: list(count) for name, count in tasks.items()},
    }


def _reviewing(judged: list[Judged]) -> Json:
    scored = _scored(judged)
    buggy, clean = ([one for one in scored if one[1].subject_verdict == word] for word in (Word.FAIL, Word.PASS))
    said: dict[tuple[str, str], list[bool]] = defaultdict(list)
    for trial, judgement in scored:
        said[trial.task, trial.subject].append(judgement.word in _ALARMS)
    repeated = [alarms for alarms in said.values() if len(alarms) > 1]
    return {
        "bugs flagged": _rate(_count(buggy, *_ALARMS)),
        "bugs proven": _rate(_count(buggy, Word.UPHELD)),
        "false alarms": _rate(_count(clean, Word.NOT_UPHELD)),
        "new bugs proven": _count(clean, Word.UPHELD)[0],
        "alarms upheld": _rate(_count([one for one in scored if one[1].word in _ALARMS], Word.UPHELD)),
        "same verdict": _rate((sum(len(set(alarms)) == 1 for alarms in repeated), len(repeated))),
    }


def _comparisons(part: Part, judged: list[Judged]) -> Iterator[Json]:
    """Of passes, or for reviews of bugs proven. Trials are compared only with others of the same task and code."""
    scored = [one for one in _scored(judged) if part is not Part.REVIEW or one[1].subject_verdict == Word.FAIL]
    for varied, fixed in (("model", "arm"), ("arm", "model")):

        def stratum(one: Judged, fixed: str = fixed) -> tuple[str, ...]:
            return getattr(one[0], fixed), one[0].task, one[0].language, one[0].subject

        for names in combinations(sorted({getattr(trial, varied) for trial, _ in scored}), 2):
            first, second = ([one for one in scored if getattr(one[0], varied) == name] for name in names)
            yield {"between": f"{varied}s", "first": names[0], "second": names[1], **_compared(first, second, stratum)}


def _compared(first: list[Judged], second: list[Judged], stratum: Callable[[Judged], tuple[str, ...]]) -> Json:
    def good(judged: list[Judged], key: tuple[str, ...] | None = None) -> Count:
        return _count([one for one in judged if key in (None, stratum(one))], Word.PASS, Word.UPHELD)

    strata = [(good(first, key), good(second, key)) for key in sorted(set(map(stratum, first + second)))]
    return {
        "counts": [list(good(first)), list(good(second))],
        "fisher_p": statistics.fisher(good(first), good(second)),
        "stratified_p": statistics.stratified(strata),
        "difference": statistics.difference(strata),
    }
