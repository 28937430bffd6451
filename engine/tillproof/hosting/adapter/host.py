"""Talks to an adapter's host process. We are the gRPC server, and each reply that we give is its next command."""

import queue
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import grpc

from tillproof.core.actors import Actor
from tillproof.core.steps import Location
from tillproof.hosting.adapter import adapter_pb2 as proto
from tillproof.steps.app import Timer

_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Report:
    timers: tuple[Timer, ...]
    exits: Mapping[str, int]


class Host:
    def __init__(self, address: Path, replica: int, actor_named: Callable[[str], Actor]) -> None:
        self._replica, self._actor_named = replica, actor_named
        self._commands: queue.SimpleQueue[proto.Command | None] = queue.SimpleQueue()
        self._reports: queue.SimpleQueue[proto.Report] = queue.SimpleQueue()
        self._while_waiting: Callable[[], None] = lambda: None
        self._pool = ThreadPoolExecutor(1)
        coding = proto.Report.FromString, proto.Command.SerializeToString
        methods = {
            "Next": grpc.unary_unary_rpc_method_handler(self._next, *coding),
            "Talk": grpc.stream_stream_rpc_method_handler(self._talk, *coding),
        }
        service = grpc.method_handlers_generic_handler("tillproof.adapter.v1.Engine", methods)
        self._server = grpc.server(self._pool, [service], maximum_concurrent_rpcs=8)
        self._server.add_insecure_port(f"unix:{address}")
        self._server.start()

    def connect(self, while_waiting: Callable[[], None]) -> None:
        """Waits for the host's first call. `while_waiting` raises if a report is never going to come."""
        self._while_waiting = while_waiting
        self._report()

    def start(self, name: str, shell: str, env: Mapping[str, str], *, controlled: bool, actor: str = "") -> None:
        self._ask(proto.Command(start=proto.Start(id=name, shell=shell, env=env, controlled=controlled, actor=actor)))

    def fire(self, timer: Timer) -> None:
        self._ask(proto.Command(fire=proto.Fire(process=timer.process, timer=timer.id)))

    def kill(self) -> None:
        self._ask(proto.Command(kill=proto.Kill()))

    def inspect(self) -> Report:
        report = self._ask(proto.Command(inspect=proto.Inspect()))
        return Report(tuple(map(self._timer, report.timers)), dict(report.exits))

    def _timer(self, timer: proto.Timer) -> Timer:
        stack = tuple(Location(at.file, at.line) for at in timer.stack)
        actor = self._actor_named(timer.actor)
        return Timer(self._replica, timer.process, timer.id, timer.due, actor, timer.site, stack)

    def close(self) -> None:
        stopped = self._server.stop(None)
        self._commands.put(None)
        stopped.wait()
        self._pool.shutdown(cancel_futures=True)

    def _ask(self, command: proto.Command) -> proto.Report:
        self._commands.put(command)
        return self._report()

    def _report(self) -> proto.Report:
        while True:
            try:
                return self._reports.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                self._while_waiting()

    def _talk(self, reports: Iterator[proto.Report], context: grpc.ServicerContext) -> Iterator[proto.Command]:
        return (self._next(report, context) for report in reports)

    def _next(self, report: proto.Report, _: grpc.ServicerContext) -> proto.Command:
        self._reports.put(report)
        command = self._commands.get()
        if command is None:
            self._commands.put(None)  # for any other call that is waiting
        return command or proto.Command()
