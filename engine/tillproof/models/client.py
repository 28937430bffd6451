"""Asks a model through the Messages API. Whatever comes back, even a part, is given to the caller to keep."""

import json
import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any
from urllib.parse import urlsplit

from tillproof.core.wording import REDACTED
from tillproof.errors import BadInput
from tillproof.models.spending import BYTES_PER_TOKEN, Allowance, Price, Usage

Json = dict[str, Any]

DEFAULT_MODEL = "claude-opus-5-5"
OPENROUTER = "https://openrouter.ai/api"
LONGEST_REPLY, _SHORTEST_REPLY = 32_000, 4_000
_RETRIES = 4


class Ending(StrEnum):
    DONE = "done"
    TOOL_USE = "tool use"
    REFUSED = "refused"
    CUT_OFF = "cut off"
    API_ERROR = "API error"
    OVER_BUDGET = "over budget"


_ENDINGS = {
    "end_turn": (Ending.DONE, ""),
    "tool_use": (Ending.TOOL_USE, ""),
    "refusal": (Ending.REFUSED, "The model refused to answer."),
    "max_tokens": (Ending.CUT_OFF, "The model's reply was cut off at its length limit (--max-tokens)."),
    "model_context_window_exceeded": (Ending.CUT_OFF, "The model's reply was cut off, because its context is full."),
    "schema_enforcement_failed": (Ending.CUT_OFF, "The model could not keep its reply to the form asked for."),
}
_REMEDIES = {
    **dict.fromkeys((401, 403), "Check the key."),
    404: "Check --model and the base URL.",
    429: "It is limiting your rate. Try again later.",
    **dict.fromkeys((500, 502, 503, 529), "It is overloaded or down. Try again later."),
}


@dataclass(frozen=True)
class Model:
    name: str = DEFAULT_MODEL
    base_url: str | None = None
    price: Price | None = None
    max_tokens: int = LONGEST_REPLY
    max_seconds: float | None = None
    """These two are for each reply."""


@dataclass(frozen=True)
class Reply:
    ending: Ending
    problem: str = ""
    content: list[Json] = field(default_factory=list)
    """Its blocks as they came, to be sent back in the next turn."""
    usage: Usage = field(default_factory=Usage)

    @property
    def text(self) -> str:
        return "".join(block.get("text", "") for block in self.content if block.get("type") == "text")


def request(model: Model, system: str, messages: list[Json], **more: object) -> Json:
    return {"model": model.name, "max_tokens": model.max_tokens, "system": system, "messages": list(messages), **more}


def structured(form: type[Any]) -> Json:
    """The `output_config` that asks for a reply in the form of a pydantic model."""
    import anthropic

    return {"format": {"type": "json_schema", "schema": anthropic.transform_schema(form)}}


class Client:
    def __init__(self, model: Model, allowance: Allowance) -> None:
        # The SDK takes a second to import, which other commands should not pay.
        import anthropic

        self.model, self.allowance = model, allowance
        url = model.base_url or os.environ.get("ANTHROPIC_BASE_URL") or (OPENROUTER if "/" in model.name else None)
        key, token = _credentials(url)
        self._sdk = anthropic.Anthropic(api_key=key, auth_token=token, base_url=url, max_retries=_RETRIES)
        if model.max_seconds:  # a retry would wait as long again
            self._sdk = self._sdk.with_options(timeout=model.max_seconds, max_retries=0)
        # It fills a missing one in from the environment, and one maker's key must not go to another.
        self._sdk.api_key, self._sdk.auth_token = key, token
        self._secret = str(key or token)

    def ask(self, asked: Json, keep: Callable[[Json, Reply], None]) -> Reply:
        """`keep` is given what was sent and what came back, even if the user interrupts."""
        size = len(json.dumps(asked, ensure_ascii=False).encode(errors="replace"))
        longest = self.allowance.affordable(self.model.price, size, asked["max_tokens"])
        if longest < min(_SHORTEST_REPLY, asked["max_tokens"]):
            problem = f"Another request could cost more than --max-cost ${self.allowance.cap:g} allows."
            remedy = "" if self.model.price else " The model's price is assumed, and high: give it with --price."
            return Reply(Ending.OVER_BUDGET, problem + remedy)
        sent: Json = {**asked} | {"max_tokens": longest}
        message, problem, is_late = None, "Interrupted.", False
        deadline = time.monotonic() + (self.model.max_seconds or math.inf)
        try:
            with self._sdk.messages.stream(**sent) as stream:
                for _ in stream:
                    message = stream.current_message_snapshot
                    if is_late := message.stop_reason is None and time.monotonic() > deadline:
                        break
            problem = ""
        except Exception as error:  # a broken stream may raise anything: the SDK's, its transport's, or a parser's
            problem = _explained(error).replace(self._secret, REDACTED)
            if time.monotonic() > deadline:
                problem = f"The model's API was silent for longer than --max-time. {problem}"
        finally:
            reply = _reply(message, problem, size)
            if is_late:
                reply = replace(reply, ending=Ending.CUT_OFF, problem="The model's reply was cut off at --max-time.")
            self.allowance.pay(self.model.price, reply.usage)
            keep(sent, reply)
        return reply


def _credentials(url: str | None) -> tuple[str | None, str | None]:
    try:
        place = urlsplit(url or "https://api.anthropic.com")
    except ValueError:
        place = urlsplit("")
    if place.scheme not in ("http", "https") or not place.hostname:
        raise BadInput(f"The base URL {url} is not a URL. Write it as {OPENROUTER}.")
    names = (
        ("", "OPENROUTER_API_KEY")
        if place.hostname == "openrouter.ai"
        else ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    )
    key, token = (os.environ.get(name, "").strip() or None for name in names)
    if not key and not token:
        raise BadInput(f"There is no key for {place.hostname}. Set {names[0] or names[1]}.")
    return (key, None) if key else (None, token)


def _explained(error: Exception) -> str:
    import anthropic

    if isinstance(error, anthropic.APIStatusError):
        detail = error.body.get("error") if isinstance(error.body, dict) else None
        said = str(detail.get("message") if isinstance(detail, dict) else error.message)[:300].rstrip(".")
        if error.status_code == 200:
            return f"The model's reply broke off: {said}. Try again."
        return f"The model's API answered {error.status_code}: {said}. {_REMEDIES.get(error.status_code, '')}".strip()
    if isinstance(error, anthropic.APIConnectionError):
        return "The model's API could not be reached. Check the network and the base URL."
    return f"The model's reply broke off ({type(error).__name__}). Try again."


def _reply(message: Any, problem: str, request_bytes: int) -> Reply:
    if message is None:
        return Reply(Ending.API_ERROR, problem or "The model's API sent no reply. Check the base URL.")
    content = [block.to_dict(mode="json", exclude_none=True, warnings=False) for block in message.content]
    counts = ("input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    usage = Usage(*(max(getattr(message.usage, name, 0) or 0, 0) for name in counts))
    is_broken = problem or message.stop_reason is None
    # What is not counted is guessed at, or the cap would never be reached. The count of what was written comes last.
    if not (usage.input or usage.cache_write or usage.cache_read):
        usage += Usage(input=request_bytes // BYTES_PER_TOKEN)
    if is_broken or not usage.output:
        usage += Usage(output=len(json.dumps(content)) // BYTES_PER_TOKEN)
    if is_broken:
        return Reply(Ending.API_ERROR, problem or "The model's reply broke off. Try again.", content, usage)
    ending, why = _ENDINGS.get(message.stop_reason, (Ending.CUT_OFF, f"The model stopped with {message.stop_reason}."))
    return Reply(ending, why, content, usage)
