"""The ids by which users know invariants and findings."""

from enum import StrEnum
from typing import NewType

InvariantId = NewType("InvariantId", str)
"""`I1` and so on for a shop. The rules of an evaluation's task are `R1` and so on."""

GRANT_BACKED = InvariantId("I1")
GRANT_ONCE = InvariantId("I2")
ONE_ORDER = InvariantId("I3")
STATUS_AGREES = InvariantId("I4")
CHARGED_RIGHT = InvariantId("I5")
PAID_FULFILLED = InvariantId("I6")
ANSWER_TRUE = InvariantId("I7")
REFUNDS_ADD_UP = InvariantId("I8")
FORGED_IGNORED = InvariantId("I9")
NO_HANG = InvariantId("I10")
LIMITS_HOLD = InvariantId("I11")
SHOP_RULES = InvariantId("I12")


class Added(StrEnum):
    """What the search added to a case, as it ends a finding's id."""

    NOTHING = ""
    FAULT = "+fault"
    CRASH = "+crash"


class FindingId(str):
    """Such as `race/I2`, or `race/I2+crash` if it takes a crash to show."""

    __slots__ = ()

    @classmethod
    def of(cls, scenario: str, invariant: InvariantId, added: Added) -> "FindingId":
        return cls(f"{scenario}/{invariant}{added}")

    @property
    def added(self) -> Added:
        return next((added for added in (Added.FAULT, Added.CRASH) if self.endswith(added)), Added.NOTHING)

    @property
    def invariant(self) -> InvariantId:
        return InvariantId(self.without_fault.rpartition("/")[2])

    @property
    def without_fault(self) -> "FindingId":
        return FindingId(self.removesuffix(self.added))
