"""Where fuzzing starts from, and every input that once broke a harness."""

import json

from fuzz import documents
from tillproof.services.postgres.wire import Message


def _examples(examples: list[dict]) -> list[bytes]:
    return [json.dumps(examples[0]).encode(), *(bytes([n]) for n in range(len(examples)))]


_BIND = b"\0s\0\0\0\0\2\0\0\0\3abc\0\0\0\4\0\0\0\7\0\0"
_OPENING = Message(b"", (80877103).to_bytes(4)).raw + Message(b"", b"\0\3\0\0user\0shop\0\0").raw

SEEDS = {
    "framing": [
        _OPENING + Message(b"Q", b"select 1\0").raw,
        b"~tag\nPs\0select $1\0\0\0\nB" + _BIND + b"\nE\0\0\0\0\0\nH\nS\nQcopy t from stdin\0\ndrow\nc\nX",
        b"1\n2\nD\0\1\0\0\0\x10" + bytes(range(16, 32)) + b"\nCSELECT 1\0\nEC57014\0\0\nG\nZI",
    ],
    "mysql_framing": [
        b"\x09\0\0\0\x03select 1\x01\0\0\0\x0e",
        b"\x17\1\0\0\0\0\1\0\0\0\2\1\x08\0\xfd\0\x05\0\7\0\0\0\0\0\0\0\0\0\0\0\0\0\xf0?\n\x19\1\0\0\0\n\x02other",
        b"\1\n\3def\x3f\0\4\0\0\0\3\0\0\0\0\0\n\xfe\0\0\2\0\n\0\0\7\0\0\0\n\xfe\0\0\x08\0\n"
        b"\0\1\0\2\0\0\0Rows matched: 1",
        b"\0\1\0\0\0\1\0\1\0\0\0\0\nparameter\n\xfe\0\0\2\0\ncolumn\n\xff\x19\x04#70100stopped",
    ],
    "mysql_text": [
        rb"""SELECT `a``1`, t.x /* 9 */ /*!40001 SQL_NO_CACHE */ FROM t WHERE t.id = ? AND b = 'it\'s' -- end""",
        b'update t set n = n - 1.5e3, s = "x" where id = 0x1F and (a or b); # note\nrelease savepoint s1_x7',
    ],
    "sql": [
        b"""SELECT "a""1", t2.x /* 9 */ FROM t2 WHERE b = 'it''s' AND c = 4.2 AND d = $1 -- end""",
        b'RELEASE SAVEPOINT "s1_x7"; fetch forward 5 from c1',
        b"select t.oid from pg_catalog.pg_type t; commit",
        b"DO $$ it's /* open $$; select 'a''b from \"c\"\"d",
    ],
    "redis": [
        b"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$0\r\n\r\nPING\r\n*0\r\n",
        b"%1\r\n+a\r\n~2\r\n:1\r\n_\r\n>2\r\n$-1\r\n*-1\r\n|1\r\n+t\r\n,1.5\r\n=5\r\ntxt:a\r\n-ERR no\r\n",
        b"BRPOP a b 0.5\nBLMPOP 1 2 a b LEFT\nEVAL x 1 lock:7\nSET a b NX PX 5\nBLMOVE a b LEFT RIGHT 0",
        b"XREAD COUNT 1 BLOCK 5 STREAMS s t $ 0-1\nXREADGROUP GROUP g c BLOCK 0 STREAMS s >",
    ],
    "mail": [
        b"EHLO a\r\nSTARTTLS\r\nAUTH LOGIN\r\nYQ==\r\nYg==\r\nXTAG t\r\nMAIL FROM:<a@b>\r\nRCPT TO:<c@d>\r\n"
        b"DATA\r\n..x\r\n.\r\nNOOP\nAUTH PLAIN x\nRSET\nQUIT\r\n"
    ],
    "tag": _examples(documents.TAGS),
    "form": [b"amount=5&items[0][price]=p+1&items[0][on]=true&expand[]=a&expand[]=%5B&metadata[k]=v&metadata[kept]="],
    "template": [b"awk '{print}' ${HOME} {db.url} {{port}} {0} {{{a}}}", b"{payment.id}"],
    "attack": _examples(documents.ATTACKS),
    "task_attack": _examples(documents.TASK_ATTACKS),
}


def _attack(*requests: dict, **rest: object) -> bytes:
    return json.dumps({"summary": "", "steps": [[request] for request in requests], **rest}).encode()


def _striking(pattern: str) -> bytes:
    strike = {"at": {"actor": "A", "step": pattern, "regex": True}, "fault": "crash"}
    return _attack(_PAY, schedule={"strikes": [strike]})


def _calling(*arguments: object) -> bytes:
    return _attack({"id": "A", "action": "call", "input": arguments})


_PAY = {"id": "A", "action": "pay"}
_PAUSE = {"when": "after", "call": "any", "matching": "a (b)\\", "meanwhile": [[{"id": "B", "action": "pay"}]]}

FINDINGS = {
    "a saved attack lost its pause": ("attack", _attack({**_PAY, "pause": _PAUSE})),
    "a saved attack had 13 requests": ("attack", _attack(*({**_PAY, "id": f"A{n}"} for n in range(12)))),
    "a saved attack had one id twice": ("attack", _attack({**_PAY, "id": "step-1"})),
    "a pattern repeats too often": ("attack", _striking("a{99999999999}")),
    "a pattern nests too deep": ("attack", _striking("(" * 2000)),
    "a saved pause lost what it matches": ("task_attack", _attack({**_PAY, "pause": _PAUSE})),
    "an infinite amount": ("task_attack", _calling({"currency": "USD", "discount": "Infinity", "lines": []})),
    "an amount that overflows": ("task_attack", _calling({"currency": "USD", "discount": "1e999999", "lines": []})),
    "a body that nests too deep": ("task_attack", _calling("[" * 2000, "", [], 1)),
    "an appended item replaced a numbered one": ("form", b"a[1]=x"),
    "braces that are no placeholder were doubled": ("template", b"{0}"),
}
