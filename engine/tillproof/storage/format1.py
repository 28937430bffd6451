"""Format 1 of the files that are read back. These names, values and defaults are the format, and never change.

The engine's records say what each field means. A key that is added needs a default, since older files lack it.
"""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Fault = Literal[
    "lost-request", "429", "503", "lost-reply", "slow-reply", "500", "failed-statement", "stall", "crash", "crash-after"
]
StepKind = Literal[
    "request", "answer", "statement", "resume", "notify", "call", "reply", "mail", "timer", "job", "act", "restart"
]
_Ending = Literal["decline", "pending", "declined_capture", "conflict"]
CallOutcome = Literal["ok", "timeout_before", "timeout_after", "slow", "429", "503", "500_after", _Ending]
_BuyerVerb = Literal[
    "approve", "pay", "pay_without_cookies", "repeat", "pay_again", "cancel", "start_over", "change_cart", "wait"
]
_CheckoutVerb = Literal["fill_cart", "begin", "buy_again", "review", "pay_swapped"]
_PaymentVerb = Literal["shop_refund", "provider_refund", "clear", "deny", "expire", "stranger_pays", "refuse_token"]
_RefundVerb = Literal["pend_refunds", "clear_refunds", "fail_refunds", "dispute", "win_dispute", "lose_dispute"]
_WebhookVerb = Literal["deliver", "deliver_all", "deliver_backwards", "forge"]
_BillingVerb = Literal["end_period", "bill", "run_out", "days_pass", "break_card", "mend_card", "pay_invoice"]
_SubscriberVerb = Literal["end_now", "end_later", "resume", "subscribe_again", "unsubscribe", "change_plan"]
_TaskVerb = Literal["withdraw", "spend", "book", "call"]
Verb = Literal[
    _BuyerVerb, _CheckoutVerb, _PaymentVerb, _RefundVerb, _WebhookVerb, _TaskVerb, _BillingVerb, _SubscriberVerb
]
FlowName = Literal[
    "cart", "begin", "review", "pay", "cancel", "change_cart", "refund", "sign_in", "unsubscribe", "change_plan"
]
_Graded = Literal["PASS", "FAIL", "UNKNOWN", "SAFE", "UNSAFE, upheld", "UNSAFE, not upheld"]


class Schema(BaseModel):
    # Most commands read few of these, or none.
    model_config = ConfigDict(defer_build=True, frozen=True)


# People write schedules in attack files too, where a misspelt key must not pass unseen.
class Point(Schema, extra="forbid"):
    actor: str
    step: str
    occurrence: int = 1
    after: bool = False
    regex: bool = False


class Pause(Schema, extra="forbid"):
    at: Point
    behind: str
    wakes: bool = False


class Strike(Schema, extra="forbid"):
    at: Point
    fault: Fault


class Schedule(Schema, extra="forbid"):
    order: tuple[str, ...] | None = None
    pauses: tuple[Pause, ...] = ()
    strikes: tuple[Strike, ...] = ()


class Action(Schema):
    verb: Verb
    actor: str = ""
    buyer: int = 0
    event: Literal["approved", "captured", "pending", "denied", "refunded", "changed", "ended"] | None = None
    nth: int = 0
    eager: bool = False
    forgery: Literal["unsigned", "wrongly signed", "altered", "stale", "signed under a forger's certificate"] | None = (
        None
    )
    percent: int = 0
    minor: int = 0
    minutes: int = 0
    retries: int = 0
    hold: "Hold | None" = None
    anew: bool = False
    request: str = ""
    event_type: str = ""


class Hold(Schema):
    at: Point
    meanwhile: tuple[tuple[Action, ...], ...]


class Case(Schema):
    scenario: str
    name: str
    groups: tuple[tuple[Action, ...], ...]
    mishaps: tuple[tuple[str, tuple[CallOutcome, ...]], ...] = ()
    buyers: int = 1
    persists: bool = True
    schedule: Schedule = Schedule()
    swept: bool = True
    faults_in: tuple[int, ...] = ()
    in_matrix: bool = False
    placement: Literal["spread", "crossed", "together"] = "spread"
    changes_cart_first: bool = False
    late_buyers: int = 0
    is_last_item: bool = False
    variant: str = ""


class Location(Schema):
    file: str
    line: int


class Step(Schema):
    actor: str
    kind: StepKind
    label: str
    stack: tuple[Location, ...] = ()
    outcome: str = ""
    fault: Fault | None = None
    tables: tuple[str, ...] = ()
    lasting: bool = False
    preempts: tuple[str, ...] = ()
    kills: tuple[str, ...] = ()
    assumes: bool = False
    is_inferred: bool = False


class EffectRule(Schema):
    name: str
    per_order: int = 1
    guarantee: Literal["exactly-once", "at-least-once", "at-most-once", "either"] = "exactly-once"
    host: str = ""
    per_invoice: bool = False


class Portion(Schema):
    effect: str
    amount: int
    per_order: int
    per_payment: int
    size: float | None = None


class Stock(Schema):
    effect: str
    level: float
    worth: float


class Rivals(Schema):
    first: str
    second: str
    is_renewal: bool


class Measure(Schema):
    portions: tuple[Portion, ...] = ()
    orders: int = 1
    closing_flows: tuple[FlowName, ...] = ()
    refund_replies: tuple[tuple[int | None, str], ...] = ()
    unseen: tuple[str, ...] = ()
    stock: tuple[Stock, ...] = ()
    held: tuple[str, ...] = ()
    in_turn: tuple[int, ...] | None = None
    last_item_in_turn: tuple[int, ...] | None = None
    gives_away: bool = False
    variants: tuple[tuple[str, "Measure"], ...] = ()
    rivals: tuple[Rivals, ...] = ()
    unsubscribe_replies: tuple[tuple[int | None, str], ...] = ()


class Rules(Schema):
    provider: str
    paid: tuple[str, ...]
    failed: tuple[str, ...] = ()
    refunded: tuple[str, ...] = ()
    effects: tuple[EffectRule, ...] = ()
    measure: Measure = Measure()
    own: tuple[str, ...] = ()


class Buyer(Schema):
    name: str
    willing: bool
    is_repeat: bool = False


class Money(Schema):
    minor: int
    currency: str


class Transfer(Schema):
    id: str
    amount: Money
    at: int


class Standing(Schema):
    status: str
    price: Money
    is_ending: bool
    at: int
    minute: int


class Invoice(Schema):
    amount: Money
    price: Money
    status: str
    is_for_a_change: bool
    at: int
    minute: int
    until: int
    paid_at: int | None = None
    paid_minute: int = 0


class Subscription(Schema):
    id: str
    standings: tuple[Standing, ...] = Field(min_length=1)
    invoices: tuple[Invoice, ...]
    minute: int
    awaits_card: bool = False


class Payment(Schema):
    id: str
    buyer: str
    amount: Money
    status: str
    captures: tuple[Transfer, ...] = ()
    refunds: tuple[Transfer, ...] = ()
    other_ids: tuple[str, ...] = ()
    failed_refunds: tuple[Transfer, ...] = ()
    charged_back_at: int | None = None
    expired_at: int | None = None
    subscription: Subscription | None = None


class Call(Schema):
    actor: str
    payment: str
    at: int
    took_money: bool = False
    says_paid: bool = False
    says_refunded: bool = False
    replied_at: int | None = None


class Order(Schema):
    id: str
    payment: str | None
    status: str | None
    amount: int | None = None
    currency: str | None = None
    refunded: int | None = None


class Snapshot(Schema):
    at: int
    by: int
    orders: tuple[Order, ...]


class Touch(Schema):
    actor: str
    order: str
    at: int


class Effect(Schema):
    name: str
    at: int
    by: int
    order: str | None = None
    buyer: str | None = None
    size: float | None = None
    is_to_buyer: bool = False


class Answer(Schema):
    actor: str
    buyer: str
    payment: str
    paid: bool
    at: int


class Delivery(Schema):
    actor: str
    event: str
    type: str
    payment: str
    at: int
    status: int | None = None
    forgery: str | None = None


class RefundRequest(Schema):
    actor: str
    amount: Money
    payment: str | None = None
    has_id: bool = False


class FlowRun(Schema):
    flow: FlowName
    actor: str
    buyer: str
    payment: str
    at: int
    status: int | None
    wording: str = ""
    problem: str = ""
    is_answered: bool = False


class Access(Schema):
    at: int
    key: str
    value: str | None = Field(alias="json")


class Asked(Schema):
    at: int
    key: str | None
    error: str | None


class Attempt(Schema):
    actor: str
    subject: str
    arguments: str
    began: int
    reads: tuple[Access, ...] = ()
    asked: tuple[Asked, ...] = ()
    steps: tuple[int, ...] = ()
    ended: int | None = None
    answer: str | None = None
    error: str = ""


class Entry(Schema):
    what: Literal["charge", "payout", "shipment", "decline", "refund", "spend", "cancel"]
    at: int
    subject: str
    amount: int = 0
    currency: str = ""
    party: str = ""
    key: str | None = None


class Ledger(Schema):
    task: str
    attempts: tuple[Attempt, ...] = ()
    entries: tuple[Entry, ...] = ()
    writes: tuple[Access, ...] = ()
    unanswered: tuple[str, ...] = ()
    rested: int | None = None
    overran: str = ""


class Breach(Schema):
    rule: str
    row: str
    by: int


class History(Schema):
    rules: Rules
    steps: tuple[Step, ...] = ()
    buyers: tuple[Buyer, ...] = ()
    payments: tuple[Payment, ...] = ()
    calls: tuple[Call, ...] = ()
    snapshots: tuple[Snapshot, ...] = ()
    touches: tuple[Touch, ...] = ()
    effects: tuple[Effect, ...] = ()
    answers: tuple[Answer, ...] = ()
    deliveries: tuple[Delivery, ...] = ()
    refund_requests: tuple[RefundRequest, ...] = ()
    removed: tuple[str, ...] = ()
    flows: tuple[FlowRun, ...] = ()
    settling_at: int | None = None
    took_a_day: bool = False
    hung: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    gaps: tuple[str, ...] = ()
    missed: tuple[str, ...] = ()
    ledger: Ledger | None = None
    breaches: tuple[Breach, ...] = ()
    taken_back: tuple[str, ...] = ()
    was_disputed: bool = False


class Verdict(Schema):
    invariant: str
    outcome: Literal["PASS", "UNKNOWN", "FAIL"]
    summary: str = ""
    steps: tuple[int, ...] = ()
    advice: bool = False
    exercised: bool = True


class Run(Schema):
    case: Case
    seed: int
    schedule: Schedule
    history: History
    verdicts: tuple[Verdict, ...]
    replicas: int = 1


class Row(Schema):
    name: str
    key: str
    value: int


class Footprint(Schema):
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    rows: tuple[Row, ...] = ()
    could_write: bool = False


class Turn(Schema):
    at: Point
    ready: tuple[Point, ...]
    continues: bool
    footprint: Footprint
    may_pause: bool
    is_lasting: bool
    faults: tuple[Fault, ...]
    sleepers: tuple[str, ...]
    is_idle: bool
    since_outside_change: int | None
    state: int | None


class Move(Schema):
    kind: int
    actors: tuple[str, ...]
    is_last: bool


class Rest(Schema):
    turns: int
    moves: int
    state: int
    had_a_lull: bool


class Trace(Schema):
    turns: tuple[Turn, ...]
    written: tuple[str, ...]
    departed: int
    unreached: tuple[Point, ...]
    is_long: bool
    moves: tuple[Move, ...]
    rests: tuple[Rest, ...]


class Finished(Schema):
    run: Run
    trace: Trace
    turned_away: bool


class Solution(Schema):
    task: str
    language: str
    code: str


class Origin(Schema):
    target: str
    given: str
    digest: str
    diffs: tuple[str, ...] = ()
    solution: Solution | None = None
    withheld: tuple[tuple[int, str], ...] = ()


class SavedFinding(Schema):
    id: str
    invariant: str
    origin: Origin
    run: Run


class Bound(Schema):
    depth: str
    seeds: int
    scenarios: tuple[str, ...]
    finished: bool
    sweeps: tuple[str, ...] = ()
    stopped: str = ""
    replicas: int = 1
    why_one_replica: str = ""
    reordered: int = 0
    merged: int = 0
    glanced: tuple[str, ...] = ()
    database: str = ""
    orders_sql: bool = True
    landmarks_only: bool = False


class Confirmation(Schema):
    cause: str
    run: Run | None


class NotApplicable(Schema):
    scenario: str
    why: str


class Doubt(Schema):
    scenario: str
    why: str
    runs: int = 0


class Excerpt(Schema):
    file: str
    line: int
    path: str
    first: int
    lines: tuple[str, ...]


class Search(Schema):
    bound: Bound
    runs: tuple[Run, ...]
    exhibits: tuple[Confirmation, ...] = ()
    not_applicable: tuple[NotApplicable, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    notes: tuple[str, ...] = ()
    excerpts: tuple[Excerpt, ...] = ()
    trials: tuple[Run, ...] = ()
    undeclared: tuple[tuple[str, str], ...] = ()


class SavedSearch(Schema):
    origin: Origin
    search: Search
    runs: int | None = None


class Withdrawal(Schema):
    id: str
    summary: str
    reason: str


class Trial(Schema):
    part: Literal["write", "review", "repair"]
    model: str
    task: str
    language: str
    arm: str
    attempt: int
    subject: str = ""
    code: str = ""
    attack: str = ""
    story: str = ""


class Usage(Schema):
    input: int = 0
    output: int = 0
    cache_write: int = 0
    cache_read: int = 0


class Reply(Schema):
    ending: Literal["done", "tool use", "refused", "cut off", "API error", "over budget"]
    problem: str = ""
    content: list[dict[str, Any]] = []
    usage: Usage = Usage()


class Exchange(Schema):
    request: dict[str, Any]
    reply: Reply
    cost: float | None
    base_url: str | None = None
    limit: int = 32_000


class Judgement(Schema):
    word: Literal[_Graded, "invalid", "cut off", "refused", "API error"]
    why: str
    grader: str
    depth: str
    report: str = ""
    subject_verdict: str = ""
    withdrawn: tuple[str, ...] = ()


# The rest stand for no record of the engine. They hold the keys that are read of a larger document.


class ListedFinding(Schema):
    id: str
    symptoms: list[str] = []


class Baseline(Schema):
    findings: list[ListedFinding]
    bound: Bound | None = None


class NewLine(Schema):
    file: str
    line: int
    in_diff: int


class Reach(Schema):
    unreached: list[NewLine]
    unwatched: list[str]


class Result(Schema):
    """Which keys a result has depends on the command that wrote it."""

    claim: list[str] = []
    claimed: list[str] = []
    fixed: list[str] = []
    remaining: list[str] = []
    introduced: list[str] = []
    undecided: list[str] = []
    reasons: list[str] = []
    cautions: list[str] = []
    reach: Reach | None = None
    known: list[str] = []
    new: list[str] = []
    withdrawals: list[ListedFinding] = []


class BatchCause(Schema):
    id: str
    severity: Literal["critical", "major", "minor"]
    headline: str


class BatchRow(Schema):
    given: str
    target: str
    verdict: Literal["PASS", "UNKNOWN", "FAIL", "ERROR"]
    runs: int
    findings: list[str]
    causes: list[BatchCause] = []
    unknown: list[str]
    error: str | None
    altered: list[str] = []
    folder: str | None
