"""What a model can read, and how its edits become a diff."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from support import DEMOS, FIXTURES, SHOPS
from tillproof.errors import BadInput
from tillproof.repair import edits, tools
from tillproof.repair.edits import Edit, Unfit
from tillproof.repair.visible_source import VisibleSource
from tillproof.sandbox.interface import Tree
from tillproof.targets import load, secrets
from tillproof.targets.packages import Packages
from tillproof.targets.source import Installed

SECRET = "const password = 'tr0ub4dor-and-3';"


def visible_source_of(folder, **files):
    shutil.copy(SHOPS / "lab-node" / "tillproof.toml", folder)
    for name, text in files.items():
        (folder / name).write_bytes(text.encode(errors="surrogateescape"))
    return opened(load.load(str(folder)), folder)


def opened(target, folder):
    installed = Installed(Tree((folder,)), folder, (), Packages(), (), "")
    return VisibleSource(target, installed, secrets.redactor_for_a_model(target, folder))


@given(
    st.lists(st.sampled_from(["line", "line", SECRET, "caf\udce9"]), min_size=1, max_size=14),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
    st.dictionaries(st.integers(0, 13), st.sampled_from(["", "new\n", "{}new\n", "new\n{}"]), min_size=1, max_size=4),
)
def test_git_applies_the_diff_to_give_the_edited_file_and_no_secret_is_in_it(kinds, ending, ends, changes):
    lines = [f"<{n}> {kind}" for n, kind in enumerate(kinds)]
    changes = {n: new for n, new in changes.items() if kinds[n : n + 1] == ["line"]}
    assume(changes and (ends or len(lines) > 1))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        visible = visible_source_of(folder, **{"a b.js": ending.join(lines) + ending * ends})
        asked = [
            Edit(file="a b.js", old=f"{lines[n]}\n", new=new.format(f"{lines[n]}\n")) for n, new in changes.items()
        ]
        diff = edits.diff(made := edits.rewrites(asked, visible))
        subprocess.run(
            ["git", "apply", "--unidiff-zero", "--whitespace=nowarn"],
            input=diff,
            cwd=folder,
            check=True,
            env={**os.environ, "GIT_DIR": "none"},
        )
        content = (folder / "a b.js").read_bytes()
    wanted = "".join(changes.get(n, "{}").format(f"{line}\n") for n, line in enumerate(lines)).replace("\n", ending)
    assert content.decode(errors="surrogateescape").rstrip() == wanted.rstrip()
    assert (content, b"tr0ub4dor" in diff) == (made[0].content, False)


@pytest.mark.parametrize(
    ("file", "old", "new", "why"),
    [
        ("a.js", "three", "", "does not occur"),
        ("a.js", "one", "", "occurs 2 times"),
        ("a.js", "", "x", "exists already"),
        ("a.js", "two", "two", "change nothing"),
        ("a.js", "const password", "let password", "redacted line"),
        ("a.js", "two", "log('[REDACTED]')", "redacted line"),
        *((name, "", "x", "outside") for name in ("../b.js", "/tmp/b.js", ".env", ".git/hooks/x", "NOTES.md")),
        ("tillproof.toml", "paid", "x", "outside"),
    ],
)
def test_an_unfit_edit_says_why(tmp_path, file, old, new, why):
    visible = visible_source_of(tmp_path, **{"a.js": f"one\ntwo\n{SECRET}\none\n", "NOTES.md": "The bug is in a.js."})
    with pytest.raises(Unfit, match=why):
        edits.rewrites([Edit(file=file, old=old, new=new)], visible)


def test_nothing_is_written_if_one_file_has_changed_since(tmp_path):
    visible = visible_source_of(tmp_path, **{"a.js": "one\n", "b.js": "two\n"})
    made = edits.rewrites([Edit(file="a.js", old="one", new="1"), Edit(file="b.js", old="two", new="2")], visible)
    (tmp_path / "b.js").write_text("two\nthree\n")
    with pytest.raises(BadInput, match="no longer"):
        edits.write(made, tmp_path)
    assert (tmp_path / "a.js").read_text() == "one\n"


def test_the_tools_show_no_hint_key_file_or_link_and_search_only_what_is_redacted(tmp_path):
    (shop := tmp_path / "shop").mkdir()
    (tmp_path / "private.js").write_text("private")
    (shop / "link.js").symlink_to(tmp_path / "private.js")
    unshown = dict.fromkeys(("README.md", "fix.diff", ".env", "server.key", "buyers.csv", "secrets.yml"), "a hint")
    visible = visible_source_of(shop, **{"[a]pay.js": f"pay();\n{SECRET}\n"}, **unshown)

    def use(name, **given):
        return tools.result(visible, {"id": "1", "name": name, "input": given})

    assert use("list_files")["content"] == use("list_files", glob="[a]*")["content"] == "[a]pay.js"
    assert [use("search_files", text=text)["content"] for text in ("PAY(", "tr0ub", "hint")] == [
        "[a]pay.js:1: pay();",
        "Nothing.",
        "Nothing.",
    ]
    assert use("read_file", file="[a]pay.js", first_line=2)["content"] == "2\tconst password = '[REDACTED]';\n"
    assert all(
        use("read_file", file=name)["is_error"] for name in (*unshown, "link.js", "../private.js", "tillproof.toml")
    )
    assert use("write_file")["is_error"]


@pytest.mark.parametrize("demo", [*DEMOS, FIXTURES / "demo-stripe"], ids=lambda demo: demo.name)
def test_ordinary_code_is_not_redacted(demo):
    visible = opened(load.load(str(demo)), demo / "shop")
    files = list(map(visible.read, visible.names))
    masked = [file.real[n] for file in files for n in range(len(file.real)) if file.is_masked(n)]
    assert len(files) > 8
    assert [line for line in masked if "@example.com" not in line] == []


@pytest.mark.parametrize("wrapping", ["{}", "Here {it} is:\n```json\n{}\n```\nDone {}.", "So: {} there."])
def test_a_reply_may_be_wrapped(wrapping):
    assert edits.parse(wrapping.replace("{}", '{"findings": [], "edits": []}', 1)).edits == []
