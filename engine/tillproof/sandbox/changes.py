"""Saves what commands did to a tree's files, and does it again to a like tree.

It is all done inside a sandbox. There no link can lead out, and it does not matter how overlays mark what is removed.
"""

from pathlib import Path

from tillproof.errors import MachineUnfit
from tillproof.machine import paths
from tillproof.sandbox.interface import Limits, Mount, Sandbox, Spec, Tree
from tillproof.sandbox.output import Finished, run

Listing = dict[bytes, bytes]
"""For each path: its type as one letter, its mode, and for all but a folder what changes whenever it is written."""

_LIST = r"find . -type d -printf '%p\0%y%m\0' -o -printf '%p\0%y%m %i %s %C@\0' >/out/list"
_PACK = "tar --create --format=posix --file=/out/files.tar --no-recursion --null --files-from=/out/written"
_UNPACK = "xargs -0 rm -rf -- </out/removed && tar --extract -p --delay-directory-restore --file=/out/files.tar"


class Changes:
    def __init__(self, sandbox: Sandbox, tree: Tree, limits: Limits, folder: Path) -> None:
        """`folder` is where they are saved, and one that sandboxes may write to."""
        self._sandbox, self._tree, self._limits, self._folder = sandbox, tree, limits, folder

    def listing(self) -> Listing | None:
        """None if some of it cannot be read."""
        finished, file = self._run(_LIST), self._folder / "list"
        words = [] if finished.code else file.read_bytes().split(b"\0")
        file.unlink(missing_ok=True)
        return dict(zip(words[::2], words[1::2], strict=False)) or None

    def save(self, before: Listing | None) -> bool:
        """False if they could not be done again."""
        after = self.listing()
        if before is None or after is None:
            return False
        if after == before:
            return True
        written = [name for name in after if after[name] != before.get(name)]
        removed = [name for name in before if before[name][:1] != after.get(name, b"")[:1]]
        holders = (before.get(name.rpartition(b"/")[0], b"d7") for name in (*written, *removed))
        if any(after[name][:1] not in b"fdl" for name in written) or any(b"d0" <= it < b"d7" for it in holders):
            return False  # a socket, say, or a change in a read-only folder
        for file, names in (("written", written), ("removed", removed)):
            (self._folder / file).write_bytes(b"".join(name + b"\0" for name in names))
        self._sandbox.hand_over(self._folder)
        return self._run(_PACK).code == 0

    def redo(self) -> None:
        if (self._folder / "files.tar").exists() and (finished := self._run(_UNPACK)).code:
            remedy = f"Make room on that disk, or {paths.SCRATCH_REMEDY}."
            raise MachineUnfit(f"Could not unpack the shop's cached files into {self._folder}. {remedy}", finished.log)

    def _run(self, script: str) -> Finished:
        mounts = (Mount(self._folder, "/out", writable=True),)
        return run(self._sandbox, Spec(("sh", "-c", script), tree=self._tree, mounts=mounts, limits=self._limits))
