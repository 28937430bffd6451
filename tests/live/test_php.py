"""What only the PHP adapter has: sessions, mail(), and the rewriting of calls as files load."""

import subprocess

import pytest

from support import ROOT, SHOPS, case_named, labelled, passing_steps, prepared
from tillproof.core.steps import Kind
from tillproof.machine import programs


@pytest.fixture(scope="module")
def started():
    with prepared(SHOPS / "lab-php") as start:
        yield start


@pytest.mark.parametrize("replicas", [1, 2])
def test_a_sessions_lock_keeps_one_buyers_requests_apart(started, replicas):
    with started(replicas, {"EXPERIMENT": "session"}) as runner:
        steps = passing_steps(runner, case_named("race", "4 calls, webhook last"))
    own = [step for step in steps if step.actor.startswith("pay") and step.kind in (Kind.STATEMENT, Kind.CALL)]
    assert [step.actor for step in own] == [f"pay#{number}" for number in (1, 2, 3, 4) for _ in range(3)]
    assert [step.label[-1] for step in labelled(steps, "session_")] == ["1", "2", "3", "4"]


def test_mail_goes_to_the_sink(started):
    with started(env={"EXPERIMENT": "mail"}) as runner:
        (step,) = (step for step in passing_steps(runner) if step.kind is Kind.MAIL)
        (mail,) = runner.services.mail.mails
    assert (step.actor, step.stack[0].file) == ("pay#1", "experiments.php")
    assert (mail.recipients, mail.subject) == (("buyer@example.com",), "Hello")


def test_files_behave_as_ever(started):
    with started(env={"EXPERIMENT": "files"}) as runner:
        assert labelled(passing_steps(runner), "files_work")


def rewritten(code):
    script = "require 'Arguments.php'; require 'Rewriter.php'; echo Tillproof\\Preload\\Rewriter::rewritten($argv[1]);"
    command = [programs.need(programs.PHP), "-r", script, "--", f"<?php {code}"]
    done = subprocess.run(command, cwd=ROOT / "adapters/php/preload", capture_output=True, text=True, check=True)
    return done.stdout.removeprefix("<?php ").replace("\\Tillproof\\Preload", "OURS")


@pytest.mark.parametrize(
    "code",
    [
        "$a->sleep(1); $a?->mail(); A::sleep(1); new Mail(1); function &mail() {} #[Mail(1)] class A {}",
        "echo 'sleep(1)', \"new PDO\"; // sleep(1)",
        "namespace A; use function B\\sleep; sleep(1); B\\mail(); new PDO;",
        "$open = fopen(...); PDO::ATTR_CASE; function f(PDO $a) {}",
    ],
)
def test_what_only_looks_like_such_a_call_is_left_alone(code):
    assert rewritten(code) == code


def test_calls_are_redirected_on_their_own_lines():
    assert rewritten("SLEEP\n(1); class A extends \\PDO {}") == "OURS\\sleep\n(1); class A extends OURS\\Pdo {}"
    assert rewritten('fputs($a, ")$b",\n);') == "fputs(...OURS\\Arguments::of('fputs', $a, \")$b\",\n));"
    assert rewritten("namespace A; use PDO; new PDO;") == "namespace A; use PDO; new OURS\\Pdo;"
