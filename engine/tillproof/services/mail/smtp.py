"""The server's side of SMTP, without I/O. It takes any login and any mail."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

GREETING = b"220 localhost ESMTP\r\n"
ACCEPTED = b"250 2.0.0 Queued\r\n"

MOST_KEPT = 1 << 20
"""Of a line, and of a mail. The rest is dropped and not refused: only the subject is read, and a refusal would look
like a shop that sent nothing."""
MOST_RECIPIENTS = 10_000
_LONGEST_ADDRESS = 1000


@dataclass(frozen=True)
class Say:
    line: bytes
    then_tls: bool = False
    then_close: bool = False


@dataclass(frozen=True)
class Submitted:
    """A mail that has ended. The client waits for ACCEPTED."""

    tag: bytes
    recipients: tuple[str, ...]
    content: bytes


class Smtp:
    def __init__(self) -> None:
        self._line = bytearray()
        self._tag = b""
        self._recipients: list[str] = []
        self._content: bytearray | None = None
        self._prompts: list[bytes] = []
        self._is_encrypted = False

    def feed(self, data: bytes) -> Iterator[Say | Submitted]:
        *ends, rest = data.split(b"\n")
        for end in ends:
            self._line += end[: MOST_KEPT - len(self._line)]
            line, self._line = bytes(self._line).removesuffix(b"\r"), bytearray()
            if self._content is None:
                yield from self._command(line)
            elif line != b".":
                self._content += (line.removeprefix(b".") + b"\r\n")[: MOST_KEPT - len(self._content)]
            else:
                mail = Submitted(self._tag, tuple(self._recipients), bytes(self._content))
                self._content, self._tag = None, b""
                yield mail
        self._line += rest[: MOST_KEPT - len(self._line)]

    def _command(self, line: bytes) -> Iterator[Say]:
        verb, _, rest = line.partition(b" ")
        match b"" if self._prompts else verb.upper():
            case b"" if self._prompts:
                yield Say(self._prompts.pop(0))
            case b"XTAG":  # the adapter's, which the client knows nothing of, so it gets no reply
                self._tag = rest
            case b"EHLO":
                tls = b"" if self._is_encrypted else b"250-STARTTLS\r\n"
                yield Say(b"250-localhost\r\n" + tls + b"250-8BITMIME\r\n250-SMTPUTF8\r\n250 AUTH PLAIN LOGIN\r\n")
            case b"STARTTLS" if not self._is_encrypted:
                self._is_encrypted = True
                yield Say(b"220 2.0.0 Go ahead\r\n", then_tls=True)
            case b"AUTH":
                mechanism, _, first = rest.partition(b" ")
                login = [b"334 VXNlcm5hbWU6\r\n", b"334 UGFzc3dvcmQ6\r\n"]
                prompts = login if mechanism.upper() == b"LOGIN" else [b"334 \r\n"]
                self._prompts = [*prompts[bool(first) :], b"235 2.7.0 Accepted\r\n"]
                yield Say(self._prompts.pop(0))
            case b"MAIL" | b"RSET" | b"HELO":
                self._recipients = []
                yield Say(b"250 2.0.0 OK\r\n")
            case b"RCPT" if len(self._recipients) >= MOST_RECIPIENTS:
                yield Say(b"452 4.5.3 Too many recipients\r\n")
            case b"RCPT":
                path = rest[:_LONGEST_ADDRESS].decode(errors="replace")
                self._recipients += re.findall(r"[^<>:\s]+@[^<>\s]+", path)[:1]
                yield Say(b"250 2.0.0 OK\r\n")
            case b"DATA":
                self._content = bytearray()
                yield Say(b"354 Go ahead\r\n")
            case b"NOOP":
                yield Say(b"250 2.0.0 OK\r\n")
            case b"QUIT":
                yield Say(b"221 2.0.0 Bye\r\n", then_close=True)
            case _:
                yield Say(b"502 5.5.1 Not implemented\r\n")
