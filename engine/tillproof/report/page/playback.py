"""Runs as the Replay plays them. Each text is stored once, and named by its number."""

from collections.abc import Iterator
from dataclasses import replace

from tillproof.core import facts, story
from tillproof.core.actors import OUTSIDE
from tillproof.core.history import History
from tillproof.core.ledger import Happening, Ledger
from tillproof.core.money import Money
from tillproof.core.runs import Run
from tillproof.core.steps import Kind, Step
from tillproof.core.wording import counted, printable, shortened
from tillproof.storage.files import Document

_DATABASE, _OTHERS = "Database", "Others"
_SERVICES = {"db": "Store", "payco": "PayCo", "shipping": "Shipping"}
_STATEMENTS = {"PayCo": "PayCo's statement", "Shipping": "Shipments"}


class Playbacks:
    def __init__(self) -> None:
        self.all: dict[str, Document] = {}
        self.steps = 0
        self._texts: dict[str, int] = {}

    @property
    def texts(self) -> list[str]:
        return list(self._texts)

    def add(self, name: str, run: Run, side: str) -> str:
        history = run.history
        blamed = {at for verdict in run.failures.values() for at in verdict.steps}
        self.steps += len(history.steps)
        title = f"{run.case.scenario}: {run.case.name}, seed {run.seed}"
        self.all[name] = {
            "title": f"{title} ({side})" if side else title,
            "side": side,
            "provider": history.rules.provider,
            "ends": _ends(history),
            "titles": [
                _STATEMENTS[history.rules.provider] if history.ledger else "Card statement",
                facts.titles(history)[1],
            ],
            "killed": "" if history.ledger else "The shop",
            "steps": [self._step(history, at, at in blamed) for at in range(len(history.steps))],
            "statement": _statement(history),
            "shop": [[at, _rows(history, at)] for at in _changes(history)],
            "outcome": run.outcome,
            "verdicts": [[v.invariant, v.summary] for v in run.verdicts if v.outcome is run.outcome and v.summary],
        }
        return name

    def pair(self, one: str, other: str) -> None:
        """They are one case, before and after a patch."""
        self.all[one]["twin"], self.all[other]["twin"] = other, one

    def _step(self, history: History, at: int, is_blamed: bool) -> list[object]:
        """Its actor, the other end, kind, caption, sentence, fault and class, in that order."""
        step = history.steps[at]
        actor = "" if step.actor == OUTSIDE else step.actor.root
        caption = {Kind.ANSWER: step.outcome, Kind.REPLY: "reply"}.get(step.kind, step.label)
        texts = (
            actor,
            _end(history, step),
            step.kind,
            shortened(caption, 70),
            story.sentence(history, at, 240),
            step.fault or "",
        )
        return [
            self._texts.setdefault(printable(text), len(self._texts))
            for text in (*texts, "blamed" if is_blamed else _class(step))
        ]


def _ends(history: History) -> list[str]:
    """The first two always get a lane."""
    if history.ledger:
        return list(dict.fromkeys(["Store", history.rules.provider, *_SERVICES.values()]))
    return [_DATABASE, history.rules.provider, _OTHERS]


def _end(history: History, step: Step) -> str:
    if history.ledger:
        return _SERVICES[step.label.partition(".")[0]] if step.kind is Kind.CALL else ""
    if step.kind in (Kind.STATEMENT, Kind.RESUME, Kind.NOTIFY):
        return _DATABASE
    if step.kind in (Kind.CALL, Kind.REPLY):
        return history.rules.provider if step.label.partition(" ")[2].startswith("/") else _OTHERS
    if step.kind is Kind.ACT and step.actor != OUTSIDE:
        return history.rules.provider  # a buyer's approval
    return _OTHERS if step.kind is Kind.MAIL else ""


def _class(step: Step) -> str:
    """What the filters go by."""
    if step.fault or step.preempts:
        return ""
    if step.kind is Kind.TIMER or ((step.actor.is_background or step.actor.startswith("job#")) and not step.lasting):
        return "idle"
    if step.actor.is_lead_up:
        return "lead-up"
    is_read = step.kind is Kind.STATEMENT and step.outcome.startswith(("SELECT", "BEGIN"))
    return "read" if is_read or step.kind is Kind.REPLY else ""


def _statement(history: History) -> list[Document]:
    """The buyer's card: a line whenever money moves, with the total so far."""
    if history.ledger:
        return list(_entries(history.ledger))
    moves = [(c.at, "Charge", c.amount, p) for p in history.payments for c in p.captures]
    moves += [
        (r.at, "Refund", replace(r.amount, minor=-r.amount.minor), p) for p in history.payments for r in p.refunds
    ]
    lines, total = [], 0
    for at, what, amount, payment in sorted(moves, key=lambda move: move[0]):
        total += amount.minor
        whose = f", {payment.buyer}" if len(history.buyers) > 1 else ""
        lines.append(
            {
                "at": at,
                "what": f"{what} …{payment.id[-6:]}{whose}",
                "amount": str(amount),
                "total": str(replace(amount, minor=total)),
            }
        )
    return lines


def _entries(ledger: Ledger) -> Iterator[Document]:
    money = shipments = 0
    for entry in ledger.entries:
        amount = -entry.amount if entry.what is Happening.REFUND else entry.amount
        money, shipments = money + amount, shipments + (entry.what is Happening.SHIPMENT)
        totals = [str(Money(money, "EUR"))] if money else []
        if shipments:
            totals.append(counted(shipments, "shipment"))
        shown = str(Money(amount, entry.currency)) if amount else ""
        yield {"at": entry.at, "what": facts.of_entry(entry), "amount": shown, "total": ", ".join(totals) or "nothing"}


def _changes(history: History) -> list[int]:
    if history.ledger:
        return sorted({-1, *(write.at for write in history.ledger.writes)})
    return sorted({-1, *(snapshot.at for snapshot in history.snapshots), *(effect.at for effect in history.effects)})


def _rows(history: History, at: int) -> list[str]:
    if history.ledger:
        return list(facts.in_the_store(history.ledger, at))
    snapshots = tuple(snapshot for snapshot in history.snapshots if snapshot.at <= at)
    effects = tuple(effect for effect in history.effects if effect.at <= at)
    return list(facts.in_the_shop(replace(history, snapshots=snapshots, effects=effects)))
