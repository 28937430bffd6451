"""Reads a patch, says whether it keeps to the shop's source, and applies it to a copy."""

import codecs
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from tillproof.errors import BadInput
from tillproof.sandbox.interface import SHOP, Mount, Runtime, Sandbox, Spec, Tree
from tillproof.sandbox.output import Finished, run
from tillproof.targets import dependencies, diff_names, limits
from tillproof.targets.load import FILE_NAME, Target
from tillproof.targets.packages import Packages

MOST_FILES = 20_000

_PATCH = "/run/tillproof/patch"
_LOOKS = re.compile(
    r"process\.(?:env(?:\.\w+)?|execArgv|ppid)|/proc/|hostname\(|os\.environ|getenv\(|sys\.modules|\$_ENV|ini_get\("
)
_OUR_NAMES = re.compile(rb"(?m)^\+.*?(TILLPROOF_\w*|/(?:run|opt)/tillproof|x-tillproof|tillproof_preload|Tillproof\\)")
_COLOUR = re.compile(rb"\x1b\[[0-9;]*[mK]")
_COLOURED_HEADER = re.compile(rb"(?m)^(?:\x1b\[[0-9;]*m)+(?:diff --git |\+\+\+ )")
_LINK_MODE = re.compile(rb"(?m)^(new file mode|new mode|index \S+) 1[26]0000\r?$")
_NEW_NAME = re.compile(rb"\n(?:--- .*\n\+\+\+|rename to|copy to) (.*)")
_BOTH_NAMES = re.compile(rb"\ndiff --git (.*)")
_LEFT_OUT = re.compile(rb"(?m)^(?:Only in [^\n:]+: .+|(?:Binary files|Files|Symbolic links) .+ differ\r?$)")
_NOT_SOURCE = re.compile(r"[/ ](node_modules|vendor|\.?venv|\.git|__pycache__|\.DS_Store)([/:]|$)")
_NEEDS_A_FILE = re.compile(rb"(?m)^(@@ -[1-9]|deleted file mode|old mode|rename from|copy from)")
_TWO_TOPS = re.compile(rb'(?m)^--- "?([^/\t\n]+)/([^\t\n]+).*\n\+\+\+ "?(?!\1/)[^/\t\n]+/\2')
_MOVED_FROM = re.compile(rb"(?m)^(?:rename|copy) from \"?(.*?)\"?\r?$")


@dataclass(frozen=True)
class Patch:
    name: str
    diff: bytes


@dataclass(frozen=True)
class Fit:
    """How a patch's paths map onto the shop's files."""

    diff: bytes
    options: tuple[str, ...]
    root: str


class ForbiddenChange(BadInput):
    """The patch touches something other than the shop's source."""

    def __init__(self, *reasons: str) -> None:
        super().__init__(" ".join(reasons))
        self.reasons = reasons


def read(file: Path) -> Patch:
    # It stays bytes, since a shop's files may be in any encoding.
    diff = limits.read_bytes(file, limits.PATCH).removeprefix(codecs.BOM_UTF8)
    if _COLOURED_HEADER.search(diff):
        diff = _COLOUR.sub(b"", diff)
    _require_whole(file, diff)
    if not re.search(rb"(?m)^(diff --git |\+\+\+ )", diff):
        raise BadInput(
            f"{file} holds no change in unified diff format, or is in UTF-16, as PowerShell's `>` writes it. "
            "Make it with `git diff --output=FILE` or `diff -u`."
        )
    _check_limits(patch := Patch(str(file), diff))
    return patch


def _require_whole(file: Path, diff: bytes) -> None:
    """Where `diff -r` leaves a change out, it says so in a line that git passes over."""
    for found in _LEFT_OUT.finditer(diff):
        line = found[0].decode(errors="replace").strip()
        if not _NOT_SOURCE.search(line):
            remedy = "Make it with `diff -ruN`" if line.startswith("Only") else "Make it with `git diff --binary`"
            raise BadInput(f"{file} leaves a change out: `{line[:300]}`. {remedy}, or delete that line.")


def _check_limits(patch: Patch) -> None:
    limit, lines = limits.PATCH, b"\n" + patch.diff
    limit.check_size(patch.name, len(patch.diff))
    files = max(lines.count(b"\ndiff --git "), len(_NEW_NAME.findall(lines)))
    limit.check_count(patch.name, files, MOST_FILES, "files")
    # Copying and removing a tree both recurse.
    for header, names in ((_NEW_NAME, 1), (_BOTH_NAMES, 2)):
        for found in header.finditer(lines):
            limit.check_depth(f"A path in {patch.name}", found[1].count(b"/") // names)


def apply(sandbox: Sandbox, target: Target, packages: Packages, tree: Tree, patch: Patch, scratch: Path) -> None:
    """Raises ForbiddenChange, or BadInput if it does not apply. git runs in the sandbox, where no path can lead out."""
    _check_limits(patch)  # it may have come from git, a model or a finding
    git = _Git(sandbox, Runtime(target.spec.adapter), tree, scratch)
    roots = (*packages.roots, *packages.folders, ".")
    shop = diff_names.Shop(("", *_home(target)[1:]), lambda name: any(git.has(PurePosixPath(at, name)) for at in roots))
    patch = Patch(patch.name, diff_names.rewritten(patch.diff, shop))
    if found := _OUR_NAMES.search(patch.diff):
        raise ForbiddenChange(f"It uses {found[1].decode()}, which belongs to tillproof and not to the shop.")
    if _LINK_MODE.search(patch.diff):
        raise ForbiddenChange("It adds or changes a link, which could point outside the shop's source.")
    # Judged first by the names as written, so that a patch to a file outside the copy is refused, not just unfit.
    _refuse(_forbidden_paths(target, git.paths(Fit(_whole(patch.diff), ("-p0",), "."))))
    fit = _fit(git, target, packages, patch)
    names = git.paths(fit)
    _refuse(_forbidden_paths(target, names))
    # New lines at a file's very beginning or end fit a second time, unless their place is taken strictly.
    if git.fits_strictly(fit, "-R") and not git.fits_strictly(fit):
        raise _applied_already(patch)
    manifests = [f"{fit.root}/{name}" for name in names if dependencies.is_manifest(name)]
    before = [git.dependencies(name) for name in manifests]
    if (applied := git.apply(fit)).code:
        raise BadInput(f"{patch.name} does not apply to the shop's source.", applied.log)
    changed = [name for name, old in zip(manifests, before, strict=True) if git.dependencies(name) != old]
    _refuse(f"It changes the dependencies in {name.removeprefix('./')}." for name in changed)


def cautions(patch: Patch) -> Iterator[str]:
    """A patch that knows it is being tested cannot be wholly kept out, but it has to look at its surroundings."""
    lines = patch.diff.decode(errors="replace").splitlines()
    added, removed = ({word for line in lines if line[:1] == sign for word in _LOOKS.findall(line)} for sign in "+-")
    if new := sorted(added - removed):
        yield f"The patch newly reads its surroundings ({', '.join(new)}). Check that it does not detect the harness."


def _refuse(reasons: Iterator[str]) -> None:
    if found := tuple(dict.fromkeys(reasons)):
        raise ForbiddenChange(*found)


def _forbidden_paths(target: Target, names: list[str]) -> Iterator[str]:
    for name in names:
        parts = PurePosixPath(name).parts
        shown = re.sub(r"^[ab]/", "", name)
        if ".." in parts or ".git" in parts:
            yield f"It touches {shown}, which is outside the shop's source."
        elif parts and parts[-1] in (FILE_NAME, target.file.name):
            yield f"It touches {shown}, the target file."
        elif dependencies.owns(target.spec.adapter, shown):
            yield f"It touches {shown}, which belongs to the shop's dependencies."


def _whole(diff: bytes) -> bytes:
    """Editors drop a file's last newline."""
    return diff if diff.endswith(b"\n") else diff + b"\n"


def _home(target: Target) -> tuple[str, ...]:
    return (target.file.parent / target.spec.source.path).resolve().parts


def _applied_already(patch: Patch) -> BadInput:
    return BadInput(
        f"{patch.name} is already applied to the shop's source, or was made the wrong way round. "
        "The source must be as it was before the fix: undo it there, as with `git stash` or `git apply -R`."
    )


def _fit(git: "_Git", target: Target, packages: Packages, patch: Patch) -> Fit:
    """Paths may be relative to a package, to the source, or to a folder above it such as the repository's."""
    diff = _whole(patch.diff)
    spellings = list(dict.fromkeys([diff, diff.replace(b"\r\n", b"\n")]))
    prefixed = re.search(rb'(?m)^(--- "?a/|\+\+\+ "?b/|diff --git "?a/)', diff) is not None
    homes = [_home(target)]
    if target.spec.source.pypi:
        homes.append(("src",))  # as in a package's own repository
    # Such a patch applies almost anywhere, so the first fit need not be the one that was meant.
    only_adds = not _NEEDS_A_FILE.search(diff)
    prefixed |= only_adds and _TWO_TOPS.search(diff) is not None  # as from `diff -ruN old new`
    fits: list[Fit] = []
    failures: dict[Fit, str] = {}
    foreign: list[str] = []
    for strip in (1, 2, 3, 4, 5) if prefixed else (0, 1, 2, 3, 4, 5):
        for root in dict.fromkeys((*packages.roots, *packages.folders, ".")):
            for spelling in spellings:
                fit = Fit(spelling, (f"-p{strip}",), root)
                free = 0 if only_adds and not prefixed else 1
                if strip > free and not any(_drops_only(git, spelling, free, strip, home) for home in homes):
                    continue
                checked = git.apply(fit, "--check")
                if checked.code:
                    failures[fit] = checked.log
                elif outside := [name for name in git.paths(fit) if packages.is_foreign(f"{root}/{name}")]:
                    foreign += outside
                elif only_adds:
                    fits.append(fit)
                else:
                    return fit
    if fits:
        return _nearest(git, patch, fits)
    _refuse(f"It touches {name}, which belongs to the shop's dependencies." for name in foreign)
    if any(git.apply(fit, "--check", "-R").code == 0 for fit in failures):
        raise _applied_already(patch)
    # A hunk that fails says more than a file that was looked for in the wrong place.
    telling = min(failures.values(), key=lambda log: "No such file" in log or "can't cd" in log)
    raise BadInput(
        f"{patch.name} does not apply to the shop's source. Make it again from the source as it is.", telling
    )


def _nearest(git: "_Git", patch: Patch, fits: list[Fit]) -> Fit:
    """For new files: the reading by which the fewest new folders are needed."""
    readings: dict[tuple[PurePosixPath, ...], Fit] = {}
    for fit in fits:
        readings.setdefault(tuple(PurePosixPath(fit.root, name) for name in git.paths(fit)), fit)
    costs = {names: sum(not git.has(part) for name in names for part in (name, *name.parents)) for names in readings}
    best, *others = (names for names, cost in costs.items() if cost == min(costs.values()))
    if others:
        raise BadInput(
            f"{patch.name} only adds files, and could mean {best[0]} or {others[0][0]} in the shop's source. "
            "Let it also change a file that exists, or write its paths from a folder higher up."
        )
    return readings[best]


def _drops_only(git: "_Git", diff: bytes, free: int, strip: int, folders: tuple[str, ...]) -> bool:
    """True if the leading folders that `strip` drops, after the `free` ones, are those that the source is in."""
    names = git.paths(Fit(diff, (f"-p{free}",), "."))
    dropped = strip - free
    return bool(names) and all(PurePosixPath(name).parts[:dropped] == folders[-dropped:] for name in names)


class _Git:
    def __init__(self, sandbox: Sandbox, runtime: Runtime, tree: Tree, scratch: Path) -> None:
        self._sandbox, self._runtime, self._tree = sandbox, runtime, tree
        self._answer = scratch / "answer"
        scratch.mkdir()
        sandbox.hand_over(scratch)

    def apply(self, fit: Fit, *options: str) -> Finished:
        return self._apply(fit, "--unidiff-zero", *options)

    def fits_strictly(self, fit: Fit, *options: str) -> bool:
        return self._apply(fit, "--check", *options).code == 0

    def _apply(self, fit: Fit, *options: str) -> Finished:
        script = 'cd "$0" && git apply --whitespace=nowarn "$@"'
        return self._run(fit.diff, script, fit.root, *fit.options, *options, _PATCH)

    def paths(self, fit: Fit) -> list[str]:
        """Every file that it reads or writes, by git's own reading of it."""
        listing = self._capture(fit.diff, "git", "apply", "--numstat", "-z", *fit.options, _PATCH)
        listing += self._capture(fit.diff, "git", "apply", "--numstat", "-z", "-R", *fit.options, _PATCH)
        names = [entry.split(b"\t", 2)[-1] for entry in listing.split(b"\0") if entry] + _MOVED_FROM.findall(fit.diff)
        return [name.decode(errors="replace") for name in dict.fromkeys(names)]

    def has(self, name: PurePosixPath) -> bool:
        return any(os.path.lexists(layer / name) for layer in self._tree.layers)

    def dependencies(self, manifest: str) -> list[object]:
        return dependencies.listed_in(manifest, self._capture(b"", "cat", manifest))

    def _capture(self, diff: bytes, *argv: str) -> bytes:
        self._run(diff, '"$0" "$@" >/out/answer', *argv)
        return self._answer.read_bytes() if self._answer.is_file() and not self._answer.is_symlink() else b""

    def _run(self, diff: bytes, script: str, *arguments: str) -> Finished:
        mounts = (Mount(self._answer.parent, "/out", writable=True),)
        # With no repository, git cannot take a .git that `install` left for its root.
        env = {"GIT_DIR": f"{SHOP}/.no-repository"}
        spec = Spec(("sh", "-c", script, *arguments), env, self._runtime, self._tree, mounts, {_PATCH: diff})
        return run(self._sandbox, spec)
