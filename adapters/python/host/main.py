"""The only process that speaks gRPC. It is apart from the shop, whose dependencies and timers it must not share."""

import sys
from contextlib import suppress
from queue import SimpleQueue
from typing import TYPE_CHECKING

import grpc

from host.commands import Commands
from host.timers import Timers

if TYPE_CHECKING:
    from tillproof.adapter import adapter_pb2 as proto
else:
    from host import adapter_pb2 as proto


def main(engine_socket: str) -> None:
    timers = Timers()
    commands = Commands()
    with grpc.insecure_channel(f"unix://{engine_socket}", [("grpc.enable_retries", 0)]) as channel:
        talk = channel.stream_stream(
            "/tillproof.adapter.v1.Engine/Talk", proto.Report.SerializeToString, proto.Command.FromString
        )
        reports: SimpleQueue[proto.Report] = SimpleQueue()
        reports.put(proto.Report())
        for command in talk(iter(reports.get, None)):
            if command.HasField("start"):
                start = command.start
                commands.start(start.id, start.shell, dict(start.env), controlled=start.controlled, actor=start.actor)
            elif command.HasField("fire"):
                timers.fire(command.fire.timer)
            elif command.HasField("kill"):
                commands.kill_all()
            reports.put(proto.Report(timers=timers.armed(), exits=commands.exits()))


if __name__ == "__main__":
    with suppress(grpc.RpcError):
        main(sys.argv[1])
    sys.exit("tillproof adapter: the engine has gone")
