"""From findings to a proven patch: a model proposes, and `prove`'s own search and rule decide."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from secrets import token_hex
from typing import Protocol

import structlog

from tillproof.commands import prove
from tillproof.core.comparison import is_claimed
from tillproof.core.proof import Evidence, Proof, Status, decide, doubts_of_original
from tillproof.core.results import Finding, Search
from tillproof.errors import BadInput
from tillproof.execution import build, environment
from tillproof.execution.environment import Environment
from tillproof.models import client
from tillproof.models.client import Client, Ending, Json, Model, Reply
from tillproof.repair import briefing, edits, tools
from tillproof.repair.edits import Diagnosis, Proposal, Rewrite, Unfit
from tillproof.repair.visible_source import VisibleSource
from tillproof.scanning.options import Options
from tillproof.targets import secrets
from tillproof.targets.load import Target
from tillproof.targets.patches import Patch

log = structlog.get_logger()

MOST_LOOKUPS = 20
"""Turns of one round in which the model may use its tools."""


@dataclass(frozen=True)
class Round:
    number: int
    proof: Proof
    evidence: Evidence
    diagnosis: tuple[Diagnosis, ...] = ()
    rewrites: tuple[Rewrite, ...] = ()
    stopped: str = ""
    """Why the model gave no reply to judge, so that no round follows."""

    @property
    def diff(self) -> bytes:
        return edits.diff(self.rewrites)


class RoundLog(Protocol):
    """Writes down what has been paid for, as it comes."""

    def exchange(self, number: int, sent: Json, reply: Reply) -> None: ...

    def patch(self, number: int, diff: bytes) -> None: ...

    def round(self, ended: Round) -> None: ...


class Repair:
    def __init__(self, shop: Environment, claim: tuple[str, ...], options: Options) -> None:
        self._shop, self._claim, self._options = shop, claim, prove.for_proof(options)
        self.original = prove.search_original(shop, (), self._options)
        self.causes = simplest(self.original, claim)
        redactor = secrets.redactor_for_a_model(shop.target, shop.installed.folder)
        self._library = VisibleSource(shop.target, shop.installed, redactor)
        self._messages: list[Json] = []
        if self.causes:
            text = briefing.opening(shop.target.spec, self.causes, self._library)
            self._say([{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}])

    @property
    def folder(self) -> Path:
        return self._shop.installed.folder

    def why_hopeless(self) -> str | None:
        """Where no patch could be PROVEN, a model is not worth paying."""
        return next(doubts_of_original(self._claim, self.original), None)

    def request(self, model: Model) -> Json:
        form = client.structured(Proposal)
        return client.request(model, briefing.SYSTEM, self._messages, tools=tools.DEFINITIONS, output_config=form)

    def rounds(self, asker: Client, most: int, round_log: RoundLog) -> Iterator[Round]:
        for number in range(1, most + 1):
            log.info("progress", doing=f"Round {number}: asking {asker.model.name}")
            reply = self._answer(asker, number, round_log)
            ended = self._judged(number, reply, round_log)
            round_log.round(ended)
            yield ended
            if ended.stopped or ended.proof.status is Status.PROVEN:
                return
            patched, proof = ended.evidence.patched, ended.proof
            against = (*proof.introduced, *(name for name in proof.remaining if is_claimed(name, self._claim)))
            causes = simplest(patched, against) if patched else []
            self._say(briefing.rejection(proof, causes, ended.diff, self._library))

    def _say(self, content: object, role: str = "user") -> None:
        self._messages.append({"role": role, "content": content})

    def _answer(self, asker: Client, number: int, round_log: RoundLog) -> Reply:
        for turn in range(MOST_LOOKUPS + 1):
            last = {"tool_choice": {"type": "none"}} if turn == MOST_LOOKUPS else {}
            reply = asker.ask(self.request(asker.model) | last, partial(round_log.exchange, number))
            self._say(reply.content or "(nothing)", "assistant")
            uses = [block for block in reply.content if block.get("type") == "tool_use"]
            if reply.ending is not Ending.TOOL_USE or not uses:
                return reply
            self._say([tools.result(self._library, use) for use in uses])
        return Reply(Ending.CUT_OFF, f"The model was still reading after {MOST_LOOKUPS} turns.")

    def _judged(self, number: int, reply: Reply, round_log: RoundLog) -> Round:
        nothing = Evidence(self._claim, self.original, None)
        if reply.problem:
            return Round(number, Proof(Status.UNKNOWN, (reply.problem,)), nothing, stopped=reply.problem)
        try:
            proposal = edits.parse(reply.text)
        except Unfit as unfit:
            return Round(number, Proof(Status.UNKNOWN, (str(unfit),)), nothing)
        made: tuple[Rewrite, ...] = ()
        try:
            made = tuple(edits.rewrites(proposal.edits, self._library))
            round_log.patch(number, edits.diff(made))
            code = build.copy(self._shop, Patch(f"The patch of round {number}", edits.diff(made)))
        except (Unfit, BadInput) as unfit:
            evidence = replace(nothing, refusals=(str(unfit),))
        else:
            # Ids and buyers that the model has never seen.
            options = replace(self._options, salt=token_hex(8))
            evidence = prove.search_patched(self._shop, code, self._claim, self.original, options)
        return Round(number, decide(evidence), evidence, tuple(proposal.findings), made)


@contextmanager
def begun(target: Target, claim: tuple[str, ...], options: Options) -> Iterator[Repair]:
    with environment.opened(target, options.sandbox) as shop:
        yield Repair(shop, claim, options)


def simplest(search: Search, globs: tuple[str, ...]) -> list[Finding]:
    """For each cause that shows under one of these ids, its simplest such run."""
    found: dict[int, Finding] = {}
    for finding in (*search.causes, *sorted(search.findings, key=lambda finding: finding.run.complexity)):
        if is_claimed(finding.id, globs):
            found.setdefault(finding.cause, finding)
    for cause in search.causes:
        if any(is_claimed(name, globs) for name in cause.same_cause):
            found.setdefault(cause.cause, cause)
    return [found[number] for number in sorted(found)]
