"""Watches a patch's new lines while its shop is searched."""

from collections import defaultdict
from functools import cache, partial

from tillproof.core import reach
from tillproof.core.reach import Reach
from tillproof.execution import build
from tillproof.execution.environment import Environment
from tillproof.hosting.watching import Watch
from tillproof.sandbox.interface import SHOP
from tillproof.scanning import excerpts

_MOST_TOLD = 1 << 24


class Reaching:
    def __init__(self, shop: Environment, code: build.Copy) -> None:
        source = cache(partial(excerpts.source, shop.installed, code.tree))
        diff = code.changes[-1].diff.decode(errors="replace")
        self._lines = {line.in_diff: line for line in reach.new_lines(diff, lambda name: source(name)[1])}
        asked: dict[str, dict[int, int]] = defaultdict(dict)
        for place, line in self._lines.items():
            asked[f"{SHOP}/{source(line.file)[0]}"][line.line] = place
        (folder := shop.new_folder()).mkdir()
        (folder / "told").touch()
        shop.sandbox.hand_over(folder)
        self.watch = Watch(dict(asked), folder / "told")

    def so_far(self) -> Reach:
        with self.watch.told.open(errors="replace") as told:
            return reach.of(self._lines, told.read(_MOST_TOLD))
