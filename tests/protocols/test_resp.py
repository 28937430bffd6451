"""Redis's framing, and what the gate reads from a command."""

import hashlib
import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tillproof.services.redis import commands, resp, waits
from tillproof.services.redis.commands import Command
from tillproof.services.redis.contents import Edit, Entry
from tillproof.services.redis.resp import Frame


def aggregate(kind, items):
    if kind == b"|":
        items = [*items[: len(items) // 2 * 2], Frame(b"_", b"")]
    elif kind == b"%":
        items = items[: len(items) // 2 * 2]
    return Frame(kind, b"%d" % (len(items) // 2 if kind in b"%|" else len(items)), items=tuple(items))


LINES = st.builds(
    Frame, st.sampled_from([b"+", b"-", b":", b",", b"#", b"(", b"_"]), st.from_regex(rb"[ -~]{0,9}", fullmatch=True)
)
BLOBS = st.builds(
    lambda kind, blob: Frame(kind, b"%d" % len(blob), blob), st.sampled_from([b"$", b"=", b"!"]), st.binary()
)
NULLS = st.sampled_from([Frame(b"$", b"-1"), Frame(b"*", b"-1")])
FRAMES = st.recursive(
    LINES | BLOBS | NULLS,
    lambda inner: st.builds(aggregate, st.sampled_from([b"*", b"~", b">", b"%", b"|"]), st.lists(inner, max_size=4)),
    max_leaves=12,
)


def fed(data, cuts, **options):
    framer, ends = resp.Framer(**options), [0, *sorted(cut % (len(data) + 1) for cut in cuts), len(data)]
    return [frame for start, end in itertools.pairwise(ends) for frame in framer.feed(data[start:end])]


def command(text):
    return Command(tuple(text.encode().split()))


@given(st.lists(FRAMES, max_size=4), st.lists(st.integers(0)))
def test_replies_are_read_back_however_they_are_cut(frames, cuts):
    assert fed(b"".join(frame.raw for frame in frames), cuts) == frames


@given(st.lists(st.lists(st.binary(), min_size=1).map(tuple)), st.lists(st.integers(0)))
def test_commands_are_read_back_however_they_are_cut(sent, cuts):
    data = b"".join(resp.command(words).raw for words in sent)
    assert [resp.words_of(frame) for frame in fed(data, cuts, takes_inline=True)] == sent


@given(FRAMES, st.integers(0))
def test_no_frame_is_given_before_its_last_byte(frame, cut):
    assert fed(frame.raw[: cut % len(frame.raw)], []) == []


def test_a_client_may_send_a_line_of_words():
    assert [resp.words_of(one) for one in fed(b"GET  a\r\nPING\n", [3], takes_inline=True)] == [
        (b"GET", b"a"),
        (b"PING",),
    ]


@pytest.mark.parametrize(
    "data", [b"?\r\n", b"$1\r\nab\r\n", b"*x\r\n", b"$-2\r\n", b"+a\n", b"$999999999\r\n", b"*1\r\n" * 99]
)
def test_what_is_not_resp_is_garbage(data):
    with pytest.raises(resp.Garbage):
        fed(data, [])


@pytest.mark.parametrize(
    ("key", "pattern"),
    [
        ("lock:order:17", "lock:order:?"),
        ("lock:order-17", "lock:order-?"),
        ("bull:sendMail:stalled-check", "bull:sendMail:stalled-check"),
        ("celery-task-meta-abcdefab-abcd-abcd-abcd-abcdefabcdef", "celery-task-meta-?"),
        ("seen:cs_test_a1B2c3", "seen:?"),
        ("sess:kQzXwPmnRtYbVcLs", "sess:?"),
        ("{cart}:WQRST", "{cart}:?"),
    ],
)
def test_a_label_has_no_id(key, pattern):
    assert commands.pattern_of(key.encode()) == pattern


def test_a_script_has_one_label_whether_it_is_sent_whole_or_by_its_digest():
    digest = hashlib.sha1(b"return").hexdigest()
    assert {command(f"{how} 1 a:1").label([b"a:1"]) for how in ("EVAL return", f"evalsha {digest}")} == {
        f"script {digest[:8]} a:?"
    }


@pytest.mark.parametrize(
    ("text", "keys", "span"),
    [
        ("brpop a b 0.5", (b"a", b"b"), 500),
        ("BLMOVE a b LEFT RIGHT 0", (b"a",), 0),
        ("BZMPOP 2 2 a b MIN", (b"a", b"b"), 2000),
        ("XREAD BLOCK 7 STREAMS a b 0 $", (b"a", b"b"), 7),
    ],
)
def test_a_blocking_command_waits_for_its_keys(text, keys, span):
    wait = waits.wait_of(command(text), 0, {})
    assert (wait.keys, wait.span, wait.is_over({})) == (keys, span, False)
    entry = Entry("stream", ((b"1-0", b""),))
    assert (wait.is_over({(0, b"a"): entry}), wait.is_over({(1, b"a"): entry})) == (True, False)


@pytest.mark.parametrize(
    "text", ["GET a", "BRPOP a", "BRPOP a -1", "BRPOP a nan", "XREAD STREAMS a 0", "XREAD BLOCK 1 STREAMS a"]
)
def test_what_redis_answers_at_once_does_not_wait(text):
    assert waits.wait_of(command(text), 0, {}) is None


def test_a_heartbeat_only_moves_times():
    def edit(before, after):
        return Edit((0, b"k"), Entry("hash", ((b"a", before),)), Entry("hash", ((b"a", after),)))

    assert edit(b"1800000000.5", b"1800000002.5").is_like_a_heartbeat
    assert not edit(b"1", b"2").is_like_a_heartbeat
