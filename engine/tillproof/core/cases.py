"""What happens in one run, as data. A case starts with a cart and a payment begun, and ends by settling."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, NamedTuple

from tillproof.core.schedules import Point, Schedule


class Event(StrEnum):
    """A webhook event, whatever the provider calls it."""

    APPROVED = "approved"
    CAPTURED = "captured"
    PENDING = "pending"
    DENIED = "denied"
    REFUNDED = "refunded"
    CHANGED = "changed"
    """A subscription's period or plan has, or it is set to be cancelled."""
    ENDED = "ended"


class Forgery(StrEnum):
    UNSIGNED = "unsigned"
    WRONG_KEY = "wrongly signed"
    ALTERED = "altered"
    STALE = "stale"
    """Rightly signed, an hour ago. It stands for a recorded delivery that someone sends again."""
    OWN_CERTIFICATE = "signed under a forger's certificate"
    """The delivery says where to fetch it."""


class CallOutcome(StrEnum):
    """How a case makes one provider call go."""

    OK = "ok"
    TIMEOUT_BEFORE = "timeout_before"
    TIMEOUT_AFTER = "timeout_after"
    SLOW = "slow"
    RATE_LIMITED = "429"
    UNAVAILABLE = "503"
    ERROR_AFTER = "500_after"
    DECLINE = "decline"
    """The buyer's instrument is declined, and the order can be tried again."""
    PENDING = "pending"
    DECLINED_CAPTURE = "declined_capture"
    """The reply is a success that holds a declined capture."""
    CONFLICT = "conflict"
    """It is refused if an earlier call with its key is still in flight, where the provider may go either way."""


class FlowName(StrEnum):
    """A list of requests in the target file, under `[[flow.NAME]]`. core/flows.py says what each is for."""

    CART = "cart"
    BEGIN = "begin"
    REVIEW = "review"
    PAY = "pay"
    CANCEL = "cancel"
    CHANGE_CART = "change_cart"
    REFUND = "refund"
    SIGN_IN = "sign_in"
    UNSUBSCRIBE = "unsubscribe"
    CHANGE_PLAN = "change_plan"


PlainFlow = Literal[FlowName.CANCEL, FlowName.CHANGE_CART, FlowName.UNSUBSCRIBE, FlowName.CHANGE_PLAN]
"""Those that an action can name by themselves, since they are no more than their requests."""


class Verb(StrEnum):
    """What an action does, where that is more than to follow one flow."""

    FILL_CART = "fill_cart"
    BEGIN = "begin"
    """These two are for a buyer who arrives late. One who has not done them does so before anything else."""
    BUY_AGAIN = "buy_again"
    """The first buyer comes back as this one, with the same address and cookies, and begins another purchase."""
    APPROVE = "approve"
    REVIEW = "review"
    PAY = "pay"
    """The buyer reviews the order, if the shop has such a page, and presses pay."""
    PAY_WITHOUT_COOKIES = "pay_without_cookies"
    PAY_SWAPPED = "pay_swapped"
    """With the ids of the first buyer's payment in place of this buyer's own."""
    REPEAT = "repeat"
    """A buyer who has not been told "paid" repeats the request that failed."""
    PAY_AGAIN = "pay_again"
    """Such a buyer starts again at `begin`."""
    START_OVER = "start_over"
    """A buyer whose cancel was accepted starts again at `begin`."""
    SHOP_REFUND = "shop_refund"
    PROVIDER_REFUND = "provider_refund"
    CLEAR = "clear"
    """A pending capture completes."""
    DENY = "deny"
    PEND_REFUNDS = "pend_refunds"
    """Refunds stay pending from now on, until they are cleared or failed."""
    CLEAR_REFUNDS = "clear_refunds"
    FAIL_REFUNDS = "fail_refunds"
    DISPUTE = "dispute"
    WIN_DISPUTE = "win_dispute"
    LOSE_DISPUTE = "lose_dispute"
    EXPIRE = "expire"
    """All that waits at the provider, for a buyer or for a capture, runs out of time."""
    STRANGER_PAYS = "stranger_pays"
    """One cent, in a payment that has this buyer's references and that the shop did not make."""
    REFUSE_TOKEN = "refuse_token"
    """The shop's next request for an access token, or for anything else that it caches, gets a 503."""
    END_PERIOD = "end_period"
    """Time passes until each subscription's period has ended. The next begins, with a draft of its invoice."""
    BILL = "bill"
    """Time passes until the provider next tries to collect an invoice."""
    RUN_OUT = "run_out"
    """The same, until it has given up."""
    DAYS_PASS = "days_pass"
    """More of them than a shop may give in grace, but not so many that another period begins."""
    BREAK_CARD = "break_card"
    MEND_CARD = "mend_card"
    """A buyer who has no card on file gives one."""
    PAY_INVOICE = "pay_invoice"
    """The buyer mends the card and pays what is open, without waiting for a retry."""
    END_NOW = "end_now"
    END_LATER = "end_later"
    RESUME = "resume"
    """These three cancel a subscription at the provider: at once, at the period's end, and not after all."""
    SUBSCRIBE_AGAIN = "subscribe_again"
    DELIVER = "deliver"
    DELIVER_ALL = "deliver_all"
    DELIVER_BACKWARDS = "deliver_backwards"
    """All that wait, the latest first."""
    FORGE = "forge"
    WAIT = "wait"
    WITHDRAW = "withdraw"
    SPEND = "spend"
    BOOK = "book"
    CALL = "call"


TASK_VERBS = (Verb.WITHDRAW, Verb.SPEND, Verb.BOOK, Verb.CALL)
"""Those that mean nothing to a shop."""
TIME_VERBS = (Verb.END_PERIOD, Verb.BILL, Verb.RUN_OUT, Verb.DAYS_PASS)
SUBSCRIPTION_VERBS = (
    *TIME_VERBS,
    *(Verb.BREAK_CARD, Verb.MEND_CARD, Verb.PAY_INVOICE, Verb.END_NOW, Verb.END_LATER, Verb.RESUME),
)
"""Those that happen to a subscription at the provider."""


class Placement(StrEnum):
    """Which replica serves whom."""

    SPREAD = "spread"
    """A buyer stays on one, and whatever could meet or repeat the buyer's work goes to the other."""
    CROSSED = "crossed"
    """One begins the payment, and the other does all the rest."""
    TOGETHER = "together"
    """One serves everybody, so that requests share its memory."""


@dataclass(frozen=True)
class Hold:
    """Keeps an actor at a point until other groups have run to their end."""

    at: Point
    meanwhile: "Groups"


@dataclass(frozen=True)
class Action:
    verb: Verb | PlainFlow
    actor: str = ""
    buyer: int = 0
    event: Event | None = None
    """To deliver none in particular is to deliver all that wait."""
    nth: int = 0
    """Which of the buyer's events of that kind, from 1. With 0, the latest."""
    eager: bool = False
    """The event does not exist yet. It is sent as soon as it does, if that is while its group runs."""
    forgery: Forgery | None = None
    percent: int = 0
    minor: int = 0
    """A refund is of this share of the capture, or of this amount."""
    minutes: int = 0
    retries: int = 0
    hold: Hold | None = None
    anew: bool = False
    """The event comes under a new id, where the provider is known to do that."""
    request: str = ""
    """For a task: a withdrawal's id, or a pure function's arguments as JSON."""
    event_type: str = ""
    """In place of an `event`: only the latest of this type, in the provider's own words."""

    @property
    def is_long(self) -> bool:
        return self.verb in (Verb.EXPIRE, *TIME_VERBS) or self.minutes > 1


Groups = tuple[tuple[Action, ...], ...]


class CaseKey(NamedTuple):
    scenario: str
    name: str


@dataclass(frozen=True)
class Case:
    scenario: str
    name: str
    groups: Groups
    """Groups run one after another. The actions of a group start together, in the order given."""
    call_outcomes: tuple[tuple[str, tuple[CallOutcome, ...]], ...] = ()
    """For an operation of the provider, `any`, or the buyer's `approve`: how the next ones go, one each."""
    buyers: int = 1
    persists: bool = True
    """While settling, a buyer who approved goes on trying to pay."""
    schedule: Schedule = Schedule()  # noqa: RUF009
    """What `quick` runs."""
    swept: bool = True
    """False where another case's sweeps already cover this one."""
    faults_in: tuple[int, ...] = ()
    """The groups that the search adds faults to. The others are the same as in another case."""
    in_matrix: bool = False
    """One of the eleven cases that, on three seeds, make the 33-run matrix."""
    placement: Placement = Placement.SPREAD
    changes_cart_first: bool = False
    """Before the payment is begun."""
    late_buyers: int = 0
    """This many, the last, have no cart yet when the groups begin."""
    is_last_item: bool = False
    """What a purchase lowers starts at one purchase's worth."""
    variant: str = ""
    """The target's variant that gives the flows their values."""

    @property
    def key(self) -> CaseKey:
        return CaseKey(self.scenario, self.name)

    @property
    def actions(self) -> list[Action]:
        return _flat(self.groups)

    @property
    def crowd(self) -> int:
        """The most actors that start together."""
        return max((sum(bool(action.actor) for action in group) for group in self.groups), default=0)

    @property
    def mixes_buyers(self) -> bool:
        """One person acts for two orders, so an address does not tell which order a mail is for."""
        return any(action.verb in (Verb.BUY_AGAIN, Verb.PAY_SWAPPED) for action in self.actions)

    @property
    def may_lapse(self) -> bool:
        """The buyer takes so long that a shop may rightly not sell."""
        return not self.persists and any(action.is_long for action in self.actions)


def _flat(groups: Groups) -> list[Action]:
    actions = [action for group in groups for action in group]
    return actions + [inner for action in actions if action.hold for inner in _flat(action.hold.meanwhile)]
