"""Throwaway copies of a shop's files: overlays where the sandbox can mount them, else real copies."""

import os
import subprocess
from pathlib import Path

from tillproof.errors import MachineUnfit
from tillproof.machine import paths
from tillproof.sandbox.contents import NOBODY, is_root
from tillproof.sandbox.interface import Sandbox, Spec, Tree
from tillproof.sandbox.output import run


class Copies:
    overlays = True

    def branch(self, tree: Tree, folder: Path) -> Tree:
        top = folder / "files"
        top.mkdir(parents=True)
        (folder / "work").mkdir()
        self.hand_over(folder)
        if self.overlays:
            return Tree((*tree.layers, top))
        copy(f"{tree.layers[-1]}/.", top)
        return Tree((top,))

    def hand_over(self, folder: Path) -> None:
        if is_root():
            for path in (folder, *folder.rglob("*")):
                os.lchown(path, NOBODY, NOBODY)


def copy(source: Path | str, into: Path, *, shares: bool = False) -> None:
    """Follows no link. A copy that `shares` its files takes no room, but nothing may write to one of them."""
    command = ["cp", "-a", "--link" if shares else "--reflink=auto", str(source), str(into)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise MachineUnfit(f"Could not copy the shop to {into}. Make room there.", done.stderr)


def mounts_overlays(sandbox: Sandbox, folder: Path) -> bool:
    """Older bubblewraps have no overlays, and some file systems cannot hold one."""
    (folder / "lower" / "folder").mkdir(parents=True)
    sandbox.hand_over(folder)
    try:
        tree = sandbox.branch(Tree((folder / "lower",)), folder / "copy")
        return run(sandbox, Spec(("rmdir", "folder"), tree=tree)).code == 0
    except MachineUnfit:
        return False
    finally:
        paths.remove(folder)
