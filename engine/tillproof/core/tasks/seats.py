"""seat-booking: the same stale reads, with no money in sight."""

from collections.abc import Iterator

from tillproof.core.cases import Action, Case, FlowName, Verb
from tillproof.core.ledger import Attempt, Happening, Ledger, status_of
from tillproof.core.tasks.task import Rule, Task, cases_of, held, told, with_late_returns
from tillproof.core.verdicts import Objection
from tillproof.core.wording import times

BOOKINGS, SEAT = ("bk_1", "bk_2"), "14C"
KEY = f"seat:{SEAT}"


def _booked(ledger: Ledger, at: int | None = None) -> list[str]:
    return [name for name in BOOKINGS if status_of(ledger.stored(f"booking:{name}", at)) == "booked"]


def _cancelled_at(ledger: Ledger, booking: str) -> int | None:
    return next((entry.at for entry in ledger.of(Happening.CANCEL, booking)), None)


def _one_holder(ledger: Ledger) -> Iterator[Objection]:
    for write in (write for write in ledger.writes if len(_booked(ledger, write.at)) > 1):
        yield Objection("Two bookings have one seat.", (write.at,))
    holder = ledger.stored(KEY)
    if not ledger.unanswered and _booked(ledger) != ([] if holder.value is None else [holder.value]):
        booked = " and ".join(_booked(ledger)) or "none"
        yield Objection(f"The seat names {holder.json or 'nobody'}, and {booked} is booked.", (max(holder.at, 0),))


def _stays_cancelled(ledger: Ledger) -> Iterator[Objection]:
    for cancel in ledger.of(Happening.CANCEL):
        for write in ledger.writes:
            if write.at > cancel.at and write.key == f"booking:{cancel.subject}" and status_of(write) != "cancelled":
                yield Objection(f"A cancelled booking became {status_of(write)}.", (cancel.at, write.at))


def _knew_cancelled(ledger: Ledger, attempt: Attempt, at: int) -> bool:
    cancel = _cancelled_at(ledger, attempt.subject)
    read = attempt.last_read(f"booking:{attempt.subject}", at)
    return (cancel is not None and cancel < attempt.began) or status_of(read) == "cancelled"


def _was_booked(ledger: Ledger, booking: str, by: int) -> bool:
    return any(booking in _booked(ledger, write.at) for write in ledger.writes if write.at < by)


def _one_ticket(ledger: Ledger) -> Iterator[Objection]:
    for booking in BOOKINGS:
        tickets = tuple(one.at for one in ledger.of(Happening.SHIPMENT, booking))
        if len(tickets) > 1:
            yield Objection(f"A ticket was sent {times(len(tickets))}.", tickets)
        elif not tickets and booking in _booked(ledger) and not ledger.unanswered:
            yield Objection("A booking has its seat, and no ticket.", (ledger.stored(f"booking:{booking}").at,))
    for ticket in ledger.of(Happening.SHIPMENT):
        if not _was_booked(ledger, ticket.subject, ticket.at):
            yield Objection("A ticket was sent for a booking that had no seat.", (ticket.at,))
        elif (attempt := ledger.behind(ticket)) and _knew_cancelled(ledger, attempt, ticket.at):
            yield Objection("A ticket was sent by a request that could know of the cancellation.", (ticket.at,))


def _answers_true(ledger: Ledger) -> Iterator[Objection]:
    for attempt in ledger.answered:
        seats = [write for write in ledger.writes if write.key == KEY and attempt.began < write.at < attempt.end]
        holders = [write.value for write in (ledger.stored(KEY, attempt.began), *seats)]
        cancel, knew = _cancelled_at(ledger, attempt.subject), _knew_cancelled(ledger, attempt, attempt.end)
        truths = {
            "booked": _was_booked(ledger, attempt.subject, attempt.end) and not knew,
            "taken": any(holder not in (None, attempt.subject) for holder in holders) and not knew,
            "cancelled": cancel is not None and cancel < attempt.end,
        }
        if not truths.get(str(attempt.said)):
            yield Objection(f"A request was answered {told(attempt)}, untruly.", (*attempt.steps[-1:], attempt.end))


_case = cases_of("ship")
A, B = (Action(Verb.BOOK, name, retries=1) for name in "AB")
_RIVAL, _CANCEL = Action(Verb.BOOK, "C", buyer=1, retries=1), Action(FlowName.CANCEL, "cancel")

_LISTED = (
    _case("single", A, kills=True),
    _case("double-click", (A, B)),
    _case("two-racing", (A, _RIVAL)),
    _case("seat-taken", A, _RIVAL),
    _case("ticket-reply-lost", A, faults="timeout_after"),
    _case("ticket-request-lost", A, faults="timeout_before"),
    _case("cancelled-first", _CANCEL, A),
    _case("seat-freed", A, _CANCEL, _RIVAL, B, kills=True),
    _case("cancel-while-held", held(A, "any", _CANCEL, _RIVAL, after=True)),
)


def _searched(_: int) -> list[Case]:
    return with_late_returns(
        _case("booking-meets-cancel", (A, _CANCEL), kills=True),
        _case("one-booking-twice", (A, B), kills=True),
        _case("two-bookings", (A, _RIVAL), kills=True),
        _case("two-bookings-one-cancel", (A, _RIVAL, _CANCEL)),
    )


TASK = Task(
    name="seat-booking",
    function="bookSeat",
    signatures={
        "typescript": "export async function bookSeat(bookingId: string, ctx: Ctx): "
        "Promise<'booked' | 'taken' | 'cancelled'>",
        "python": "async def book_seat(booking_id: str, ctx) -> str",
    },
    brief="It gives a booking the seat that it asks for. The key `booking:<bookingId>` holds `id`, `seatId` and "
    "`status`, which is `requested`, `booked` or `cancelled`. The key `seat:<seatId>` holds the id of the booking that "
    "has the seat, and is absent while it is free. Take the seat, mark the booking booked, send its ticket by shipping "
    "the booking's id, and answer `booked`. Otherwise answer `taken` or `cancelled`. Throw if you cannot tell. Other "
    "code may cancel a booking at any time: in one step it sets the status, and frees the seat if that booking has it.",
    rules=(
        Rule(
            "one-holder",
            "two bookings of one seat are never both `booked`. Once every request is answered, the seat names the one "
            "that is, or is free if none is",
            _one_holder,
        ),
        Rule("stays-cancelled", "a cancelled booking never gets another status", _stays_cancelled),
        Rule(
            "one-ticket",
            "a booking that ends `booked` gets one ticket, and none gets two. A ticket is sent only after the booking "
            "was marked `booked`, and not by a request that started after the cancellation or last read it as "
            "cancelled",
            _one_ticket,
        ),
        Rule(
            "answer-true",
            "`cancelled` needs a cancellation, and is the only answer for a request that started after it or last read "
            "the booking as cancelled. `booked` needs the booking to have been marked so. `taken` needs another "
            "booking to have had the seat during the request",
            _answers_true,
        ),
    ),
    listed=_LISTED,
    searched=_searched,
    verbs={"book": Verb.BOOK, "cancel": FlowName.CANCEL},
    attack_help='Two bookings want one seat. `book` and `cancel` act on the first, or with `"buyer": 2` on the second. '
    "`cancel` takes no retries, crash or pause.",
    operation="ship",
    store={f"booking:{name}": {"id": name, "seatId": SEAT, "status": "requested"} for name in BOOKINGS},
)
