"""The mail sink. Taking a mail is a step."""

import socket
import ssl
from dataclasses import dataclass
from email import policy
from email.parser import BytesHeaderParser

from tillproof.core.steps import Kind
from tillproof.net.loop import Link, Loop
from tillproof.services.mail import smtp
from tillproof.steps.queue import Board, Held, Tag

_LONGEST_HEAD, _LONGEST_SUBJECT = 1 << 20, 4000


@dataclass(frozen=True)
class Mail:
    at: int
    recipients: tuple[str, ...]
    subject: str


class MailSink:
    def __init__(self, loop: Loop, board: Board, tls: ssl.SSLContext, mails: list[Mail]) -> None:
        self.loop, self.board, self.tls = loop, board, tls
        self.mails = mails

    def admit(self, connection: socket.socket) -> None:
        _Sender(self, connection)


class _Sender:
    def __init__(self, sink: MailSink, connection: socket.socket) -> None:
        self._sink = sink
        self._smtp = smtp.Smtp()
        self._held: list[Held] = []
        self._link = Link(sink.loop, connection, self)
        self._link.send(smtp.GREETING)

    def received(self, data: bytes) -> None:
        for event in self._smtp.feed(data):
            if isinstance(event, smtp.Submitted):
                self._hold(event)
                continue
            self._link.send(event.line)
            if event.then_tls:
                self._link.start_tls(self._sink.tls)
                return  # what came with it in the clear is dropped, as RFC 3207 asks
            if event.then_close:
                self._link.close()
                return

    def closed(self) -> None:
        for held in self._held:
            self._sink.board.withdraw(held)

    def _hold(self, mail: smtp.Submitted) -> None:
        def take(at: int) -> None:
            self._held.remove(held)
            self._sink.mails.append(Mail(at, mail.recipients, subject_of(mail.content)))
            self._sink.board.mark_lasting(at)
            self._link.send(smtp.ACCEPTED)

        self._held.append(held := self._sink.board.hold(Tag.parse(mail.tag), Kind.MAIL, "mail", take))


def subject_of(content: bytes) -> str:
    # Only this header is parsed, since the library's parsers of the others can fail on odd ones.
    headers = BytesHeaderParser().parsebytes(content[:_LONGEST_HEAD]).raw_items()
    raw = next((value for name, value in headers if name.lower() == "subject"), "")[:_LONGEST_SUBJECT]
    try:
        return str(policy.default.header_fetch_parse("subject", raw))
    except ValueError:  # an encoded word that decodes to no text
        return raw
