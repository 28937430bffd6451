"""The patches in saved results: stored without their secrets, and found whole again for a replay."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tillproof.core.wording import fits
from tillproof.errors import BadInput, Explained
from tillproof.redaction import diffs
from tillproof.redaction.redactor import Redactor
from tillproof.storage.archive import Origin
from tillproof.targets import load, patches, secrets
from tillproof.targets.patches import Patch


def patched(origin: Origin, changes: Iterable[Patch], redactor: Redactor) -> Origin:
    changes = list(changes)
    redactor.learn(value for patch in changes for value in secrets.of_patch(patch))
    stored, withheld = [], dict(origin.withheld)
    for index, patch in enumerate(changes):
        text, is_whole = diffs.redacted(patch.diff.decode(errors="surrogateescape"), redactor)
        stored.append(text.encode(errors="surrogateescape").decode("latin-1"))
        if not is_whole:
            withheld.setdefault(index, str(Path(patch.name).absolute()) if _is_file(patch.name) else "")
    return replace(origin, diffs=tuple(stored), withheld=tuple(withheld.items()))


def redacted(origin: Origin, redactor: Redactor) -> Origin:
    """One that was read from a file."""
    recall(origin, redactor)
    return patched(origin, (Patch("", diff.encode("latin-1")) for diff in origin.diffs), redactor)


def recall(origin: Origin, redactor: Redactor) -> None:
    """Learns the target's secrets, if it is still at hand. A saved file makes us fetch nothing."""
    with suppress(Explained, OSError, ValueError):
        target = load.load(origin.given)
        redactor.learn(secrets.of_target_file(target.spec) if target.spec.source.git else secrets.fetched(target))


def patches_of(origin: Origin, offered: Patch | None = None) -> tuple[Patch, ...]:
    """One that lost its secrets is taken from `offered`, or from the file that it came from, if either is the same."""
    withheld, found = dict(origin.withheld), []
    for index, diff in enumerate(origin.diffs):
        if index not in withheld:
            found.append(Patch("the finding's patch", diff.encode("latin-1")))
            continue
        same = (one for one in _candidates(withheld[index], offered) if fits(diff, one.diff.decode("latin-1")))
        if (whole := next(same, None)) is None:
            remedy = f"Put it back at {withheld[index]}, or replay" if withheld[index] else "Replay"
            raise BadInput(
                "This finding needs a patch that held a secret, and so was not saved whole. "
                f"{remedy} with --as-it-is --patch FILE."
            )
        found.append(whole)
    return tuple(found)


def _candidates(file: str, offered: Patch | None) -> Iterator[Patch]:
    if offered:
        yield offered
    with suppress(BadInput):
        if _is_file(file):
            yield patches.read(Path(file))


def _is_file(name: str) -> bool:
    try:
        return Path(name).is_file()
    except OSError:
        return False
