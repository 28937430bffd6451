"""The mail sink. Taking a mail is a step."""

import socket
import ssl
from dataclasses import dataclass
from email import message_from_bytes, policy

from tillproof.core.steps import Kind
from tillproof.net import smtp
from tillproof.net.board import Board, Held, Tag
from tillproof.net.loop import Link, Loop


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
        self._held: Held | None = None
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
            if event.then_close:
                self._link.close()

    def closed(self) -> None:
        self._sink.board.withdraw(self._held)

    def _hold(self, mail: smtp.Submitted) -> None:
        def take(at: int) -> None:
            subject = str(message_from_bytes(mail.content, policy=policy.default)["subject"] or "")
            self._sink.mails.append(Mail(at, mail.recipients, subject))
            self._sink.board.mark_lasting(at)
            self._link.send(smtp.ACCEPTED)

        self._held = self._sink.board.hold(Tag.parse(mail.tag), Kind.MAIL, "mail", take)
