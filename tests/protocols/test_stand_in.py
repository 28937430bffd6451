"""The parts of an exported test's stand-in that need no shop."""

import ast
import json
import socket
import subprocess
import sys
from dataclasses import replace
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import jsonpath
import pytest
from selectolax.lexbor import LexborHTMLParser

from histories import Tale, run_of
from support import ROOT
from tillproof.core.actors import Actor
from tillproof.core.cases import Case
from tillproof.core.schedules import Point
from tillproof.core.steps import Fault, Kind, Step
from tillproof.core.verdicts import Outcome, Verdict
from tillproof.errors import Undecided
from tillproof.export import bundle, plan
from tillproof.providers.registry import PROVIDERS
from tillproof.standin import judging, ports, redirection, wires
from tillproof.standin.script import Mishap, Script
from tillproof.standin.substitutes import jsonpath as own_jsonpath
from tillproof.standin.substitutes import lexbor
from tillproof.standin.traps import Traps, elsewhere
from tillproof.storage import archive

REPLY = {"data": {"id": 7, "odd key": [1, 2]}, "links": [{"rel": "self", "id": "a"}, {"rel": "approve", "id": "b"}]}
PAGE = """<form id=pay class="wide card"><input value="t&amp;1" name="csrf">
<p><a href="/pay/7">Pay <b>now</b></a></form>
<input name=csrf value=other data-x><script>var a</script>"""


@pytest.mark.parametrize("provider", PROVIDERS)
def test_every_section_of_the_stand_in_loads_with_no_library(provider, tmp_path):
    make = PROVIDERS[provider].simulator
    text = bundle.written(f"{make.__module__}.{make.__name__}")
    ast.parse(text)
    loading = text.replace('import_module("stand_in.standin.main").main()', "not all(map(import_module, SECTIONS))")
    assert loading != text
    (tmp_path / bundle.FILE).write_text(loading)
    ran = subprocess.run([sys.executable, "-I", "-S", tmp_path / bundle.FILE], capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (0, "")


@pytest.mark.parametrize(
    "path",
    [
        *("$", "$.data.id", "$.links[1].id", "$.links[-1].id", "$.links[5]", "$.links[*].rel", "$..id", "$.no.such"),
        *("$.data['odd key'][0]", "$.links[?(@.rel=='approve')].id", '$.links[?@.rel == "self"].id', "$.data.*"),
    ],
)
def test_its_jsonpath_finds_what_the_library_does(path):
    assert own_jsonpath.findall(path, json.dumps(REPLY)) == jsonpath.findall(path, json.dumps(REPLY))


@pytest.mark.parametrize(
    "selector",
    [
        "input[name=csrf]",
        '#pay input[name="csrf"]',
        "form.card a[href^='/pay']",
        "[data-x]",
        "p form",
        "b",
        "form>input",
        "form > a",
    ],
)
def test_its_selectors_find_what_the_library_does(selector):
    own, theirs = (parser(PAGE).css(selector) for parser in (lexbor.LexborHTMLParser, LexborHTMLParser))
    assert [(node.attributes, node.text()) for node in own] == [(node.attributes, node.text()) for node in theirs]


def test_what_they_cannot_read_is_refused():
    with pytest.raises(own_jsonpath.JSONPathError):
        own_jsonpath.steps_of("$.links[0:2]")
    with pytest.raises(ValueError, match="first-child"):
        lexbor.tests_of("form > input:first-child")


def message(kind, body):
    return kind + (len(body) + 4).to_bytes(4) + body


def packet(body):
    return len(body).to_bytes(3, "little") + b"\0" + body


RUN = message(b"B", b"\0s1\0\0\0") + message(b"E", b"\0\0\0\0\0") + message(b"S", b"")
STARTUP = (9).to_bytes(4) + b"\0\3\0\0\0"
STREAMS = {
    "postgres": (
        lambda: wires.Postgres(False),
        STARTUP + message(b"Q", b"BEGIN\0") + message(b"P", b"s1\0SELECT $1\0\0\0") + RUN + RUN,
        ["BEGIN", "SELECT $1", "SELECT $1"],
    ),
    "mariadb": (
        wires.MariaDB,
        packet(b"\3BEGIN") + packet(b"\x16SELECT ?") + packet(b"\x17\1\0\0\0"),
        ["BEGIN", "SELECT ?"],
    ),
    "redis": (
        wires.Redis,
        b"*4\r\n$3\r\nset\r\n$6\r\nlock:7\r\n$2\r\n\r\n\r\n$2\r\nNX\r\n*1\r\n$5\r\nMULTI\r\n*1\r\n$4\r\nEXEC\r\n",
        ["redis SET lock:? NX", "redis MULTI"],
    ),
}


@pytest.mark.parametrize("size", [1, 3, 1000])
@pytest.mark.parametrize("name", STREAMS)
def test_statements_are_found_however_the_bytes_are_cut(name, size):
    make, sent, statements = STREAMS[name]
    wire = make()
    pieces = [piece for at in range(0, len(sent), size) for piece in wire.from_shop(sent[at : at + size])]
    assert b"".join(piece.raw for piece in pieces) == sent
    assert [piece.statement for piece in pieces if piece.statement] == statements


def test_a_moved_clock_reaches_each_way_of_asking_postgres_the_time():
    moved = wires.with_moved_clock("SELECT NOW(), current_timestamp(3), 'now()', own.now(), snow()")
    assert moved == "SELECT payment_test.now(), payment_test.now(), 'now()', own.now(), snow()"


def test_a_stored_race_becomes_a_wait_that_its_own_steps_spring():
    run = archive.read_finding(ROOT / "tests" / "formats" / "1" / "findings" / "race-I2.json").run
    written = plan.of_run(run, "I2")
    script = Script.of({**vars(written), "mishaps": [mishap for _, mishap in written.mishaps]})
    assert set(script.case.actions) == set(run.case.actions)
    point, held = script.mishaps[0].at, next(step for step in run.history.steps if step.preempts).preempts[0]
    assert (point.actor, script.mishaps[0].waits_for != held) == (held, True)

    traps, (kind, _, label) = Traps([point]), point.step.partition(" ")
    step = Step(Actor(held), Kind(kind), label)
    assert traps.sprung_by(step) == [], "nothing counts before its actor has begun"
    traps.sprung_by(Step(Actor(held), Kind.REQUEST, "POST /pay"))
    assert [traps.sprung_by(step) for _ in range(point.occurrence + 1)][-2:] == [[point], []]


@pytest.mark.parametrize(
    ("labels", "waits"), [(("SELECT", "INSERT"), ["cancel#1", "pay#1"] * 2), (("DELETE",) * 3, [])]
)
def test_work_that_a_request_puts_off_waits_its_turn_but_a_timer_that_it_leaves_running_does_not(labels, waits):
    tale, actors = Tale(), ("cancel#1", "pay#1")
    for actor in actors:
        tale.then(actor, Kind.REQUEST, label="GET /").then(actor, Kind.ANSWER)
    settling_at = len(tale.history.steps)
    for label in labels:
        for actor in actors:
            tale.step(actor, label=label)
    tale.history = replace(tale.history, settling_at=settling_at)
    written = plan.of_run(run_of(tale, "cancel-race", ""), "I5")
    assert [told.split()[0] for told, _ in written.mishaps] == waits


def test_a_shops_list_of_authorities_is_put_back_and_one_outside_it_is_never_touched(tmp_path):
    own, outside = tmp_path / "shop" / "cacert.pem", tmp_path / "system.crt"
    own.parent.mkdir()
    for file in (own, outside):
        file.write_text("theirs")
    (own.parent / "ca-bundle.crt").symlink_to(outside)
    with redirection.trusted_by_bundles(own.parent, ["*"], b"ours"):
        assert (own.read_text(), outside.read_text()) == ("theirs\nours", "theirs")
    assert own.read_text() == "theirs"


def test_a_shop_is_given_no_port_that_is_in_use_or_that_the_system_may_give_out():
    lowest, highest = map(int, Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split())
    with socket.create_server(("127.0.0.1", taken := next(ports.free()))):
        given = list(islice(ports.free(), 12000))
        assert ports.is_listened_on(taken)
    assert len(set(given) - {taken}) == len(given)
    assert not any(lowest <= port <= highest for port in given)


def test_a_mishap_whose_step_is_gone_is_tried_at_each_write_of_its_actor():
    labels = ("SELECT 1", "begin", "insert into grants", "COMMIT")
    steps = [Step(Actor("pay#1"), Kind.REQUEST, "/"), *(Step(Actor("pay#1"), Kind.STATEMENT, one) for one in labels)]
    steps += [Step(Actor("pay#1"), Kind.CALL, "POST /capture"), Step(Actor("pay#2"), Kind.STATEMENT, "UPDATE a")]
    moved = elsewhere(Mishap(Point("pay#1", "statement INSERT INTO orders"), waits_for="pay#2"), steps)
    traps = Traps(mishap.at for mishap in moved)
    assert [step.label for step in steps if traps.sprung_by(step)] == ["insert into grants", "COMMIT", "POST /capture"]


def moving(outcomes, *, writes=2, lost=1, strikes=True):
    """Judges a script whose mishaps have lost their steps. `outcomes` gives a try's, by where they were moved to."""
    actors = [Actor(f"pay#{number}") for number in range(lost)]
    mishaps = tuple(Mishap(Point(actor, "statement INSERT INTO old"), fault=Fault.CRASH) for actor in actors)
    history = SimpleNamespace(steps=[Step(one, Kind.STATEMENT, "UPDATE new") for one in actors for _ in range(writes)])

    def play(script):
        if script.mishaps == mishaps:
            return judging.Played(history, (Verdict("I3", Outcome.PASS),), list(mishaps))
        outcome = outcomes.get(tuple(one.at.occurrence for one in script.mishaps), Outcome.PASS)
        return judging.Played(history, (Verdict("I3", outcome, "So."),), [] if strikes else list(script.mishaps))

    return judging.of_script(play, Script(Case("", "", ()), mishaps, ("I3",)))


def test_moved_mishaps_pass_only_if_every_place_was_tried_and_judged():
    assert moving({}) == moving({}, writes=0) == []
    assert moving({(1,): Outcome.UNKNOWN, (2,): Outcome.FAIL}) == ["So."]
    assert moving({(2, 1): Outcome.FAIL}, lost=2) == ["So."]
    with pytest.raises(Undecided, match="At another: So"):
        moving({(2,): Outcome.UNKNOWN})
    with pytest.raises(Undecided, match="did not happen"):
        moving({}, strikes=False)
    with pytest.raises(Undecided, match="too many"):
        moving({}, writes=judging.MOST_TRIES + 1)


@pytest.mark.parametrize(
    ("is_kept", "outcome", "problems"),
    [
        (True, Outcome.PASS, []),
        (False, Outcome.PASS, ["A plain purchase no longer sells."]),
        (True, Outcome.FAIL, ["In a plain purchase: So."]),
    ],
)
def test_a_plain_purchase_must_be_sold_and_booked(is_kept, outcome, problems):
    def play(script):
        history = SimpleNamespace(payments=[SimpleNamespace(is_kept=is_kept)])
        return judging.Played(history, tuple(Verdict(name, outcome, "So.") for name in script.checks), [])

    assert judging.of_a_plain_purchase(play, Script(Case("", "", ()), (), ("I9", "I1", "I4"))) == problems
