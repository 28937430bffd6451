"""Writes a finding's regression test, and calls it ready only if it has always failed before and passed after."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial
from random import Random

import structlog

from tillproof.core.results import Finding, Search
from tillproof.core.runs import Failure, Run
from tillproof.execution import build, environment
from tillproof.execution.environment import Environment
from tillproof.export import languages, plan
from tillproof.export.languages import Test
from tillproof.export.trial import Result, SandboxedTests, admitted
from tillproof.redaction import records
from tillproof.redaction.redactor import Redactor
from tillproof.sandbox.interface import Runtime
from tillproof.scanning import confirmation
from tillproof.scanning.sweeping import subject_of
from tillproof.search.exploration import Explorer, Sweep
from tillproof.targets import secrets, source
from tillproof.targets.load import Target
from tillproof.targets.patches import Patch

log = structlog.get_logger()

TIMES = 10


class Readiness(StrEnum):
    READY = "ready"
    NOT_READY = "not ready"
    NOT_COVERED = "not covered"


@dataclass(frozen=True)
class Exported:
    status: Readiness
    why: str
    finding: Finding
    test: Test | None = None
    original: Counter[Result] = field(default_factory=Counter)
    patched: Counter[Result] = field(default_factory=Counter)
    log: str = ""


def export(
    target: Target, failure: Failure, base: Sequence[Patch], fix: Patch | None, sandbox: str, times: int = TIMES
) -> Exported:
    with _opened(target, base, fix, sandbox) as bench:
        return bench.exported(failure, times)


def of_proof(
    target: Target, base: Sequence[Patch], fix: Patch, sandbox: str, original: Search, fixed: Container[str]
) -> Iterator[tuple[Finding, Exported]]:
    """For each cause that the patch has mended, a test that has been run once on each side."""
    with _opened(target, base, fix, sandbox) as bench:
        for cause in original.causes:
            for finding in [one for one in original.showing(cause) if one.id in fixed][:1]:
                yield finding, bench.exported(Failure(finding.id, finding.run, finding.verdict), 1)


@contextmanager
def _opened(target: Target, base: Sequence[Patch], fix: Patch | None, sandbox: str) -> Iterator["_Bench"]:
    with environment.opened(target, sandbox) as shop:
        sides = [build.copy(shop, *base), *([build.copy(shop, *base, fix)] if fix else [])]
        for code in sides:
            build.build(shop, code)
        redactor = secrets.redactor_for(target, shop.installed.folder)
        redactor.learn(value for patch in sides[-1].changes for value in secrets.of_patch(patch))
        runtime, limits = Runtime(target.spec.adapter), source.limits_of(target)
        login, has_redis = admitted(shop.database), target.spec.services.redis
        tests = SandboxedTests(shop.sandbox, runtime, login, limits, has_redis, shop.hosts)
        yield _Bench(shop, sides, redactor, tests)


@dataclass(frozen=True)
class _Bench:
    shop: Environment
    sides: list[build.Copy]
    """Without the fix, and with it if there is one."""
    redactor: Redactor
    tests: SandboxedTests

    def exported(self, failure: Failure, times: int) -> Exported:
        is_simple = failure.run.preemptions < 2 and failure.run.case.crowd < 3
        run = records.redacted(failure.run if is_simple else _simpler(self.shop, self.sides[0], failure), self.redactor)
        finding = Finding(failure.id, run, run.failures[failure.verdict.invariant], 1, 1, ())
        write = partial(languages.written, self.shop.target.spec, failure.id, run, finding.verdict, self.redactor)
        try:
            test = write()
        except plan.NotCovered as why:
            told = f"There is no stand-alone test for this finding, because {why}."
            return Exported(Readiness.NOT_COVERED, told, finding)
        self.shop.clock.restart_at_real_time()
        first = self._tried(finding, test, times)
        was_wrong_at_once = Result.PASSED in first.original or Result.FAILED in first.patched
        if test.moves_clock or not was_wrong_at_once or first.original.total() > 1:
            return first
        # The bug, or the fix, may be in what the shop does to an order once that is old enough.
        second = self._tried(finding, write(moves_clock=True), times)
        is_right = second.original == {Result.FAILED: times} and set(second.patched) <= {Result.PASSED}
        return second if is_right else first

    def _tried(self, finding: Finding, test: Test, times: int) -> Exported:
        exported = Exported(Readiness.NOT_READY, "", finding, test)
        trials = (
            ("without the fix", exported.original, Result.FAILED),
            ("with the fix", exported.patched, Result.PASSED),
        )
        for done in range(times):
            for code, (side, counts, wanted) in zip(self.sides, trials, strict=False):
                log.info("progress", doing=f"Testing {finding.id}", stage=finding.id, done=done, total=times)
                result, printed = self.tests.run(test, code.tree, self.shop.new_folder())
                counts[result] += 1
                if result is not wanted:
                    why = f"The test {result} {side}, on run {done + 1} of {times}."
                    return replace(exported, why=why, log=self.redactor.text(printed))
        often = f"{times} times in {times}" if times > 1 else "its one run"
        failed = f"The test failed {often} without the fix"
        if len(self.sides) == 1:
            return replace(exported, why=f"{failed}. It has not been run with one.")
        return replace(exported, status=Readiness.READY, why=f"{failed}, and passed {often} with it.")


def _simpler(shop: Environment, code: build.Copy, failure: Failure) -> Run:
    """A run in which actors took turns may have a twin with one preemption."""
    log.info("progress", doing=f"Looking for a simpler run of {failure.id}")
    # Setting up may write files, which the test's own setup must not find.
    code = build.ready(shop, build.copy(shop, *code.changes))
    run, invariant = failure.run, failure.verdict.invariant
    with shop.runner(code.tree) as runner:
        runner.take_after(run)
        case, schedule = confirmation.shrunk(runner, failure)
        played = runner.play(case, run.seed, schedule)
        best = played.run if invariant in played.run.failures else run
        explorer = Explorer([subject_of(case, run.replicas)], Random(0), played.trace.written, goes_deep=False)
        for sweep in (Sweep.SERIAL, Sweep.PREEMPTIONS) if best.preemptions > 1 and not run.added else ():
            for attempt in explorer.attempts(sweep):
                played = runner.play(case, run.seed, attempt.schedule)
                if invariant in played.run.failures:
                    return played.run
                attempt.trace = played.trace
    return best
