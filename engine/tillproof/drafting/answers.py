"""Finds the answers: what the reply to a buyer who has paid has, and the reply to one who has not lacks."""

import re
from collections.abc import Iterator, Sequence

from tillproof.drafting.exchanges import Json
from tillproof.drafting.watched import Sales, Watched
from tillproof.net.messages import Response
from tillproof.targets import templates

_GOOD = re.compile(r"(?i)(?<!un)(?<!not )paid|thank|succe\w+\W*($|\w(?!alse))|complete|confirmed|welcome to")
_BAD = re.compile(r"(?i)unpaid|no payment|not (been )?(paid|complete|charged)|fail|declin|cancel|unsuccess")
_PHRASE = re.compile(r"[^<>{}\[\],\\\d\n]{3,}")
_LONGEST_PHRASE = 80


def of(sales: Sales) -> Json:
    """A shop with bugs may give some buyers who have not paid the reply of one who has. So one that differs will do."""
    paid = [_replies(run) for run in sales.paid_late if run.history.captured]
    unpaid = [_replies(run) for run in (sales.unapproved, sales.declined, sales.denied) if not run.history.captured]
    paid, unpaid = [own for own in paid if own], [own for own in unpaid if own]
    if not paid or not unpaid:
        return {}
    answers = {}
    signs = [sign for sign in _signs(paid[0], _GOOD) if all(_fits(sign, own) for own in paid)]
    signs = [sign for sign in signs if sign.get("status", 0) < 400 and not all(_fits(sign, own) for own in unpaid)]
    signs = [sign for sign in signs if not _is_of_an_earlier_order(sign, sales)]
    if signs:
        answers["paid"] = min(signs, key=lambda sign: sum(_fits(sign, own) for own in unpaid))
    # A buyer who returns before the webhook has paid, so a reply that such a one gets does not say "not paid".
    true_of_nobody_paid = [*paid, _replies(sales.paid)]
    for own in unpaid[:2]:
        for sign in _signs(own, _BAD):
            is_telling = sign.keys() != {"status"} or sign["status"] >= 400
            if is_telling and not any(_fits(sign, replies) for replies in true_of_nobody_paid):
                return answers | {"not_paid": sign}
    return answers


def _is_of_an_earlier_order(sign: Json, sales: Sales) -> bool:
    """A page may list what has been bought. A buyer who is turned away as ever then sees the sign too."""
    returns = [one for one in sales.unpaid_again.requests if one.actor.role == "pay"] if sales.unpaid_again else []
    again = [one.response for one in returns if one.response and one.actor == returns[-1].actor]
    alone = _replies(sales.unapproved)
    is_turned_away = (
        returns and returns[0].actor != returns[-1].actor and all(_fits(one, again) for one in _signs(alone, _BAD))
    )
    return bool(is_turned_away) and _fits(sign, again) and not _fits(sign, alone)


def _replies(run: Watched) -> list[Response]:
    """At each hop of the buyer's return."""
    return [one.response for one in run.requests if one.actor.role == "pay" and one.response]


def _signs(replies: Sequence[Response], telling: re.Pattern[str]) -> Iterator[Json]:
    """The surest first. An error of the shop's own is no answer."""
    replies = [reply for reply in reversed(replies) if reply.status < 500]
    yield from ({"status": 402} for reply in replies if reply.status == 402)
    for reply in replies:
        phrases = (
            phrase.strip() for phrase in _PHRASE.findall(re.sub(r"(?s)<(script|style)\b.*?</\1>", "", reply.text))
        )
        for phrase in dict.fromkeys(phrases):
            if telling.search(phrase) and len(phrase) <= _LONGEST_PHRASE:
                yield {"status": reply.status, "contains": templates.literal(phrase)}
    for reply in replies:
        path = re.sub(r"^\w+://[^/]*", "", reply.header("location") or "")
        if len(opening := re.split(r"[?#]|[\w-]*\d", path)[0]) > 1:
            yield {"location": opening}
    yield from ({"status": reply.status} for reply in replies)


def _fits(sign: Json, replies: Sequence[Response]) -> bool:
    return any(
        sign.get("status", reply.status) == reply.status
        and sign.get("contains", "") in reply.text
        and sign.get("location", "") in (reply.header("location") or "")
        for reply in replies
    )
