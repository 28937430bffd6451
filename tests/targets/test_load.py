import re

import pytest

from support import ROOT
from tillproof.errors import BadInput
from tillproof.targets import load, templates


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("start =", "strat =", "line 9: unknown key `shop.strat`. Did you mean `start`?"),
        ("[answers]", "[answer]", "line 24: unknown key `answer`. Did you mean `answers`?"),
        ("json =", "jsn =", "line 22: unknown key `flow.pay[1].jsn`. Did you mean `json`?"),
        ("{db.url}", "{db.ulr}", "line 14: shop.env.DATABASE_URL uses {db.ulr}"),
        ('"/begin"', '"/begin/{payment.id}"', "flow.begin uses {payment.id}, which has no value there"),
        ("node server.js", "node server.js {db.prot}", "Did you mean {db.port}?"),
        ('"/begin"', '"begin"', "must be a path that starts with /"),
        ('post = "/begin"', 'post = "/a"\nget = "/b"', "needs exactly one of"),
        ('post = "/begin"', 'post = "/a"\nsave = { x = "$.[" }', "is not a JSONPath"),
        ('adapter = "node"', 'adapter = "ruby"', "line 3: `adapter`"),
        ('paid = ["paid"]', "", "`observe.paid` is missing"),
        ('start = "node server.js"', "", "`shop.start` is missing"),
        ('adapter = "node"', 'adapter = "php"', "line 9: tillproof serves a PHP shop itself"),
        ("start =", 'docroot = "public"\nstart =', 'line 9: `shop.docroot` goes with adapter = "php"'),
        ("[shop]\n", '[source]\npypi = ["pretix"]\n[shop]\n', "such as pkg==1.2.3"),
        ('post = "/begin"', 'post = "/begin"\nwhen = "order"', "`order`, which no request saves"),
        ('name = "lab"', "name = lab", "line 2"),
        ("format = 1", "format = 2", "Upgrade tillproof"),
    ],
)
def test_a_mistake_is_named_once(lab, old, new, message):
    lab.edit(old, new)
    with pytest.raises(BadInput) as raised:
        load.load(str(lab.folder))
    assert message in raised.value.message
    assert raised.value.message.count("\n") <= 1


def test_a_file_saved_on_windows_reads_the_same(lab):
    file = lab.folder / "tillproof.toml"
    clean = load.load(str(file)).spec
    file.write_bytes(file.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert load.load(str(file)).spec == clean


def test_the_manuals_example_and_every_bundled_target_load(tmp_path):
    example = re.search(r"```toml\n(.*?)```", (ROOT / "docs" / "target-file.md").read_text(), re.DOTALL)[1]
    (tmp_path / "tillproof.toml").write_text(example)
    assert load.load(str(tmp_path)).spec.name == "bookshop"
    assert {load.load(name).spec.name for name in load.bundled_names()} >= {
        "demo-node",
        "demo-php",
        "evershop",
        "pretix",
    }


def test_a_shell_keeps_its_own_braces():
    command = "awk '{print}' ${HOME} {port} {{port}}"
    assert templates.fill(command, {"port": "80"}) == "awk '{print}' ${HOME} 80 {port}"
