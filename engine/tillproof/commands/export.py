"""Writes a finding's regression test, and calls it ready only if it has always failed before and passed after."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from random import Random

import structlog

from tillproof.core.results import Finding
from tillproof.core.runs import Failure, Run
from tillproof.execution import build, environment
from tillproof.execution.environment import Environment
from tillproof.export import languages, plan
from tillproof.export.languages import Test
from tillproof.export.trial import Result, SandboxedTests, admitted
from tillproof.redaction import records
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
    with environment.opened(target, sandbox) as shop:
        sides = [build.copy(shop, *base), *([build.copy(shop, *base, fix)] if fix else [])]
        for code in sides:
            build.build(shop, code)
        run = (
            failure.run
            if failure.run.preemptions < 2 and failure.run.case.crowd < 3
            else _simpler(shop, sides[0], failure)
        )
        redactor = secrets.redactor_for(target, shop.installed.folder)
        redactor.learn(value for patch in sides[-1].changes for value in secrets.of_patch(patch))
        run = records.redacted(run, redactor)
        finding = Finding(failure.id, run, run.failures[failure.verdict.invariant], 1, 1, ())
        try:
            test = languages.written(target.spec, failure.id, run, finding.verdict, redactor)
        except plan.NotCovered as why:
            return Exported(
                Readiness.NOT_COVERED, f"There is no stand-alone test for this finding, because {why}.", finding
            )

        shop.clock.restart_at_real_time()
        bench = SandboxedTests(
            shop.sandbox, Runtime(target.spec.adapter), admitted(shop.database), source.limits_of(target)
        )
        exported = Exported(Readiness.NOT_READY, "", finding, test)
        trials = (
            ("without the fix", exported.original, Result.FAILED),
            ("with the fix", exported.patched, Result.PASSED),
        )
        for code, (side, counts, wanted) in zip(sides, trials, strict=False):
            for done in range(times):
                log.info("progress", doing=f"Running the test {side}", stage=side, done=done, total=times)
                result, printed = bench.run(test, code.tree, shop.new_folder())
                counts[result] += 1
                if result is not wanted:
                    return replace(
                        exported,
                        why=f"The test {result} {side}, on run {done + 1} of {times}.",
                        log=redactor.text(printed),
                    )
    failed = f"The test failed {times} times in {times} without the fix"
    if fix is None:
        return replace(exported, why=f"{failed}. It has not been run with one.")
    return replace(exported, status=Readiness.READY, why=f"{failed}, and passed {times} times in {times} with it.")


def _simpler(shop: Environment, code: build.Copy, failure: Failure) -> Run:
    """A run in which actors took turns may have a twin with one preemption."""
    log.info("progress", doing=f"Looking for a simpler run of {failure.id}")
    build.set_up(shop, code)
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
