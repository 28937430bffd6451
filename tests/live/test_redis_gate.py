"""The gate in front of the real Redis, with sockets of the test's own in place of a shop."""

import json
import socket
from contextlib import ExitStack, closing

import pytest

from tillproof.core.steps import Fault
from tillproof.hosting.clock import SharedClock
from tillproof.machine import paths
from tillproof.net.loop import Loop
from tillproof.sandbox import choice
from tillproof.sandbox.interface import Lost
from tillproof.services.redis import resp, server
from tillproof.services.redis.gate import RedisGate
from tillproof.steps.queue import StepQueue


class Bench:
    """It is also the gate's network."""

    def __init__(self, stack, redis, clock):
        self.stack, self.redis, self.clock, self.queue = stack, redis, clock, StepQueue()
        self.loop = stack.enter_context(closing(Loop()))
        self.gate = RedisGate(redis, self.queue, clock)
        self.gate.start(self)
        stack.callback(self.gate.stop)
        redis.empty()
        self.begin()

    def serve(self, _port, admit):
        self.admit = admit

    def begin(self):
        self.gate.begin_observing(takes_shortcuts=True)
        self.again()

    def again(self):
        self.queue.begin_run()
        self.gate.reset()
        self.gate.roll_back()

    def rest(self):
        while self.loop.turn() or self.gate.probe():
            pass

    def held(self):
        return [(held.step.actor, held.step.label) for held in self.queue.in_order()]

    def release(self, actor=None, fault=None):
        held = next(held for held in self.queue.in_order() if actor in (None, held.step.actor))
        self.queue.release(held, fault)
        self.rest()
        return held.footprint(self.queue.log.now)

    def wait(self, span):
        self.clock.advance_by(span)
        self.rest()


class Client:
    def __init__(self, bench, actor="pay#1", *, has_lines=True):
        self.bench, self.framer = bench, resp.Framer()
        self.socket, theirs = socket.socketpair()
        bench.stack.enter_context(self.socket).setblocking(False)
        bench.admit(theirs)
        tag = json.dumps({"actor": actor, "stack": [{"file": "a", "line": 1}] * has_lines, "serial": 1})
        self.send([b"TILLPROOF.TAG", tag.encode()])

    def send(self, *commands):
        for words in commands:
            self.socket.sendall(resp.command(words.encode().split() if isinstance(words, str) else words).raw)
        self.bench.rest()

    def heard(self):
        try:
            return [plain(frame) for frame in self.framer.feed(self.socket.recv(1 << 20))]
        except BlockingIOError:
            return []

    def do(self, *commands):
        self.send(*commands)
        while self.bench.queue.held:
            self.bench.release()
        return self.heard()


def plain(frame):
    return None if frame.is_null else [*map(plain, frame.items)] if frame.kind in b"*~>%" else frame.text.decode()


def started(stack, backend="auto", seconds=120):
    scratch = stack.enter_context(paths.scratch())
    sandbox = stack.enter_context(choice.opened(backend, scratch))
    clock = stack.enter_context(closing(SharedClock(scratch)))
    return stack.enter_context(server.running(sandbox, scratch / "redis", clock.for_redis, seconds)), clock


@pytest.fixture(scope="module")
def running():
    with ExitStack() as stack:
        yield started(stack)


@pytest.fixture
def bench(running):
    with ExitStack() as stack:
        yield Bench(stack, *running)


def script(text, *keys):
    return [b"EVAL", text.encode(), b"%d" % len(keys), *map(str.encode, keys)]


def test_a_command_a_block_and_a_script_are_one_step_each_and_housekeeping_is_none(bench):
    unknown = f"EVALSHA {'0' * 40} 0"
    sent = "PING", "SELECT 2", "SET a:1 1 NX", "MULTI", "INCR a:1", "GET b", "EXEC", unknown
    heard = Client(bench).do(*sent, script("return redis.call('GET', KEYS[1])", "a:1"))
    assert (heard[6], heard[7][:8], heard[8]) == (["2", None], "NOSCRIPT", "2")
    assert [(step.label, step.lasting) for step in bench.queue.log.steps] == [
        ("redis SET a:? NX", True),
        ("redis MULTI INCR a:?; GET b", True),
        ("redis script d3c21d0c a:?", False),
    ]


def test_steps_commute_unless_one_writes_a_key_of_the_others(bench):
    client = Client(bench)

    def footprint(command):
        client.send(command)
        return bench.release()

    write, read, other = footprint("SET a 1"), footprint("MGET a b"), footprint("SET c 1")
    hidden = footprint(script("return redis.call('DEL', 'a')", "c"))
    assert (write.commutes_with(other), read.commutes_with(other), read.commutes_with(read)) == (True, True, True)
    assert (write.commutes_with(read), hidden.commutes_with(read)) == (False, False)


def test_a_write_between_watch_and_exec_stops_the_block(bench):
    first, second = Client(bench), Client(bench, "pay#2")
    first.do("WATCH a")
    first.send("MULTI", "SET b 1", "EXEC")
    second.send("SET a 1")
    write, block = bench.release("pay#2"), bench.release("pay#1")
    assert (first.heard()[-1], write.commutes_with(block)) == (None, False)


@pytest.mark.parametrize("backend", ["auto", pytest.param("docker", marks=pytest.mark.full)])
def test_keys_expire_on_the_virtual_clock_to_the_millisecond(backend, request):
    if backend == "docker":
        request.getfixturevalue("docker_engine")
    with ExitStack() as stack:
        bench = Bench(stack, *started(stack, backend))
        client = Client(bench)
        client.do("SET a 1 PX 5000")
        bench.wait(4990)
        assert client.do("PTTL a") == ["10"]
        bench.wait(11)
        assert client.do("GET a") == [None]
        assert not bench.queue.log.steps[-1].lasting
        client.do(script("redis.call('XADD', 's', '*', 'a', 'b')"), "XGROUP CREATE s g 0", "HSET h a 1")
        bench.begin()
        client.do("FLUSHALL")
        bench.again()
        assert client.do("XLEN s", "HGET h a") == ["1", "1"]


def test_either_of_two_blocked_workers_may_get_a_job_and_the_other_times_out(bench):
    first, second = Client(bench, "worker:1"), Client(bench, "worker:1@2")
    for worker in (first, second):
        worker.send("BRPOP jobs 5")
    assert (bench.held(), [timer.due - bench.clock.now for timer in bench.gate.timers()]) == ([], [5000, 5000])
    Client(bench).send("LPUSH jobs one")
    bench.release()
    assert bench.held() == [("worker:1", "redis BRPOP jobs"), ("worker:1@2", "redis BRPOP jobs")]
    bench.release("worker:1@2")
    assert (bench.held(), first.heard(), second.heard()) == ([], [], [["jobs", "one"]])
    bench.wait(5000)
    assert (first.heard(), len(bench.queue.log.steps)) == ([None], 2)


def test_readers_of_a_stream_wait_for_what_is_new_to_them(bench):
    writer, tail, member = Client(bench), Client(bench, "worker:1"), Client(bench, "worker:2")
    writer.do("XADD s 1-1 a old", "XGROUP CREATE s g $")
    tail.send("XREAD BLOCK 0 STREAMS s $")
    member.send("XREADGROUP GROUP g me BLOCK 0 STREAMS s >")
    assert bench.held() == []
    writer.do("XADD s 2-1 a new")
    assert tail.heard() == member.heard() == [[["s", [["2-1", ["a", "new"]]]]]]
    assert member.do("XREADGROUP GROUP g me BLOCK 0 STREAMS s >") == []


@pytest.mark.parametrize("protocol", [2, 3])
def test_a_subscriber_hears_of_messages_and_of_expired_keys(bench, protocol):
    listener, speaker = Client(bench, "worker:1"), Client(bench)
    speaker.do("CONFIG SET notify-keyspace-events Ex")
    assert len(listener.do(f"HELLO {protocol}", "SUBSCRIBE news __keyevent@0__:expired")) == 3
    speaker.do("PUBLISH news hello", "SET a 1 EX 1")
    assert listener.heard() == [["message", "news", "hello"]]
    bench.wait(1001)
    assert listener.heard() == [["message", "__keyevent@0__:expired", "a"]]


def test_a_librarys_poll_is_a_step_only_after_a_change_or_if_it_finds_something(bench):
    poller = Client(bench, "worker:1", has_lines=False)
    poll = script("if redis.call('EXISTS', 'wait') == 0 then return redis.call('RPOP', 'jobs') end")
    Client(bench).do("LPUSH jobs one", "SET wait 1 EX 60")
    poller.do(poll, "SET alive 1 EX 9", poll, "SET alive 2 EX 9", poll)
    assert [step.lasting for step in bench.queue.log.steps[2:]] == [False, False]
    bench.wait(61_000)
    assert poller.do(poll) == ["one"]
    assert [(step.actor, step.lasting) for step in bench.queue.log.steps[4:]] == [("worker:1", True)]


@pytest.mark.parametrize(
    ("taking", "can_stall"),
    [("SET k 1 NX EX 95", True), ("SET k 1 NX EX 96", False), ("SET k 1 NX", False), ("SET k 1 EX 9", False)],
)
def test_only_the_holder_of_a_short_lock_can_stall(bench, taking, can_stall):
    holder, other = Client(bench), Client(bench, "pay#2")
    holder.do(taking)
    holder.send("GET a")
    other.send("SET k 2 NX")
    assert [Fault.STALL in held.faults for held in bench.queue.in_order()] == [can_stall, False]
    if can_stall:
        bench.release("pay#1", Fault.STALL)
        bench.release("pay#2")
        assert (holder.heard(), other.heard(), bench.held()) == ([], ["OK"], [("pay#1", "redis GET a")])


def test_a_run_is_undone_and_its_state_shows_only_what_it_changed(bench):
    client = Client(bench)
    client.do("HSET h a 1", "SET t 1 EX 100", "SADD s b a c", "SELECT 3", "RPUSH l x", "SELECT 0")
    bench.begin()
    client.do("SET new 1", "DEL new")
    assert bench.gate.net_changes() == []
    client.do(script("redis.call('HSET', 'h', 'a', 2)"))
    changed = {(change.cells[-1], change.count) for change in bench.gate.net_changes()}
    assert changed >= {(("a", "1"), -1), (("a", "2"), 1)}
    client.do("FLUSHALL", "SET new 1")
    bench.wait(200_000)
    bench.again()
    asked = "HGET h a", "TTL t", "SMEMBERS s", "GET new", "SELECT 3", "LRANGE l 0 -1"
    assert client.do(*asked) == ["1", "100", ["a", "b", "c"], None, "OK", ["x"]]


def test_what_a_client_sent_before_it_left_is_still_done(bench):
    client = Client(bench)
    client.send("SET a 1", "SET b 1")
    client.socket.close()
    bench.rest()
    assert Client(bench, "webhook#1").do("MGET a b") == [["1", "1"]]


@pytest.mark.parametrize("command", ["SHUTDOWN", "CLIENT REPLY OFF", "CONFIG SET dir /", "JSON.GET a"])
def test_a_command_that_this_redis_will_not_do_leaves_a_gap(bench, command):
    client = Client(bench)
    assert client.do(command)[0].startswith("ERR")
    assert command.split()[0] in bench.queue.log.gaps[0]
    assert client.do("PING") == ["PONG"]


def test_garbage_ends_only_that_connection(bench):
    client = Client(bench)
    client.socket.sendall(b"*1\r\n?\r\n")
    bench.rest()
    assert (client.heard(), Client(bench).do("PING")) == (["ERR Protocol error"], ["PONG"])


@pytest.mark.full
def test_a_script_that_never_ends_is_named():
    with ExitStack() as stack, pytest.raises(Lost, match="A script may never end"):
        Client(Bench(stack, *started(stack, seconds=3))).do(script("while true do end"))
