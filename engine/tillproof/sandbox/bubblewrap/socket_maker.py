"""A program that joins a sandbox's network and hands the engine sockets made there.

A socket stays in the network it was made in. So the engine can listen on the shop's loopback, and call the shop, with
no relay in between whose buffers could hide traffic. It is a process of its own because one with threads cannot join a
user namespace.
"""

import ctypes
import fcntl
import os
import socket
import struct
import sys

_NS_GET_USERNS = 0xB701
_SIOCSIFADDR, _SIOCSIFNETMASK = 0x8916, 0x891C


def _join(namespace: int) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(namespace, 0):
        raise OSError(ctypes.get_errno(), "setns")


def _add_to_loopback(address: str) -> None:
    with socket.socket() as handle:
        for request, value in ((_SIOCSIFADDR, address), (_SIOCSIFNETMASK, "255.255.255.255")):
            fcntl.ioctl(handle, request, struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, socket.inet_aton(value)))


def main(channel: socket.socket, pid: str, address: str = "") -> None:
    network = os.open(f"/proc/{pid}/ns/net", os.O_RDONLY)
    if os.geteuid() != 0:
        _join(fcntl.ioctl(network, _NS_GET_USERNS))
    _join(network)
    if address:
        _add_to_loopback(address)
    while kind := channel.recv(1):
        with socket.socket(socket.AF_INET, kind[0]) as made:
            socket.send_fds(channel, [kind], [made.fileno()])


if __name__ == "__main__":
    main(socket.socket(fileno=0), *sys.argv[1:])
