"""Says why a request failed, from all that was overheard: what was sent, what came back, and what the shop printed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import unquote_plus

from selectolax.lexbor import LexborHTMLParser

from tillproof.core.wording import shortened
from tillproof.net.messages import Request, Response
from tillproof.services.http.server import Called
from tillproof.steps.clients import Overheard

_QUOTED, _SENT = 300, 1000


@dataclass(frozen=True)
class Trouble:
    is_webhook: bool
    answer: str
    """It ends the sentence "It was answered ..."."""
    refusal: str
    """A sentence, if the provider refused a call that this request made."""
    details: str


def in_run(requests: Iterable[Overheard], calls: Sequence[Called]) -> tuple[Trouble, ...]:
    """The requests that failed, or had a call refused: a shop may catch that, and answer as if all were well."""
    found = []
    for one in requests:
        refused = next((call for call in calls if call.actor.root == one.actor and call.response.status >= 400), None)
        if refused or one.response is None or one.response.status >= 400:
            found.append(of(one, refused))
    return tuple(found)


def of(one: Overheard, refused: Called | None) -> Trouble:
    answer = f"{one.response.status}{quoted(one.response)}" if one.response else "by a closed connection"
    is_webhook = one.actor.role == "webhook"
    request = f"the event {one.ask.label}, to {one.ask.request.target}" if is_webhook else _told(one.ask.request)
    lines, refusal = [f"The request: {request}"], ""
    if refused:
        line = f", from {refused.stack[0]}" if refused.stack else ""
        call = f"{refused.request.method} {refused.request.path}"
        refusal = f"{refused.host} refused the shop's {call}{line}, with {refused.response.status}"
        refusal += f"{quoted(refused.response).rstrip('.')}."
        lines.append(f"The shop sent {refused.host}: {_told(refused.request)}")
    lines.append(f"The shop's reply: {answer}")
    lines.append(
        f"Meanwhile the shop printed:\n{one.printed}" if one.printed else "Meanwhile the shop printed nothing."
    )
    return Trouble(is_webhook, answer, refusal, "\n".join(lines))


def quoted(response: Response) -> str:
    """With a colon before it, unless it is empty. Of a page, only its words."""
    text = response.text
    if "html" in (response.header("content-type") or ""):
        page = LexborHTMLParser(text)
        page.strip_tags(["script", "style"])
        text = page.text(separator=" ")
    words = " ".join(text.split())
    return f": {shortened(words, _QUOTED)}" if words else ""


def _told(request: Request) -> str:
    body = request.body.decode(errors="replace")
    if "urlencoded" in (request.header("content-type") or ""):
        body = unquote_plus(body)
    return shortened(" ".join([request.method, request.target, *body.split()]), _SENT)
