"""A short Markdown summary, for a job's page or a pull request. A shop's text appears only in code blocks."""

from collections.abc import Iterator

from tillproof.core import story, timeline
from tillproof.core.wording import counted, fenced
from tillproof.report.results import Results

_MOST_CAUSES = 20
_LISTS = {
    "new": "Added by this change",
    "gone": "In the baseline, and no longer found",
    **{key: key.title() for key in ("claimed", "fixed", "introduced", "undecided", "reasons", "cautions")},
}


def document(results: Results) -> bytes:
    return "\n".join(_parts(results)).encode()


def _parts(results: Results) -> Iterator[str]:
    given, search = results.document, results.latest
    yield f"## tillproof: {results.word}\n"
    yield fenced(f"{given['target']}: {results.bound}")
    if "known" in given:
        yield f"{counted(len(given['new']), 'new finding')}, and {len(given['known'])} known from the baseline.\n"
    lists = {title: given.get(key) for key, title in _LISTS.items()}
    lists["UNKNOWN"] = [f"{doubt.scenario}: {doubt.why}" for doubt in search.unknown] if search else []
    lists["Not exercised"] = [f"{check.invariant}: {check.why}" for check in search.not_exercised] if search else []
    unreached = (given.get("reach") or {}).get("unreached", ())
    lists["New lines that no run reached"] = [f"{one['file']}:{one['line']}" for one in unreached]
    for title, lines in lists.items():
        yield from (f"### {title}\n", fenced("\n".join(lines))) if lines else ()
    causes = search.causes if search else ()
    for cause in causes[:_MOST_CAUSES]:
        is_old = all(map(results.is_excused, (cause.id, *cause.same_cause)))
        yield f"### `{cause.id}`, {cause.harm.severity}{' (there before)' if is_old else ''}\n"
        lines = [
            *dict.fromkeys([cause.harm.headline, cause.verdict.summary]),
            *story.tell(cause),
            *timeline.told(cause.run.history),
        ]
        if why := story.why(cause):
            lines.append(f"Cause: {why}")
        if cause.harm.remedy:
            lines.append(f"Usual remedy: {cause.harm.remedy}")
        if cause.same_cause:
            lines.append(f"Also shows as {', '.join(cause.same_cause)}")
        yield fenced("\n".join(lines))
    if len(causes) > _MOST_CAUSES:
        yield f"{len(causes) - _MOST_CAUSES} more causes are in report.html.\n"
    yield "These results come from a simulated provider.\n"
