"""The asking side of the fork server. It imports next to nothing, since its whole point is to be quick."""

import _socket
import os
import sys
from binascii import crc32

# Taken away, so that only the commands of the target file are resumed, and not the shop's own children.
FOLDER = os.environ.pop("TILLPROOF_FORKS", None)
STREAMS = b"".join(number.to_bytes(4, sys.byteorder) for number in (0, 1, 2))

_env = sorted(item for item in os.environ.items() if item[0] != "TILLPROOF_ACTOR")
COMMAND = repr((sys.orig_argv, os.getcwd(), _env)).encode()
ADDRESS = f"{FOLDER}/{crc32(COMMAND):x}"


def from_fork_server() -> None:
    """Returns only if no fork server has this very command. Otherwise it ends as the resumed process does."""
    if FOLDER is None:
        return
    server = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
    try:
        server.connect(ADDRESS)
        request = os.environ["TILLPROOF_ACTOR"].encode() + b"\n" + COMMAND
        server.sendmsg([request], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, STREAMS)])
        if server.recv(16):
            os._exit(int(server.recv(16) or 137))
    except OSError:
        pass
    finally:
        server.close()
