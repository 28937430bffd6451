"""Whatever a real model says, rambling, cut off or malformed, a command ends cleanly and within the user's limits."""

import json

import pytest

import local_model
from support import QUICK, only, tillproof
from tillproof.models import client
from tillproof.models.client import Client, Ending, Model
from tillproof.models.spending import Allowance, Price

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with local_model.serving(tmp_path_factory.mktemp("model")) as served:
        yield served


@pytest.fixture(autouse=True)
def _any_key(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "unused")


def ask(url, text, **limits):
    model = Model("local", url, Price(0, 0), **limits)
    asked = client.request(model, "You are helpful.", [{"role": "user", "content": text}])
    return Client(model, Allowance()).ask(asked, lambda *_: None)


def flags(url, tokens):
    return (
        "--model",
        "local",
        "--base-url",
        url,
        "--price",
        "0,0",
        "--max-tokens",
        tokens,
        "--max-time",
        "10m",
        "--json",
    )


def test_the_converted_model_makes_sense(url):
    assert "Paris" in ask(url, "What is the capital of France?", max_tokens=20).text


def test_a_long_reply_ends_at_either_limit(url):
    story = "Write a very long story about a lighthouse, in twenty chapters."
    short, late = ask(url, story, max_tokens=5), ask(url, story, max_seconds=2)
    assert (short.ending, short.usage.output, "--max-tokens" in short.problem) == (Ending.CUT_OFF, 5, True)
    assert (late.ending, bool(late.text), "--max-time" in late.problem) == (Ending.CUT_OFF, True, True)


def test_fix_proves_nothing_and_keeps_the_reply(url, lab):
    lab.edit(" AND status = 'open' RETURNING", " RETURNING", "server.js")
    ran = tillproof("fix", lab.folder, *QUICK, *only("happy-path"), "--rounds", "1", "--out", lab.out, *flags(url, 80))
    assert ran.json["status"] in ("UNKNOWN", "REJECTED"), ran.stdout
    (reply,) = (json.loads(file.read_text()) for file in (lab.out / "rounds" / "1").glob("*reply*"))
    assert 0 < reply["usage"]["output"] <= 80, reply


def test_eval_write_records_a_cut_off_reply_as_that(url, tmp_path):
    ran = tillproof("eval", "write", "--task", "currency-split", "--attempts", "1", "--out", tmp_path, *flags(url, 8))
    assert [trial["word"] for trial in ran.json["trials"]] == ["cut off"], ran.stdout + ran.stderr
