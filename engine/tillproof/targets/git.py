"""The little git that runs on the host: fetching a source, and reading a revision as a diff."""

import os
import subprocess
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

from tillproof.errors import BadInput
from tillproof.machine import paths, programs
from tillproof.machine.cache import Cache, key_of
from tillproof.targets import limits

# A repository's own settings could otherwise name programs for git to run.
_SAFELY = ("-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null", "-c", "protocol.ext.allow=never")
_DIFF = ("diff", "--binary", "--relative", "--no-ext-diff", "--no-textconv", "--no-color", "--no-renames")


def checkout(url: str, ref: str, near: Path, folder: Path) -> None:
    """Puts the files of `ref` in `folder`. A relative URL is taken from `near`."""
    url = str(near / url) if (near / url).is_dir() else url
    with closing(Cache()) as cache:
        mirror = cache.made_once(f"git-{key_of(url)}", lambda _: None).folder
        with paths.locked(mirror / "tillproof.lock"):
            _git(mirror, "init", "--bare", "-q")
            _git(mirror, "fetch", "-q", "--prune", "--", url, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
            cache.measure(mirror)
            commit = _commit(mirror, ref)
            _git(mirror, "clone", "-q", "--mirror", "--", ".", str(folder / ".git"))
    _git(folder, "--git-dir=.git", "config", "core.bare", "false")
    _git(folder, "checkout", "-q", "--detach", commit)


def clone(url: str, into: Path) -> None:
    _git(Path.cwd(), "clone", "-q", "--", url, str(into))


def read_revision(folder: Path, revision: str) -> tuple[bytes, bytes]:
    """Two diffs: from the files as they are to the original, and from the original to the fix.

    The original is the files as they are, or BASE in BASE..REV, or the parent if REV is what is checked out.
    """
    base, dots, tip = revision.rpartition("..")
    tip = tip or "HEAD"
    if not dots and (to_fix := _diff_to(folder, tip)):
        return b"", to_fix
    base = base or ("HEAD" if dots else f"{tip}^")
    commits = _commit(folder, base), _commit(folder, tip)
    return _diff_to(folder, base), _git(folder, *_DIFF, "--src-prefix=a/", "--dst-prefix=b/", *commits, "--", ".")


def _diff_to(folder: Path, revision: str) -> bytes:
    # -R swaps the prefixes as well.
    return _git(folder, *_DIFF, "-R", "--src-prefix=b/", "--dst-prefix=a/", _commit(folder, revision), "--", ".")


def _commit(folder: Path, revision: str) -> str:
    try:
        return _git(folder, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").decode().strip()
    except BadInput as error:
        raise BadInput(f"git does not know the revision {revision!r} in {folder}.", error.log) from None


def _git(folder: Path, *arguments: str) -> bytes:
    command = [str(programs.need(programs.GIT)), *_SAFELY, *arguments]
    env = {**os.environ, "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}
    with (
        tempfile.TemporaryFile() as said,
        subprocess.Popen(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=said
        ) as git,
    ):
        assert git.stdout
        try:
            # Only a diff is ever long.
            output = limits.drain(f"The diff of {folder}", partial(git.stdout.read, 1 << 16), limits.PATCH)
        except BaseException:
            git.kill()
            raise
        if git.wait():
            said.seek(0)
            raise BadInput(f"`git {arguments[0]}` failed on the shop's source.", said.read().decode(errors="replace"))
    return output
