"""A user's pattern that would never end is stopped, and named."""

import json
import shutil

import pytest

from support import ROOT
from tillproof.errors import Restless
from tillproof.execution import browser
from tillproof.machine import patience
from tillproof.net.messages import Request, Response
from tillproof.services.http.interface import Moment
from tillproof.services.http.suppliers import Endpoint, Suppliers
from tillproof.steps.clients import Heard
from tillproof.storage import archive, attacks
from tillproof.targets import load, schema

ENDLESS = r"(?:[\w-]+-?)*!"
TEXT = "a" * 60
BODY = json.dumps([{"name": TEXT}]).encode()
STRIKE = {"at": {"actor": "A", "step": ENDLESS, "regex": True}, "fault": "crash"}


@pytest.fixture(autouse=True)
def _short_limit(monkeypatch):
    monkeypatch.setattr(patience, "SECONDS", 0.05)


@pytest.mark.parametrize(
    "save", [{"regex": ENDLESS}, f"$[?@.name =~ /{ENDLESS}/]", "$[?search(@.name, '(a+)*!')]"], ids=str
)
def test_an_endless_pattern_in_a_save_is_stopped(save):
    hops = [(browser.page("/"), Heard(Response(200, (), BODY), 0, 0))]
    with pytest.raises(Restless, match=r"\*!.*took more than"):
        browser.find(schema.Save.model_validate(save), hops, {})


def test_an_endless_pattern_in_an_effects_order_is_stopped():
    endpoint = Endpoint("parcel", "a.example", "POST", "/*", 200, b"{}", "key", f"$[?@.name =~ /{ENDLESS}/]")
    with pytest.raises(Restless, match="JSONPath"):
        Suppliers([endpoint]).apply(Request("POST", "/", (("Host", "a.example"),), BODY), Moment(0, 0))


def test_an_endless_pattern_in_an_attack_is_stopped():
    text = json.dumps({"summary": "", "steps": [[{"id": "A", "action": "pay"}]], "schedule": {"strikes": [STRIKE]}})
    (strike,) = attacks.parse(load.bundled("demo-node").spec, text, "it").schedule.strikes
    assert strike.at.names("a!")
    with pytest.raises(Restless, match="step pattern"):
        strike.at.is_at("A", [], TEXT)


def test_an_endless_pattern_in_a_saved_finding_is_stopped(tmp_path):
    file = tmp_path / "finding.json"
    shutil.copy(ROOT / "tests" / "formats" / "1" / "findings" / "race-I2.json", file)
    document = json.loads(file.read_text())
    document["run"]["schedule"]["strikes"] = [STRIKE]
    file.write_text(json.dumps(document))
    with pytest.raises(Restless, match="step pattern"):
        archive.read_finding(file).run.schedule.strikes[0].at.names(TEXT)
