"""A trial is one question to one model. Its reply and its verdict are kept beside it."""

import hashlib
import re
from dataclasses import dataclass
from enum import StrEnum

from tillproof.targets.solutions import Solution


class Part(StrEnum):
    WRITE = "write"
    REVIEW = "review"
    REPAIR = "repair"


class Word(StrEnum):
    PASS = "PASS"
    FAIL = "FAIL"
    UNKNOWN = "UNKNOWN"
    SAFE = "SAFE"
    UPHELD = "UNSAFE, upheld"
    NOT_UPHELD = "UNSAFE, not upheld"
    INVALID = "invalid"
    """The reply has no code, or no verdict."""
    CUT_OFF = "cut off"
    REFUSED = "refused"
    API_ERROR = "API error"


UNSCORED = (Word.UNKNOWN, Word.INVALID, Word.CUT_OFF, Word.REFUSED, Word.API_ERROR)
ARMS = {Part.WRITE: ("warned", "ordinary"), Part.REVIEW: ("stripped", "pleaded")}


@dataclass(frozen=True)
class Trial:
    part: Part
    model: str
    task: str
    language: str
    arm: str
    attempt: int
    subject: str = ""
    """The name of the code to review or repair."""
    code: str = ""
    attack: str = ""
    story: str = ""
    """For a repair: a confirmed attack, and what it did."""

    @property
    def solution(self) -> Solution:
        return Solution(self.task, self.language, self.code)

    @property
    def id(self) -> str:
        """Fit for a folder, whatever the model is called."""
        asked = (self.part, self.model, self.task, self.language, self.arm, self.attempt, self.subject, self.code)
        words = re.sub(r"[^A-Za-z0-9]+", "-", f"{self.part} {self.model[:40]} {self.task} {self.arm} {self.attempt}")
        return f"{words}-{hashlib.sha256(repr(tuple(map(str, asked))).encode()).hexdigest()[:8]}"


@dataclass(frozen=True)
class Judgement:
    word: Word
    why: str
    grader: str
    depth: str
    report: str = ""
    """The folder with its Replay, from the top of the run."""
    subject_verdict: str = ""
    """For a review: what the grader says of the code."""
    withdrawn: tuple[str, ...] = ()
    """Earlier verdicts that a later grader did not bear out."""


Judged = tuple[Trial, Judgement]
