"""Diffs as git and diff really write them, from two copies of a shop."""

import os
import shutil
import subprocess
from itertools import count

import pytest

from support import SHOPS
from tillproof.errors import BadInput
from tillproof.machine import paths
from tillproof.sandbox import choice
from tillproof.sandbox.interface import Tree
from tillproof.targets import diff_names, load, patches
from tillproof.targets.packages import Packages

MOVED = "".join(f"line {number}\n" for number in range(9))
BEFORE = {"src/pay ä.js": "one\ntwo\nthree\n", "schema.sql": "-- old\n", "gone.js": "gone\n", "here.js": MOVED}
AFTER = {"src/pay ä.js": "one\n2\nthree\n", "schema.sql": "++ new\n", "src/new.js": "new\n", "there.js": MOVED}
GIT = "git diff --no-index"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.fixture(scope="module")
def sandbox():
    with paths.scratch() as scratch, choice.opened("auto", scratch) as opened:
        yield opened, (scratch / f"patch{number}" for number in count())


@pytest.fixture
def patched(sandbox, tmp_path):
    """Gives the files of the shop, once what the command prints has been applied to them."""
    opened, folders = sandbox
    for name, files in {"shop": BEFORE, "a": BEFORE, "b": AFTER, "copy/shop": AFTER}.items():
        write(tmp_path / name, files)
    target = load.parse(tmp_path / "shop" / "tillproof.toml", (SHOPS / "lab-node" / "tillproof.toml").read_text())

    def apply(command, source="shop"):
        env = {**os.environ, "GIT_CONFIG_GLOBAL": "/dev/null", "PWD": str(tmp_path)}
        subprocess.run(f"({command}) >fix.diff", shell=True, cwd=tmp_path, env=env, check=False)
        opened.hand_over(top := shutil.copytree(tmp_path / source, next(folders)))
        patches.apply(opened, target, Packages(), Tree((top,)), patches.read(tmp_path / "fix.diff"), next(folders))
        return {str(file.relative_to(top)): file.read_text() for file in top.rglob("*") if file.is_file()}

    return apply


@pytest.mark.parametrize(
    "command",
    [
        f"{GIT} a b",
        f"{GIT} --color=always shop b",
        f"{GIT} $PWD/shop $PWD/copy/shop",
        f"{GIT} $PWD/a $PWD/b",
        f"cd shop; {GIT} . ../b",
        "diff -ruN --color=always $PWD/shop $PWD/b",
    ],
)
def test_a_diff_of_two_folders_applies(patched, command):
    assert patched(command) == AFTER


@pytest.mark.parametrize(
    "command",
    [
        f"cp b/src/pay* fixed.js; {GIT} $PWD/shop/src/pay* $PWD/fixed.js",
        f"cd shop; {GIT} src/pay* ../b/src/pay*",
        "diff -u $PWD/shop/src/pay* $PWD/b/src/pay*",
    ],
)
def test_a_diff_of_two_files_changes_the_shops_and_moves_nothing(patched, command):
    assert patched(command) == BEFORE | {"src/pay ä.js": AFTER["src/pay ä.js"]}


@pytest.mark.parametrize(
    "command",
    [f"{GIT} a b", "cp -r b c; sed -i '$d' c/there.js; diff -ru c b", "cp -r b c; rm c/src/new.js; diff -ruN c b"],
    ids=["all kinds", "a last line", "a new file"],
)
def test_a_patch_that_is_already_applied_is_told_so(patched, command):
    with pytest.raises(BadInput, match="is already applied"):
        patched(command, source="b")


@pytest.mark.parametrize(
    "names",
    [
        ("a/app/x.js", "b/app/x.js"),
        ("app/x.js", "app/x.js"),
        ("old/other/x.js", "new/other/x.js"),
        ("/etc/x.js", "/etc/x.js"),
    ],
)
def test_no_other_folder_is_dropped_to_make_a_patch_fit(names):
    diff = "--- {}\n+++ {}\n@@ -1 +1 @@\n-a\n+b\n".format(*names).encode()
    assert diff_names.rewritten(diff, diff_names.Shop(("", "app"), {"x.js", "app", "app/x.js"}.__contains__)) == diff
