"""The only process that speaks gRPC. It is apart from the shop, whose dependencies and timers it must not share."""

import sys
from typing import TYPE_CHECKING

import grpc

from host.commands import Commands
from host.timers import Timers

if TYPE_CHECKING:
    from tillproof.hosting.adapter import adapter_pb2 as proto
else:
    from host import adapter_pb2 as proto


def main(engine_socket: str) -> None:
    timers = Timers()
    commands = Commands()
    with grpc.insecure_channel(f"unix://{engine_socket}", [("grpc.enable_retries", 0)]) as channel:
        ask = channel.unary_unary(
            "/tillproof.adapter.v1.Engine/Next", proto.Report.SerializeToString, proto.Command.FromString
        )
        while True:
            command = ask(proto.Report(timers=timers.armed(), exits=commands.exits()))
            if command.HasField("start"):
                start = command.start
                commands.start(start.id, start.shell, dict(start.env), controlled=start.controlled, actor=start.actor)
            elif command.HasField("fire"):
                timers.fire(command.fire.timer)
            elif command.HasField("kill"):
                commands.kill_all()


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except grpc.RpcError:
        sys.exit("tillproof adapter: the engine has gone")
