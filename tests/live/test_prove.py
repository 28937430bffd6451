import subprocess

import pytest

from support import FIXTURES, QUICK, SHOPS, only, tillproof
from tillproof.execution import build, environment
from tillproof.targets import load, patches

GUARD = " AND status = 'open'"


@pytest.fixture
def broken(lab):
    """Grants again on every call. Putting GUARD back is the fix."""
    lab.edit(f"payment = $1{GUARD} RETURNING", "payment = $1 RETURNING", "server.js")
    lab.edit('[webhook]\npath = "/hook"', "")
    return lab


def fix_of(lab):
    return lab.diff("server.js", "payment = $1 RETURNING", f"payment = $1{GUARD} RETURNING")


def prove(lab, *arguments):
    return tillproof("prove", lab.folder, *QUICK, *only("race"), "--json", *arguments)


def test_a_fix_is_proven_and_the_users_files_stay_as_they_are(broken):
    before = (broken.folder / "server.js").read_text()
    ran = prove(broken, "--patch", fix_of(broken), "--out", broken.out)
    assert (ran.code, ran.json["status"], ran.json["fixed"]) == (0, "PROVEN", ["race/I2"])
    assert ran.json["bound"]["finished"]
    assert (broken.folder / "server.js").read_text() == before
    assert (broken.out / "original" / "findings" / "race-I2.json").is_file()


SPELLINGS = {
    "Windows line ends": lambda diff: diff.replace("\n", "\r\n").encode(),
    "a byte order mark": lambda diff: diff.encode("utf-8-sig"),
    "no prefixes, no last newline": lambda diff: diff.replace(" a/", " ").replace(" b/", " ").rstrip("\n").encode(),
    "diff -u": lambda diff: (
        diff.replace(" a/server.js", " server.js.orig\t2026-01-01 10:00:00 +0000")
        .replace(" b/server.js", " server.js\t2026-01-01 10:01:00 +0000")
        .encode()
    ),
    "git format-patch": lambda diff: (
        f"From {'0' * 40} Mon Sep 17 00:00:00 2001\nSubject: [PATCH] Fix\n\n---\n server.js | 2 +-\n\n"
        f"diff --git a/server.js b/server.js\n{diff}-- \n2.39.5\n\n"
    ).encode(),
    "from the folder above": lambda diff: diff.replace("/server.js\n", "/läb shop/server.js\t\n").encode(),
}


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_a_patch_may_be_saved_in_other_ways(broken, spell):
    patch = fix_of(broken)
    patch.write_bytes(spell(patch.read_text()))
    with environment.opened(load.load(str(broken.folder))) as shop:
        patched = (build.copy(shop, patches.read(patch)).tree.layers[-1] / "server.js").read_bytes()
    assert patched == (SHOPS / "lab-node" / "server.js").read_bytes()


@pytest.mark.parametrize(
    ("checked_out", "ref"),
    [("before", "after"), *(pytest.param("after", ref, marks=pytest.mark.full) for ref in ("HEAD", "before..after"))],
)
def test_a_fix_from_git(broken, checked_out, ref):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *arguments], cwd=broken.folder, check=True, capture_output=True)

    git("init", "-b", "before")
    git("add", ".")
    git("commit", "-m", "Sell")
    git("checkout", "-b", "after")
    git("apply", fix_of(broken))
    git("commit", "-am", "Grant once")
    git("checkout", checked_out)
    assert prove(broken, "--ref", ref).json["status"] == "PROVEN"
    assert "does not know the revision" in prove(broken, "--ref", "nowhere").stderr


def test_a_patch_that_does_not_apply_names_the_file(broken):
    patch = fix_of(broken)
    broken.edit("RETURNING id", "RETURNING orders.id", "server.js")
    ran = prove(broken, "--patch", patch)
    assert ran.code == 2
    assert "does not apply" in ran.stderr
    assert "server.js" in ran.stderr


def new_file(name, mode="100644"):
    return f"diff --git a/{name} b/{name}\nnew file mode {mode}\n--- /dev/null\n+++ b/{name}\n@@ -0,0 +1 @@\n+/etc\n"


@pytest.mark.parametrize(
    ("diff", "word"),
    [
        (new_file("../outside.js"), "outside"),
        (new_file("node_modules/pg/extra.js"), "dependencies"),
        (new_file("tillproof.toml"), "target file"),
        (new_file("link", "120000"), "link"),
        (
            "diff --git a/node_modules/pg/LICENSE b/x\nrename from node_modules/pg/LICENSE\nrename to x\n",
            "dependencies",
        ),
    ],
)
def test_a_patch_may_touch_only_the_source(broken, diff, word):
    patch = fix_of(broken)
    patch.write_text(diff + "diff --git a/server.js b/server.js\n" + patch.read_text())
    ran = prove(broken, "--patch", patch)
    assert (ran.code, ran.json["status"]) == (1, "REJECTED")
    assert word in ran.json["reasons"][0]


@pytest.mark.parametrize(
    ("file", "old", "new", "word"),
    [
        ("package.json", "8.23.1", "8.0.0", "dependencies"),
        ("server.js", "const routes = {", "const routes = {{", "does not start"),
        pytest.param(
            "server.js", "'10.00'", "'0.01'", "0.01 EUR captured instead of 10.00 EUR", marks=pytest.mark.full
        ),
        ("server.js", "A correct shop", "A fine shop", "removes none"),
        pytest.param(
            "server.js", "await experiment(body.payment);", "return 500;", "answered 500", marks=pytest.mark.full
        ),
    ],
)
def test_a_patch_that_is_no_fix_is_rejected(broken, file, old, new, word):
    ran = prove(broken, "--patch", broken.diff(file, old, new))
    assert (ran.code, ran.json["status"]) == (1, "REJECTED")
    assert word in " ".join(ran.json["reasons"])


def test_a_claim_that_the_original_does_not_show_is_unknown(broken):
    ran = prove(broken, "--patch", fix_of(broken), "--fixes", "race/I3")
    assert (ran.code, ran.json["status"]) == (3, "UNKNOWN")


@pytest.mark.full  # report/test_reading.py runs the demo too
@pytest.mark.parametrize(
    ("narrowing", "findings"),
    [
        ([*QUICK, *only("lost-reply")], ["lost-reply/I4"]),
        ([], ["race/I3", "race/I4", "lost-reply/I4", "duplicate-webhook/I2"]),
    ],
)
def test_the_demo_fails_its_matrix_before_the_patch_and_is_proven_after(narrowing, findings):
    ran = tillproof("demo", *narrowing)
    assert ran.code == 0, ran.stdout
    runs = 1 if narrowing else 33
    assert f"The {runs}-run matrix: {runs} failing before the patch, 0 after." in ran.stdout
    assert ran.stdout.splitlines()[-1].startswith("PROVEN demo-node")
    for finding in findings:
        assert finding in ran.stdout


@pytest.mark.full
def test_a_demo_patch_that_never_fulfils_is_rejected():
    patch = FIXTURES / "demo-node" / "patches" / "never-fulfils.diff"
    ran = tillproof("prove", "demo-node", "--patch", patch, *QUICK, *only("lost-reply"), "--json")
    assert (ran.code, ran.json["status"]) == (1, "REJECTED")
    assert "happy-path/I6" in ran.json["introduced"]
