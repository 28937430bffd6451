"""The mail sink. Taking a mail is a step."""

import socket
import ssl
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email import policy
from email.parser import BytesHeaderParser, BytesParser
from functools import partial

from tillproof.core.history import Effect
from tillproof.core.steps import Kind
from tillproof.net.loop import Link, Loop, Network
from tillproof.search.traces import Footprint
from tillproof.services.interface import Service
from tillproof.services.mail import smtp
from tillproof.steps.queue import Held, StepQueue
from tillproof.steps.tags import Tag

PORT = 2525
_OUTBOX = Footprint(writes=frozenset({"mail"}))
_LONGEST_HEAD, _LONGEST_SUBJECT = 1 << 20, 4000


@dataclass(frozen=True)
class Mail:
    at: int
    recipients: tuple[str, ...]
    subject: str
    content: bytes


@dataclass(frozen=True)
class Wanted:
    """Words that a mail holds, if it is a certain effect."""

    in_subject: str
    in_text: str

    def matches(self, mail: Mail) -> bool:
        return self.in_subject in mail.subject and (
            not self.in_text or _squeezed(self.in_text) in text_of(mail.content)
        )


class MailSink(Service):
    def __init__(self, queue: StepQueue, tls: ssl.SSLContext, effects: Mapping[str, Wanted]) -> None:
        self._queue, self._tls, self._effects = queue, tls, effects
        self.mails: list[Mail] = []

    @property
    def placeholders(self) -> Mapping[str, str]:
        return {"smtp.host": "127.0.0.1", "smtp.port": str(PORT)}

    def start(self, network: Network) -> None:
        network.serve(PORT, partial(self.admit, network.loop))

    def admit(self, loop: Loop, connection: socket.socket) -> None:
        _Sender(loop, self._queue, self._tls, self.mails, connection)

    def reset(self) -> None:
        self.mails.clear()

    @property
    def changes(self) -> int:
        return len(self.mails)

    def effects(self, buyers: Mapping[str, str]) -> Iterator[Effect]:
        for name, wanted in self._effects.items():
            mails = [(mail, _addressee(mail, buyers)) for mail in self.mails if wanted.matches(mail)]
            # Where buyers get this mail, a copy to the merchant is not a second one.
            for mail, buyer in [(mail, buyer) for mail, buyer in mails if buyer] or mails:
                yield Effect(name, mail.at, mail.at, buyer=buyer, is_to_buyer=bool(buyer))


def _addressee(mail: Mail, buyers: Mapping[str, str]) -> str | None:
    return next((buyers[address.lower()] for address in mail.recipients if address.lower() in buyers), None)


class _Sender:
    def __init__(
        self, loop: Loop, queue: StepQueue, tls: ssl.SSLContext, mails: list[Mail], connection: socket.socket
    ) -> None:
        self._queue, self._tls, self._mails = queue, tls, mails
        self._smtp = smtp.Smtp()
        self._held: list[Held] = []
        self._link = Link(loop, connection, self)
        self._link.send(smtp.GREETING)

    def received(self, data: bytes) -> None:
        for event in self._smtp.feed(data):
            if isinstance(event, smtp.Submitted):
                self._hold(event)
                continue
            self._link.send(event.line)
            if event.then_tls:
                self._link.start_tls(self._tls)
                return  # what came with it in the clear is dropped, as RFC 3207 asks
            if event.then_close:
                self._link.close()
                return

    def closed(self) -> None:
        for held in self._held:
            self._queue.withdraw(held)

    def _hold(self, mail: smtp.Submitted) -> None:
        def take(at: int) -> None:
            self._held.remove(held)
            self._mails.append(Mail(at, mail.recipients, subject_of(mail.content), mail.content))
            self._queue.log.mark_lasting(at)
            self._link.send(smtp.ACCEPTED)

        held = self._queue.hold(Tag.parse(mail.tag), Kind.MAIL, "mail", take, footprint=lambda _: _OUTBOX)
        self._held.append(held)


def subject_of(content: bytes) -> str:
    # Only this header is parsed, since the library's parsers of the others can fail on odd ones.
    headers = BytesHeaderParser().parsebytes(content[:_LONGEST_HEAD]).raw_items()
    raw = next((value for name, value in headers if name.lower() == "subject"), "")[:_LONGEST_SUBJECT]
    try:
        return str(policy.default.header_fetch_parse("subject", raw))
    except ValueError:  # an encoded word that decodes to no text
        return raw


def text_of(content: bytes) -> str:
    """Of all its text parts, on one line, since a mailer breaks lines where it likes."""
    texts = []
    with suppress(LookupError, ValueError, RecursionError):  # an unknown charset, or parts nested without end
        for part in BytesParser().parsebytes(content).walk():
            if part.get_content_maintype() == "text" and isinstance(raw := part.get_payload(decode=True), bytes):
                texts.append(raw.decode(part.get_content_charset("utf-8"), errors="replace"))
    return _squeezed(" ".join(texts))


def _squeezed(text: str) -> str:
    return " ".join(text.split())
