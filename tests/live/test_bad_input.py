"""Each mistake gets a message that names it, exit code 2, and never a PASS."""

import pytest

from support import QUICK, tillproof

MISTAKES = {
    "install fails": ("npm ci --ignore-scripts", "echo no such package; exit 7", ["code 7", "no such package"]),
    "setup fails": ("node migrate.js", "node missing.js", ["setup failed", "Cannot find module"]),
    "start fails": ("node server.js", "echo out of tea; exit 3", ["does not start", "code 3", "out of tea"]),
    "start ends quietly": ("node server.js", "true", ["does not start", "code 0"]),
    "wrong port": ('PORT = "{port}"', "PORT = 9999", ["nothing listens on port 8080"]),
    "never ready": ("[shop]\n", '[shop]\nready = "/health"\n', ["GET /health", "404"]),
    "begin fails": ('"/begin"', '"/bgin"', ["flow.begin", "POST /bgin", "404"]),
    "begin makes no payment": ('"/begin"', '"/inner"', ["did not make the shop create a PayPal payment"]),
    "nothing to save": ('"/begin"', '"/begin"\nsave = { cart = "$.id" }', ["nothing to save as `cart`"]),
    "pay fails": ('"/pay"', '"/pya"', ["flow.pay", "POST /pya", "404"]),
    "webhook path": ('"/hook"', '"/hok"', ["webhook.path", "404"]),
    "query errs": ("from orders", "from ordres", ["observe.orders", '"ordres" does not exist']),
    "query lacks a column": ("id, payment, status", "id, status", ["no column named `payment`"]),
    "query sees nothing": ("from orders", "from orders where false", ["observe.orders does not see"]),
    "query names no payment": ("id, payment,", "id, 'x' as payment,", ["`payment` should be"]),
    "wrong status": ('paid = ["paid"]', 'paid = ["PAID"]', ["observe.paid", "'paid'"]),
    "no such table": ('"grants"', '"grnats"', ["no table named 'grnats'"]),
    "effect errs": ('order = "order_id"', 'order = "ordr"', ["`grant`", '"ordr" does not exist']),
    "effect unseen": ('order = "order_id"', 'order = "order_id"\nwhere = "false"', ["`grant` does not see"]),
    "effect names no order": ('order = "order_id"', 'order = "order_id + 100"', ["`order` gave 101"]),
    "job fails": ("[shop]\n", '[shop]\njobs = ["exit 9"]\n', ["job", "code 9"]),
}


@pytest.mark.parametrize(("old", "new", "words"), MISTAKES.values(), ids=MISTAKES)
def test_a_wrong_target(lab, old, new, words):
    lab.edit(old, new)
    ran = lab.scan()
    assert ran.code == 2, ran.stdout
    assert [word for word in words if word not in ran.stderr] == [], ran.stderr
    assert ran.json["error"] in ran.stderr


def test_the_shops_text_reaches_the_terminal_as_text(lab):
    lab.env(SAYING="\x1b]0;owned\x07[bold]loud[/nothing]")
    lab.edit('"/begin"', '"/bgin"')
    ran = lab.scan()
    assert "\x1b" not in ran.stderr
    assert r"\x1b]0;owned\x07[bold]loud[/nothing]" in ran.stderr


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        (["scan", "nowhere"], "demo-node"),
        (["scan", "demo-node", "--scenario", "rase"], "Did you mean race?"),
        (["scan", "demo-node", "--budget", "soon"], "10m"),
        (["prove", "demo-node"], "--patch"),
        (["prove", "demo-node", "--patch", "missing.diff"], "missing.diff"),
        (["prove", "demo-node", "--patch", __file__], "unified diff"),
    ],
)
def test_wrong_usage(arguments, word):
    ran = tillproof(*arguments)
    assert ran.code == 2
    assert word in ran.stderr


def test_results_never_replace_the_users_files(lab):
    (lab.folder / "runs").mkdir()
    ran = tillproof("scan", lab.folder, *QUICK, "--out", lab.folder)
    assert ran.code == 2
    assert (lab.folder / "runs").is_dir()
