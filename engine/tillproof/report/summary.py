"""A short Markdown summary, for a job's page or a pull request. A shop's text appears only in code blocks."""

from collections.abc import Iterator

from tillproof.core import story, timeline
from tillproof.core.wording import counted, fenced
from tillproof.report.results import Results, worst_first

_MOST_CAUSES = 20


def document(results: Results) -> bytes:
    return "\n".join(_parts(results)).encode()


def _parts(results: Results) -> Iterator[str]:
    given, search = results.document, results.latest
    yield f"## tillproof: {results.word}\n"
    yield fenced(f"{given['target']}: {results.bound}")
    if "known" in given:
        yield f"{counted(len(given['new']), 'new finding')}, and {len(given['known'])} known from the baseline.\n"
    lists = {title: given.get(title.lower()) for title in ("Fixed", "Introduced", "Reasons", "Cautions")}
    lists["UNKNOWN"] = [f"{doubt.scenario}: {doubt.why}" for doubt in search.unknown] if search else []
    lists["Not exercised"] = [f"{check.invariant}: {check.why}" for check in search.not_exercised] if search else []
    for title, lines in lists.items():
        yield from (f"### {title}\n", fenced("\n".join(lines))) if lines else ()
    causes = worst_first(search.causes) if search else []
    for cause in causes[:_MOST_CAUSES]:
        is_old = all(map(results.is_excused, (cause.id, *cause.same_cause)))
        yield f"### `{cause.id}` (there before)\n" if is_old else f"### `{cause.id}`\n"
        lines = [cause.verdict.summary, *story.tell(cause), *timeline.told(cause.run.history)]
        if why := story.why(cause):
            lines.append(f"Cause: {why}")
        if cause.same_cause:
            lines.append(f"Also shows as {', '.join(cause.same_cause)}")
        yield fenced("\n".join(lines))
    if len(causes) > _MOST_CAUSES:
        yield f"{len(causes) - _MOST_CAUSES} more causes are in report.html.\n"
    yield "These results come from a simulated provider.\n"
