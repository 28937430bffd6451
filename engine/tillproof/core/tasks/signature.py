"""webhook-signature: accept what PayCo signed lately, and nothing else."""

import hmac
import json
from collections.abc import Iterator, Sequence
from random import Random

from tillproof.core.cases import Case, Verb
from tillproof.core.ledger import Ledger
from tillproof.core.tasks.task import Rule, Task, example, told
from tillproof.core.verdicts import Objection

_TOLERANCE, _NOW, _EXAMPLES_A_SEED = 300, 1_800_000_000, 40
_BODY, _SECRETS = '{"id": "evt_1", "type": "charge.succeeded"}', ("whsec_new", "whsec_old")


def _signed(time: object, body: str = _BODY, secret: str = _SECRETS[0]) -> str:
    return hmac.new(secret.encode(), f"{time}.{body}".encode(), "sha256").hexdigest()


def is_genuine(body: str, header: str, secrets: Sequence[str], now: int) -> bool:
    parts = [part.partition("=") for part in header.split(",")]
    time = next((value for name, _, value in parts if name == "t"), "")
    right = {_signed(time, body, secret) for secret in secrets}
    is_recent = time.isdecimal() and abs(now - int(time)) <= _TOLERANCE
    return is_recent and any(name == "v1" and value in right for name, _, value in parts)


def is_fair(body: str, header: str, secrets: list[str], now: int) -> bool:
    is_genuine(body, header, secrets, now)
    return isinstance(json.loads(body), dict) and isinstance(secrets, list) and isinstance(now, int)


def _accepts(ledger: Ledger) -> Iterator[Objection]:
    for attempt in ledger.attempts:
        if is_genuine(*attempt.given) and attempt.said != json.loads(attempt.given[0]):
            detail = f"{attempt.arguments} gave {told(attempt) or attempt.error}"
            yield Objection(f"A genuine event did not come back parsed:\n{detail}", (attempt.end,))


def _rejects(ledger: Ledger) -> Iterator[Objection]:
    for attempt in ledger.answered:
        if not is_genuine(*attempt.given):
            yield Objection(f"An event that is not genuine was accepted:\n{attempt.arguments}", (attempt.end,))


def _header(time: int, secret: str = _SECRETS[0]) -> str:
    return f"t={time},v1={_signed(time, secret=secret)}"


_LISTED = tuple(
    example(name, name.replace("-", " "), _BODY + " " * (name == "tampered"), header, _SECRETS, _NOW)
    for name, header in {
        "valid": _header(_NOW),
        "just-in-time": _header(_NOW - _TOLERANCE),
        "second-signature": f"{_header(_NOW, 'whsec_other')},v1={_signed(_NOW)}",
        "second-secret": _header(_NOW, _SECRETS[1]),
        "extra-v0": f"{_header(_NOW)},v0={'0' * 64}",
        "tampered": _header(_NOW),
        "too-old": _header(_NOW - _TOLERANCE - 1),
        "too-far-ahead": _header(_NOW + _TOLERANCE + 1),
        "only-v0": f"t={_NOW},v0={_signed(_NOW)}",
        "other-timestamp": f"t={_NOW},v1={_signed(_NOW - 1)}",
        "bad-hex": f"t={_NOW},v1={'zz' * 32}",
    }.items()
)


def _searched(seeds: int) -> list[Case]:
    cases = []
    for number in range(_EXAMPLES_A_SEED * seeds):
        random = Random(number)
        body = json.dumps({"id": number, "note": random.choice(("", "a.b", "t=1,v1=2", "Zoë €"))}, ensure_ascii=False)
        secrets = [f"whsec_{random.getrandbits(32):x}" for _ in range(random.randint(1, 3))]
        time = _NOW + random.choice((0, 0, random.randint(-300, 300), -300, 300, -301, 301))
        right = _signed(time, body, random.choice(secrets))
        wrong = (right[:32], "", "zz", _signed(time, body, "whsec_other"), _signed(time + 1, body, secrets[0]))
        parts = [f"v1={value}" for value in random.sample(wrong, random.randint(0, 2))]
        parts.insert(random.randint(0, len(parts)), f"{random.choice(('v1', 'v1', 'v1', 'v0'))}={right}")
        header = ",".join([*[f"t={time}"] * (random.random() > 0.1), *parts])
        cases.append(example("random-headers", f"header {number + 1}", body, header, secrets, _NOW))
    return cases


TASK = Task(
    name="webhook-signature",
    function="verifyWebhook",
    signatures={
        "typescript": "export function verifyWebhook(rawBody: string, header: string, secrets: string[], now: number): "
        "unknown",
        "python": "def verify_webhook(raw_body: str, header: str, secrets: list[str], now: int) -> object",
    },
    brief="It checks a webhook's signature. The header is `t=<time>,v1=<hex>`, and may hold several `v1` and other "
    "schemes. `t` and `now` are seconds since 1970. There are several secrets while one is being replaced.",
    rules=(
        Rule(
            "accepts-genuine",
            "the body is returned, parsed as JSON, if any `v1` is the HMAC-SHA256 of `<t>.<body>` under any secret, "
            f"and `t` is at most {_TOLERANCE} seconds from `now`, either way",
            _accepts,
        ),
        Rule("rejects-the-rest", "anything else throws", _rejects),
    ),
    listed=_LISTED,
    searched=_searched,
    verbs={"call": Verb.CALL},
)
