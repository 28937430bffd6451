"""The programs of the machine that a test runs on."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tillproof.errors import MachineUnfit

CERTIFICATE = "req -x509 -config /dev/null -days 3650 -key key -addext subjectKeyIdentifier=hash"
"""How each of openssl's commands that makes one begins."""
_FAKETIMES = ("usr/lib/*/faketime/libfaketimeMT.so.1", "usr/lib*/faketime/libfaketimeMT.so.1")


def found(argv: Sequence[str]) -> Sequence[str]:
    if shutil.which(argv[0]) is None:
        raise MachineUnfit(f"It needs the command `{argv[0]}`. Install that, and put it on the PATH.")
    return argv


def openssl(command: str, given: bytes = b"", **files: bytes) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        argv = found(["openssl", *command.split()])
        return subprocess.run(argv, input=given, cwd=folder, check=True, capture_output=True).stdout


def python(program: str, *arguments: str) -> str:
    """A shell command, which none of the shop's settings can disturb."""
    return shlex.join([sys.executable, "-I", "-c", program, *arguments])


def faketime() -> str:
    usual = (str(path) for pattern in _FAKETIMES for path in Path("/").glob(pattern))
    if library := os.environ.get("PAYMENT_TEST_FAKETIME") or next(usual, None):
        return library
    raise MachineUnfit("It moves the shop's clock. Install libfaketime, or give its file as PAYMENT_TEST_FAKETIME.")
