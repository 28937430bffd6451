"""Which of a patch's new lines the runs reached. The shop's own processes say so, so it decides nothing."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import takewhile
from re import match

_CODE = (".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx", ".py", ".php")


@dataclass(frozen=True)
class NewLine:
    file: str
    line: int
    in_diff: int
    """Its place among the diff's own lines, from 0."""


@dataclass(frozen=True)
class Reach:
    unreached: tuple[NewLine, ...]
    """Those at which a statement begins."""
    unwatched: tuple[str, ...]
    """Files that were never loaded, or only as part of a bundle."""


def new_lines(diff: str, read: Callable[[str], str]) -> Iterator[NewLine]:
    """Each hunk is looked for in the patched file, since a patch may fit at other lines than it names."""
    lines, name = diff.replace("\r\n", "\n").split("\n"), ""
    for at, line in enumerate(lines):
        if line.startswith("+++ ") and lines[at - 1].startswith("--- "):
            parts = line[4:].partition("\t")[0].strip('"').split("/")
            name = next(filter(read, ("/".join(parts[skipped:]) for skipped in range(len(parts)))), "")
        elif name.endswith(_CODE) and (head := match(r"@@ -\S+ \+(\d+)(?:,(\d+))?", line)):
            body = takewhile(lambda place: lines[place][:1] in " +-\\", range(at + 1, len(lines)))
            kept = [place for place in body if lines[place][:1] in " +"][: int(head[2] or 1)]
            first = _found(read(name), [lines[place][1:] for place in kept], int(head[1]))
            added = [(first + n, place) for n, place in enumerate(kept) if first and lines[place].startswith("+")]
            yield from (NewLine(name, *places) for places in added)


def of(lines: Mapping[int, NewLine], told: str) -> Reach:
    """An adapter names a line by its place in the diff. Its file was `loaded`, it `can` run, or it `ran`."""
    events = set(told.split("\n"))
    loaded = {line.file for place, line in lines.items() if f"loaded {place}" in events}
    unreached = (line for place, line in lines.items() if f"can {place}" in events and f"ran {place}" not in events)
    return Reach(tuple(unreached), tuple(dict.fromkeys(one.file for one in lines.values() if one.file not in loaded)))


def _found(text: str, hunk: list[str], named: int) -> int:
    """The hunk's first line, or 0."""
    lines, wanted = [line.strip() for line in text.split("\n")], [line.strip() for line in hunk]
    starts = (at + 1 for at in range(len(lines)) if lines[at : at + len(wanted)] == wanted)
    return min(starts, key=lambda start: abs(start - named), default=0)
