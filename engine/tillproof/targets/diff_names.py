"""Rewrites a diff that names its files by absolute paths, or compares two copies, so that it names the shop's own."""

import codecs
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

Name = tuple[str, ...]
"""A path's parts. An absolute one begins with an empty part."""

_HUNK = re.compile(rb"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_GIT = re.compile(rb'diff --git ("a/.*?"|a/.*?) ("b/.*"|b/.*?)\r?\n?')
_MOVE = re.compile(rb"((?:rename|copy) (from|to) )(.*?)\r?\n?")
_SIDE = re.compile(rb"(--- |\+\+\+ )([^\t\r\n]*)(.*)", re.DOTALL)
_NOTHING = ("", "dev", "null")


@dataclass
class _File:
    """The part of a diff that is about one file."""

    headers: list[int] = field(default_factory=list)
    """The numbers of the lines that name it."""
    old: Name = ()
    new: Name = ()
    moves: bool = False


@dataclass(frozen=True)
class Shop:
    folder: Name
    """Where its source is on this machine."""
    has: Callable[[str], bool]

    def inside(self, name: Name) -> Name | None:
        """git drops an absolute path's first slash. Yet in a source at /app, `app/x` may be just what it says."""
        bare = self.folder[1:]
        return _below(name, self.folder, None if self.has(bare[0]) else bare)

    def holds(self, name: Name) -> bool:
        return bool(name and name[0]) and ".." not in name and self.has("/".join(name))


def rewritten(diff: bytes, shop: Shop) -> bytes:
    """Any other diff stays as it is."""
    lines = re.findall(rb"[^\n]*\n|[^\n]+", diff)
    files = list(_files(lines))
    tops = next(filter(None, (_tops(file, shop) for file in files)), ())
    names = [_names(file, shop, tops) for file in files]
    if names == [(file.old, file.new) for file in files]:
        return diff
    for file, (old, new) in zip(files, names, strict=True):
        for number in file.headers:
            lines[number] = _header(lines[number], old, new)
    return b"".join(lines)


def _names(file: _File, shop: Shop, tops: Sequence[Name]) -> tuple[Name, Name]:
    tops = [*tops, *(("", *top) for top in tops if top)]  # git keeps the first slash only in a renaming
    old, new = (_below(name, *tops) or shop.inside(name) for name in (file.old, file.new))
    if file.moves:
        return old or file.old, new or file.new
    own = old if old and old == new else _own(file, shop) or shop.inside(file.old) or shop.inside(file.new)
    return (own, own) if own else (file.old, file.new)


def _files(lines: Sequence[bytes]) -> Iterator[_File]:
    file, has_sides, left = _File(), True, [0, 0]
    for number, line in enumerate(lines):
        if max(left) > 0 and not line.startswith((b"@@ ", b"diff ")):  # a hunk's lines can look like headers
            left = [count - (line[:1] not in (other, b"\\")) for count, other in zip(left, (b"+", b"-"), strict=True)]
        elif hunk := _HUNK.match(line):
            left = [int(count or 1) for count in hunk.groups()]
        elif line.startswith(b"diff --git "):
            yield from [file] if file.old else []
            both = _GIT.fullmatch(line) if len(line) < 10_000 else None
            file = _File([number], _name(both[1])[1:], _name(both[2])[1:]) if both else _File([number])
            has_sides, left = False, [0, 0]
        elif move := _MOVE.fullmatch(line):
            file.headers.append(number)
            file.moves = True
            file.old, file.new = (_name(move[3]), file.new) if move[2] == b"from" else (file.old, _name(move[3]))
        elif line.startswith(b"+++ ") and number and lines[number - 1].startswith(b"--- "):
            if has_sides:
                yield from [file] if file.old else []
                file = _File()
            file.headers += [number - 1, number]
            has_sides = True
            old, new = (_name(re.split(rb"[\t\r\n]", lines[at][4:])[0]) for at in (number - 1, number))
            if old[:1] in (("a",), _NOTHING[:1]) and new[:1] in (("b",), _NOTHING[:1]):
                old, new = (name[1:] if name[0] else name for name in (old, new))
            if not file.moves:
                file.old, file.new = new if old == _NOTHING else old, old if new == _NOTHING else new
    yield from [file] if file.old else []


def _name(written: bytes) -> Name:
    if len(written) > 1 and written[:1] == written[-1:] == b'"':
        try:
            written = codecs.decode(written[1:-1], "unicode_escape").encode("latin-1")
        except ValueError:
            return ()
    first, *others = os.fsdecode(written).split("/")
    return tuple(part for part in (first, *filter(None, others)) if part != ".")


def _below(name: Name, *tops: Name | None) -> Name | None:
    fitting = [top for top in tops if top is not None and name[: len(top)] == top]
    return (name[max(map(len, fitting)) :] or None) if fitting else None


def _own(file: _File, shop: Shop) -> Name | None:
    """The shop's file that is meant. No folder that both sides share is dropped, but for those that hold the shop."""
    if file.old == file.new and file.old[0]:
        return None
    backwards = zip(reversed(file.old), reversed(file.new), strict=False)
    shared = tuple(part for part, _ in takewhile(lambda pair: pair[0] == pair[1], backwards))[::-1]
    sides = [name for name in (shop.inside(side) or side for side in (file.old, file.new)) if shop.holds(name)]
    if len(set(sides)) == 1:
        return sides[0]
    homes = (at for at in range(1, len(shared)) if shared[at - 1] == shop.folder[-1])
    below_home = [shared[at:] for at in homes if not shared[0] or shared[:at] == shop.folder[-at:]]
    # Of `x.js` and `x.js.orig`, the shorter.
    guesses = [shared, *sorted(sides, key=lambda name: len("/".join(name))), *below_home]
    return next(filter(shop.holds, guesses), None)


def _tops(file: _File, shop: Shop) -> tuple[Name, Name] | None:
    """The two folders that were compared."""
    own = None if file.moves else _own(file, shop)
    if own is None or not file.old[-len(own) :] == own == file.new[-len(own) :]:
        return None
    return file.old[: -len(own)], file.new[: -len(own)]


def _header(line: bytes, old: Name, new: Name) -> bytes:
    if move := _MOVE.fullmatch(line):
        return move[1] + _quoted(old if move[2] == b"from" else new) + b"\n"
    if side := _SIDE.fullmatch(line):
        name = _quoted(("a", *old) if side[1] == b"--- " else ("b", *new))
        return line if _name(side[2]) == _NOTHING else side[1] + name + side[3]
    return b"diff --git %b %b\n" % (_quoted(("a", *old)), _quoted(("b", *new)))


def _quoted(name: Name) -> bytes:
    plain = os.fsencode("/".join(name))
    escaped = re.sub(rb'[^!-~]|["\\]', lambda found: b"\\%03o" % found[0][0], plain)
    return plain if escaped == plain else b'"%b"' % escaped
