"""What must hold of each parser, whatever it is given. A harness takes bytes, and raises if something does not hold."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from urllib.parse import urlencode

from pglast import parser

from fuzz import documents
from fuzz.mysql import mysql_framing, mysql_text
from tillproof.core.history import History, Rules
from tillproof.core.ledger import Ledger
from tillproof.core.runs import Run
from tillproof.core.tasks import TASKS
from tillproof.providers.stripe import forms
from tillproof.providers.stripe.errors import Refusal
from tillproof.services.mail import smtp
from tillproof.services.postgres import statements, wire
from tillproof.services.redis import commands, resp, waits
from tillproof.services.redis.contents import Entry
from tillproof.steps.tags import Tag
from tillproof.storage import attacks, task_attacks
from tillproof.targets import load, templates

SHOPS = [load.load(str(Path(__file__).parents[2] / "fixtures" / name)).spec for name in ("demo-node", "demo-stripe")]

# The plainest way to write wire's tokens. It is too slow for long statements, and says what they should give.
_PLAIN_TOKEN = re.compile(
    r"""("(?:[^"]|"")*"|\$\d+|[A-Za-z_][\w$]*)|(--[^\n]*|/\*.*?\*/)|'((?:[^']|'')*)'|(\d+(?:\.\d+)?)""", re.DOTALL
)
# Prefixed and continued strings, dollar quotes, nested comments, numbers that are not plain, and characters that
# Postgres does not class as Python does.
_BEYOND_PLAIN = re.compile(r"""(?is)[bexn]'|\n\s*'|\d[a-z_.]|\.\d|\$\d{9}|u&['"]|\$\w*\$|/\*.*/\*|[^ -~\t\n]""")


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


def _chunkings(data: bytes) -> Iterator[list[bytes]]:
    for size in (len(data) or 1, 1 + sum(data) % 13):
        yield [data[start : start + size] for start in range(0, len(data), size)]


def _framed(chunks: list[bytes], opening: bool) -> tuple[list[wire.Message], bool]:
    framer, messages = wire.Framer(opening=opening), []
    try:
        for chunk in chunks:
            for message in framer.feed(chunk):
                messages.append(message)
    except wire.Garbage:
        return messages, True
    return messages, False


def framing(data: bytes) -> None:
    for opening in (False, True):
        whole, cut = (_framed(chunks, opening) for chunks in _chunkings(data))
        assert whole == cut
        assert data.startswith(b"".join(message.raw for message in whole[0]))
        _gather([message for message in whole[0] if message.kind])
    # Few mutations leave a length right, so the same bytes are also read as one message a line.
    sent = [wire.Message(line[:1], line[1:]) for line in data.split(b"\n") if line]
    assert _framed([message.raw for message in sent], opening=False) == (sent, False)
    _gather(sent)


def _gather(messages: list[wire.Message]) -> None:
    """Postgres gets every message but the tags, once, and those of steps in their order."""
    batcher, waiting = wire.Batcher(), b""
    for message in (*messages, wire.Message(b"S", b"")):
        item = batcher.feed(message)
        if isinstance(item, wire.Message):
            assert item == message
        elif message.kind != wire.TAG:
            waiting += message.raw
        if isinstance(item, wire.Batch):
            assert item.raw == waiting
            assert all(len(value.encode()) <= 3 * 128 for value in item.values)
            waiting = b""
    assert not waiting
    for result in (wire.Result(None), wire.Result(2)):
        for message in messages:
            result.feed(message)
            assert result.is_complete or message.kind != b"Z" or not message.body
        assert result.failed == any(message.kind == b"E" for message in messages)


def _scans(text: str) -> bool:
    try:
        parser.scan(text)
    except parser.ParseError:
        return False
    return True


def sql(data: bytes) -> None:
    text = _text(data)
    label, tokens = statements.normalised(text), _PLAIN_TOKEN.findall(text)
    if not _BEYOND_PLAIN.search(text) and _scans(text):
        plain = " ".join(_PLAIN_TOKEN.sub(lambda token: token[1] or (" " if token[2] else "?"), text).split())
        assert label.split() == plain.split() or re.search("(?i)savepoint|rollback|release|declare|close|fetch", plain)
        assert statements.literals(text) == {quoted or number for _, _, quoted, number in tokens if quoted or number}
        words = (name for name, *_ in tokens if name and not name.startswith("$"))
        assert set(statements.names(text)) == {
            (name[1:-1].replace('""', '"') if name[0] == '"' else name.lower())[:63] for name in words
        }
    backslashed = text.replace("\\", "\\\\").replace("'", "\\'")
    assert statements.normalised(f"select E'{backslashed}' from t") == "select E? from t"
    assert statements.normalised(f"select $q${text.replace('q', '')}$q$ from t") == "select ? from t"
    escaped = text.replace("'", "''")
    assert statements.normalised(f"select '{escaped}' from t") == "select ? from t"
    # Nothing that is let through as harmless can have a write tacked on.
    both = f"{label}; delete from t"
    assert not (statements.is_housekeeping(both) or statements.only_reads(both) or statements.only_brackets(both))
    (failing,), _ = _framed([wire.failing(wire.Batch(b"", text, frozenset(), b"", None)).raw], opening=False)
    assert failing.kind == b"Q"


def mail(data: bytes) -> None:
    def heard(chunks: list[bytes]) -> list[smtp.Say | smtp.Submitted]:
        server = smtp.Smtp()
        return [event for chunk in chunks for event in server.feed(chunk)]

    whole, cut = map(heard, _chunkings(data))
    assert whole == cut
    assert all(re.fullmatch(rb"(\d{3}-.*\r\n)*\d{3} .*\r\n", one.line) for one in whole if isinstance(one, smtp.Say))
    lines = [line + b"\r\n" for line in data.split(b"\n")]
    stuffed = [b"." * line.startswith(b".") + line for line in lines]
    assert heard([b"DATA\r\n", *stuffed, b".\r\n"])[1:] == [smtp.Submitted(b"", (), b"".join(lines))]


def tag(data: bytes) -> None:
    for given in (data, _text(data), json.dumps(documents.edited(documents.TAGS, data))):
        read = Tag.parse(given)
        texts = (read.actor, *(frame.file for frame in read.stack))
        assert len(read.stack) <= 8
        assert all(len(text.encode().decode()) <= 300 for text in texts)
        assert Tag.parse(json.dumps(asdict(read) | {"connecting": read.is_connecting})) == read


def form(data: bytes) -> None:
    def pairs(table: dict, path: str) -> Iterator[tuple[str, str]]:
        for key, value in table.items():
            name = f"{path}[{key}]" if path else key
            yield from pairs(value, name) if isinstance(value, dict) else [(name, value)]

    text = _text(data)
    assert forms.decode(urlencode({"a[b]": text})) == {"a": {"b": text}}
    try:
        decoded = forms.decode(text)
    except Refusal:
        return
    assert forms.decode(urlencode(list(pairs(decoded, "")))) == decoded
    for key in (key for key, value in decoded.items() if isinstance(value, dict)):
        longer = forms.decode(f"{text}&{urlencode({f'{key}[]': 'new'})}")
        assert list(longer[key].values()) == [*decoded[key].values(), "new"]
    params = forms.Params(decoded)
    json.dumps(params.echoed(*decoded))
    with suppress(Refusal):
        assert all(params.metadata({"kept": "1"}).values())
    for key in decoded:
        for read in (params.require, params.text, params.flag, params.integer, params.tables, params.texts):
            with suppress(Refusal):
                read(key)


def template(data: bytes) -> None:
    text = _text(data)
    used, asked = list(templates.names(text)), []
    templates.fill(text, {name: name for name in used}, lambda name: asked.append(name) or "")
    assert asked == used
    assert templates.fill("{a}", {"a": text} | dict.fromkeys(set(used) - {"a"}, "again")) == text
    literal = templates.literal(text)
    assert not list(templates.names(literal))
    assert templates.fill_json({literal: [literal, 1]}, dict.fromkeys(used, 7)) == {text: [text, 1]}


def _attack_text(data: bytes, examples: list[dict]) -> str:
    return _text(data) if data.startswith(b"{") else json.dumps(documents.edited(examples, data))


def _run(attack: attacks.Attack, ledger: Ledger | None = None) -> Run:
    history = History(Rules("", ()), ledger=ledger)
    return Run(attack.case, attack.seed, attack.schedule, history, (), attack.replicas)


def attack(data: bytes) -> None:
    text = _attack_text(data, documents.ATTACKS)
    for spec in SHOPS:
        try:
            read = attacks.parse(spec, text, "It")
        except attacks.Invalid:
            continue
        again = attacks.parse(spec, json.dumps(attacks.of_run(_run(read), read.summary)), "What was saved")
        assert again == read


def task_attack(data: bytes) -> None:
    text = _attack_text(data, documents.TASK_ATTACKS)
    for task in TASKS.values():
        try:
            read = task_attacks.parse(task, text, "It")
        except attacks.Invalid:
            continue
        saved = task_attacks.of_run(_run(read, Ledger(task.name)), read.summary)
        assert task_attacks.parse(task, json.dumps(saved), "What was saved") == read


def _resp_frames(chunks: list[bytes], takes_inline: bool) -> tuple[list[resp.Frame], bool]:
    framer, frames = resp.Framer(takes_inline=takes_inline), []
    try:
        for chunk in chunks:
            for frame in framer.feed(chunk):
                frames.append(frame)
    except resp.Garbage:
        return frames, True
    return frames, False


def redis(data: bytes) -> None:
    for takes_inline in (True, False):
        whole, cut = (_resp_frames(chunks, takes_inline) for chunks in _chunkings(data))
        assert whole == cut
    assert data.startswith(b"".join(frame.raw for frame in whole[0]))
    for frame in whole[0]:
        assert commands.outcome_of(frame).isprintable()
    # The same bytes, as one command a line.
    held = {(0, b"s"): Entry("stream", ((b"5-1", b"a b"),), groups=((b"g", b"0-0", b"0"),))}
    for words in filter(None, (tuple(line.split()) for line in data.split(b"\n"))):
        assert [resp.words_of(frame) for frame in resp.Framer().feed(resp.command(words).raw)] == [words]
        command = commands.Command(words)
        assert command.label(command.keys_of_script if command.is_script else words[1:]).isprintable()
        if wait := waits.wait_of(command, 0, held):
            assert wait.span >= 0
            assert set(wait.keys) <= set(words)
            assert wait.group is not None or not wait.is_over({})
            wait.is_over(held)


HARNESSES = {
    one.__name__: one
    for one in (framing, mysql_framing, mysql_text, sql, redis, mail, tag, form, template, attack, task_attack)
}
