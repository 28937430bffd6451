"""Secrets, patterns and new files, with a shop that runs. Every secret here is made up."""

import base64
import io
import json
import re
import zipfile

import pytest

from support import QUICK, only, tillproof
from tillproof.errors import BadInput
from tillproof.execution import build, environment
from tillproof.targets import load, patches
from tillproof.targets.patches import Patch

GUARD = " AND status = 'open'"
NEW_FILE = "--- {}\n+++ {}\n@@ -0,0 +1 @@\n+new\n"


def test_no_secret_leaves_a_proof_and_its_findings_still_replay(lab):
    (lab.folder / "production.env").write_text("COURIER=made-up-in-a-file\n")
    lab.env(ADMIN_TOKEN="made-up-in-the-target")
    lab.edit('post = "/pay"', 'post = "/pay"\nheaders = { X-Api-Key = "made-up-in-a-header" }')
    lab.edit('"npm ci --ignore-scripts"', '"npm ci --ignore-scripts", "test ! -e production.env"')
    lab.edit(GUARD, "", "server.js")
    lab.edit("FROM paid`", 'FROM paid AS "made-up-in-a-file"`', "server.js")
    lab.edit("  await pool.query(\n", "  const HMAC_KEY = 'made-up-in-source';\n  await pool.query(\n", "server.js")
    patch = lab.diff(
        "server.js", "  const HMAC_KEY", "  const mail = { pass: 'made-up-in-a-patch' };\n  const HMAC_KEY"
    )
    proof = tillproof("prove", lab.folder, "--patch", patch, *QUICK, *only("happy-path"), "--out", lab.out)
    assert "REJECTED" in proof.stdout, proof.stdout + proof.stderr
    replayed = tillproof("replay", lab.out / "patched" / "findings" / "happy-path-I2.json", "--json")
    assert (replayed.json["verdict"], replayed.json["diverged"]) == ("FAIL", None)

    lab.edit('"node migrate.js"', '"cut -d= -f2 production.env; echo $ADMIN_TOKEN; exit 1"')
    broken = lab.scan()
    assert (broken.code, broken.json["log"]) == (2, "[REDACTED]\n[REDACTED]")

    texts = {str(file): file.read_text() for file in lab.out.rglob("*") if file.is_file()}
    texts |= {f"printed {at}": ran.stdout + ran.stderr for at, ran in enumerate((proof, replayed, broken))}
    page = texts[str(lab.out / "report.html")]
    parts, numbers = (json.loads(re.search(rf'"{key}":(\[.*?\])', page)[1]) for key in ("zips", "zip"))
    with zipfile.ZipFile(io.BytesIO(b"".join(base64.b64decode(parts[number]) for number in numbers))) as bundle:
        texts |= {name: bundle.read(name).decode() for name in bundle.namelist()}
    assert [name for name, text in texts.items() if "made-up-in" in text] == []
    assert "HMAC_KEY = '[REDACTED]'" in page


def test_a_scan_with_an_endless_regex_ends_and_names_it(lab):
    lab.env(SAYING="a" * 60)
    lab.edit('post = "/begin"', """post = "/begin"\nsave = { csrf = { regex = '(?:[\\w-]+-?)*"csrf":"(\\w+)"' } }""")
    ran = lab.scan()
    assert (ran.code, '(?:[\\w-]+-?)*"csrf"' in ran.json["unknown"][0]["why"]) == (3, True)


def test_a_patch_that_only_adds_a_file_puts_it_where_it_was_meant(lab):
    (folder := lab.folder.rename(lab.folder.with_name("shop"))).joinpath("shop", "lib").mkdir(parents=True)
    meant = {
        ("/dev/null", "b/new.js"): "new.js",
        ("/dev/null", "b/other/new.js"): "other/new.js",
        ("/dev/null", "other/new.js"): "other/new.js",
        ("/dev/null", "b/shop/lib/new.js"): "shop/lib/new.js",
        ("/dev/null", "b/shop/shop/new.js"): "shop/new.js",
        ("old/new.js\t1970-01-01 00:00:00 +0000", "fixed/new.js"): "new.js",
    }
    with environment.opened(load.load(str(folder))) as shop:

        def added(*names):
            top = build.copy(shop, Patch("It", NEW_FILE.format(*names).encode())).tree.layers[-1]
            return " ".join(str(file.relative_to(top)) for file in top.rglob("new.js"))

        assert {names: added(*names) for names in meant} == meant
        with pytest.raises(BadInput, match=r"could mean shop/new\.js or new\.js"):
            added("/dev/null", "b/shop/new.js")


@pytest.mark.parametrize("name", ["b/shop/new.js", "shop/new.js"])
def test_a_new_file_in_a_diff_from_the_repositorys_root_goes_into_the_source(lab, name):
    with environment.opened(load.load(str(lab.folder.rename(lab.folder.with_name("shop"))))) as shop:
        top = build.copy(shop, Patch("It", NEW_FILE.format("/dev/null", name).encode())).tree.layers[-1]
        assert list(top.rglob("new.js")) == [top / "new.js"]


@pytest.mark.parametrize("line", ["Only in new/src: outbox.js", "Binary files old/a.png and new/a.png differ"])
def test_a_diff_that_leaves_a_file_out_is_refused(tmp_path, line):
    (file := tmp_path / "fix.diff").write_text(f"Only in new: node_modules\n{NEW_FILE.format('old/a', 'new/a')}")
    assert patches.read(file).diff == file.read_bytes()
    file.write_text(f"{file.read_text()}{line}\n")
    with pytest.raises(BadInput, match=f"leaves a change out: `{line}`"):
        patches.read(file)
