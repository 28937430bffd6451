"""Turns a checkout that a browser saved as a HAR file into flows."""

from pathlib import Path
from urllib.parse import urlsplit

from tillproof.drafting import exchanges
from tillproof.drafting.exchanges import PAYMENT_ID, Exchange, Json
from tillproof.drafting.requests import RequestWriter, Typed
from tillproof.errors import BadInput
from tillproof.providers.registry import PROVIDERS
from tillproof.targets import limits

MOST_ENTRIES = 50_000
MOST_SENT = 500
"""Each value that is sent is looked for in every earlier reply."""


def flows(file: Path) -> dict[str, list[Json]]:
    try:
        entries = limits.read_json(file, limits.HAR)["log"]["entries"]
        limits.HAR.check_count(file, len(entries), MOST_ENTRIES, "requests")
        return _flows(list(exchanges.of(entries)), file)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise BadInput(
            f"{file} is not a HAR file. In the browser's network panel, choose to save all as HAR."
        ) from None


def _flows(recorded: list[Exchange], file: Path) -> dict[str, list[Json]]:
    sources = [(n, found[0]) for n, one in enumerate(recorded) if (found := PAYMENT_ID.search(one.received))]
    if not sources:
        titles = " or ".join(provider.title for provider in PROVIDERS.values())
        raise BadInput(f"No reply in {file} holds a {titles} payment's id. Record a whole checkout, with content.")
    begin, payment = next((source for source in sources if not recorded[source[0]].is_read), sources[0])
    host = urlsplit(recorded[begin].request["url"]).netloc
    own = [(n, one) for n, one in enumerate(recorded) if urlsplit(one.request["url"]).netloc == host]
    later = [(n, one) for n, one in own if n > begin and not one.is_read]
    last = next((n for n, one in later if payment in one.sent), later[-1][0] if later else begin)
    # With nothing sent after the provider, the default of following its return URL does.
    made = [(n, one) for n, one in own if n <= last]
    limits.HAR.check_count(file, sum(not one.is_read for _, one in made), MOST_SENT, "requests that change the shop")
    writer = RequestWriter(Typed.WITHHELD)
    for place, (_, one) in reversed(list(enumerate(made))):
        if not one.is_read or one is recorded[begin] or "save" in one.written or payment in one.request["url"]:
            writer.write(one, [other for _, other in made[:place]], {payment: "{payment.id}"})
    named: dict[str, list[Json]] = {}
    for n, one in made:
        if one.written and n < begin:
            named.setdefault("cart", []).append(one.written)
        elif one.written:
            named.setdefault("begin" if n == begin else "pay", []).append(one.written)
    return named
