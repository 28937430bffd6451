"""The command that measures tillproof itself."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Annotated, Any

import structlog
import typer

from tillproof.cli import flags
from tillproof.cli.session import Session, explaining, stdout, tell
from tillproof.commands.bench import caught, frontrun, memory, mutation, searches, timing
from tillproof.commands.bench.measurement import Measurement
from tillproof.report import terminal
from tillproof.storage import files
from tillproof.storage.files import FORMAT, Document
from tillproof.storage.folder import Folder
from tillproof.targets import load

log = structlog.get_logger()

_PARTS: dict[str, tuple[Callable[[str], Measurement], str]] = {
    "search.evershop": (partial(searches.saving, "evershop"), "at least 5"),
    "search.demo": (partial(searches.saving, load.DEMO), "at least 4"),
    "search.lost": (searches.lost, "0"),
    "search.proof": (searches.proof, "at most 1.3"),
    "search.first_failure": (searches.first_failure, "at most 0.1"),
    "overhead.demo": (partial(timing.overhead, load.DEMO), "at most 2.5"),
    "overhead.evershop": (partial(timing.overhead, "evershop"), "at most 3.2"),
    "overhead.mariadb": (partial(timing.overhead, f"{load.DEMO}-mariadb"), "at most 1.3 times overhead.demo"),
    "growth.rows": (timing.rows, "at most 1.3"),
    "growth.memory": (memory.growth, "at most 1.2"),
    "speedup": (timing.speedup, "at least 1.5"),
    "frontrun": (frontrun.compare, "no fewer found, no false alarm"),
    "caught": (caught.count, "all, by the search"),
    "mutation": (mutation.count, "all that are not harmless"),
}
_NAMES = tuple(dict.fromkeys([*_PARTS, *(key.partition(".")[0] for key in _PARTS)]))


def bench(
    only: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="Measure only this, such as overhead.demo. Repeatable.")
    ] = None,
    as_json: flags.Json = False,
    sandbox: flags.Sandbox = "auto",
    verbose: flags.Verbose = False,
) -> None:
    """Measure tillproof's speed, and what it catches."""
    with explaining(as_json) as redactor:
        for name in only or ():
            flags.require("--only", name, _NAMES)
        keys = [key for key in _PARTS if not only or key in only or key.partition(".")[0] in only]
        backend, session = flags.backend(sandbox), Session(Folder(None, "bench"), redactor, as_json, verbose)
        measures: dict[str, Measurement] = {}
        with session.working():
            for key in keys:
                log.info("progress", doing=f"Measuring {key}")
                measures[key] = _PARTS[key][0](backend)
                # After each part, so that one that fails loses no other.
                files.write(session.folder.path / "bench.json", _document(measures), indent=2)
        tell(f"The figures are in {session.folder.path / 'bench.json'}", "dim")
        if as_json:
            print(json.dumps(_document(measures), indent=2))
            return
        grid = terminal.table("Key", "figure", "aim")
        for key, measure in measures.items():
            for number, (name, figure) in enumerate(_flat(key, measure.figure)):
                grid.add_row(name, f"{figure:.4g}", "" if number else _PARTS[key][1])
        stdout.print(grid)


def _document(measures: Mapping[str, Measurement]) -> Document:
    document: Document = {"format": FORMAT}
    for key, measure in measures.items():
        outer, _, inner = key.partition(".")
        figure = round(measure.figure, 2) if isinstance(measure.figure, float) else measure.figure
        document[outer] = document.get(outer, {}) | {inner: figure} if inner else figure
    return document | {"details": {key: measure.details for key, measure in measures.items()}}


def _flat(key: str, figure: Any) -> Iterator[tuple[str, float]]:
    if isinstance(figure, Mapping):
        for inner, value in figure.items():
            yield from _flat(f"{key}.{inner}", value)
    else:
        yield key, round(figure, 2)
