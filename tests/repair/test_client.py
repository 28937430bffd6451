"""The real SDK, against a scripted server."""

import pytest

from scripted_model import KEY, Said, serving
from support import tillproof
from tillproof.errors import BadInput
from tillproof.models import client
from tillproof.models.client import Client, Ending, Model
from tillproof.models.spending import Allowance, price_of

OPUS = Model(price=price_of(client.DEFAULT_MODEL))


def ask(allowance, model=OPUS):
    kept = []
    request = client.request(model, "Be brief.", [{"role": "user", "content": "Hello"}])
    return Client(model, allowance).ask(request, lambda _, reply: kept.append(reply)), kept


@pytest.mark.parametrize(
    ("entry", "ending", "words"),
    [
        (Said("No.", "refusal"), Ending.REFUSED, "refused"),
        (Said('{"edits": [', "max_tokens"), Ending.CUT_OFF, "cut off"),
        (Said("{}", breaks="closed"), Ending.API_ERROR, "broke off"),
        (Said("{}", breaks="overloaded"), Ending.API_ERROR, "Overloaded"),
        (429, Ending.API_ERROR, "limiting your rate"),
        (529, Ending.API_ERROR, "overloaded"),
        (401, Ending.API_ERROR, "Check the key"),
    ],
)
def test_a_bad_ending_is_explained_and_what_came_is_kept_and_counted(monkeypatch, entry, ending, words):
    with serving(monkeypatch, entry):
        reply, kept = ask(allowance := Allowance())
    assert (reply.ending, words in reply.problem, KEY in reply.problem, kept) == (ending, True, False, [reply])
    assert (reply.text, allowance.spent > 0) == (getattr(entry, "text", ""), isinstance(entry, Said))


def test_a_passing_overload_is_tried_again(monkeypatch):
    with serving(monkeypatch, 429, 529, Said("Hi")) as requests:
        assert ask(allowance := Allowance())[0].text == "Hi"
    assert (len(requests), requests[0]["stream"], allowance.spent) == (3, True, pytest.approx(0.06))


def test_the_cap_shortens_a_reply_and_then_stops_the_asking(monkeypatch):
    allowance = Allowance(cap=0.2)
    with serving(monkeypatch, Said("Hi")) as requests:
        endings = [ask(allowance)[0].ending for _ in range(4)]
    assert endings == [Ending.DONE, Ending.DONE, Ending.OVER_BUDGET, Ending.OVER_BUDGET]
    assert [round(request["max_tokens"], -3) for request in requests] == [10_000, 7_000]


def test_a_model_of_unknown_price_has_no_cost(monkeypatch):
    with serving(monkeypatch, Said("Hi")):
        ask(allowance := Allowance(), Model("other"))
    assert (allowance.cost, allowance.usage.output, price_of("anthropic/claude-opus-5.5")) == (
        None,
        1000,
        OPUS.price,
    )


def test_a_model_of_unknown_price_is_held_to_the_default_cap(monkeypatch):
    allowance = Allowance()
    with serving(monkeypatch, Said("Hi")) as requests:
        endings = [ask(allowance, Model("other"))[0].ending for _ in range(12)]
    # Each reply counts as 45 cents, and the shortest that is worth asking for as 60.
    assert (len(requests), endings[-1], allowance.spent) == (10, Ending.OVER_BUDGET, pytest.approx(4.5))


def test_an_evaluation_of_an_unpriced_model_stops_at_the_cap(monkeypatch, tmp_path):
    command = ("eval", "write", "--model", "other", "--task", "seat-booking", "--attempts", 20, "--out", tmp_path)
    with serving(monkeypatch, Said("No code.")) as requests:
        first, again = tillproof(*command, "--json"), tillproof(*command, "--json")
    assert (len(requests), first.code, again.code, first.json["cost"]) == (10, 3, 3, None)
    assert "counts it as --price 30,150" in first.stderr


@pytest.mark.parametrize("command", [("fix", "demo-node"), ("eval", "write"), ("init", "nowhere")])
def test_a_cap_must_be_a_sum(command):
    ran = tillproof(*command, "--max-cost", "inf")
    assert (ran.code, "is no cap" in ran.stderr) == (2, True)


def test_openrouter_is_never_given_anthropics_key(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.delenv("OPENROUTER_API_KEY", raising=False)
    with pytest.raises(BadInput, match="OPENROUTER_API_KEY"):
        Client(Model(base_url=client.OPENROUTER), Allowance())
    monkeypatch.setenv("OPENROUTER_API_KEY", "its-own")
    assert Client(Model(base_url=client.OPENROUTER), Allowance())._sdk.auth_headers == {
        "Authorization": "Bearer its-own"
    }
