"""Adds an address to the loopback. A shop's container has no right to, so this runs in one that shares its network."""

import fcntl
import socket
import struct
import sys

_SIOCSIFADDR, _SIOCSIFNETMASK = 0x8916, 0x891C

with socket.socket() as handle:
    for request, value in ((_SIOCSIFADDR, sys.argv[1]), (_SIOCSIFNETMASK, "255.255.255.255")):
        fcntl.ioctl(handle, request, struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, socket.inet_aton(value)))
