"""What is the same inside every sandbox: who runs the command, its environment, and the few files of /etc."""

import os
import shlex
from collections.abc import Mapping, Sequence

from tillproof.sandbox.interface import OUTSIDE_ADDRESS, SHOP, VENV, Runtime, Spec

NOBODY = 65534
LAUNCHER = "/run/tillproof/launch"
TMP_BYTES = 1 << 30


def is_root() -> bool:
    return os.geteuid() == 0


def files(spec: Spec, user: tuple[int, int], folders: Sequence[str], env: Mapping[str, str]) -> dict[str, bytes]:
    """`folders` lead the PATH, and `env` is what the backend has to say of the runtime."""
    text = {
        "/etc/passwd": f"root:x:0:0::/root:/bin/sh\nshop:x:{user[0]}:{user[1]}::/tmp:/bin/sh\n",
        "/etc/group": f"root:x:0:\nshop:x:{user[1]}:\n",
        "/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
        LAUNCHER: _launcher(spec, folders, env),
    }
    if not spec.online:
        text["/etc/hosts"] = "127.0.0.1 localhost\n" + "".join(f"{OUTSIDE_ADDRESS} {host}\n" for host in spec.hosts)
        text["/etc/resolv.conf"] = "nameserver 127.0.0.1\n"
    return {**{name: content.encode() for name, content in text.items()}, **spec.files}


def command(spec: Spec, *caps: str) -> list[str]:
    return ["prlimit", *caps, f"--data={spec.limits.memory_mb << 20}", "--core=0", "sh", LAUNCHER]


def _launcher(spec: Spec, folders: Sequence[str], env: Mapping[str, str]) -> str:
    """Sets the environment last, so that a target's LD_PRELOAD reaches nothing privileged and `ps` shows none."""
    folders = [*spec.path, *folders]
    if spec.runtime is Runtime.PYTHON and spec.tree:
        folders, env = [f"{SHOP}/{VENV}/bin", *folders], {**env, "VIRTUAL_ENV": f"{SHOP}/{VENV}"}
    path = ":".join(dict.fromkeys([*folders, "/usr/bin", "/bin", "/usr/local/bin"]))
    whole = {"PATH": path, "HOME": "/tmp", "LANG": "C.UTF-8", "TZ": "UTC", **env, **spec.env}
    words = ["env", "-i", *(f"{name}={value}" for name, value in whole.items()), *spec.argv]
    # The echo fails if the engine was killed while the sandbox was being made, too early to take it along.
    return f"echo && cd {SHOP if spec.tree else '/tmp'} && exec {shlex.join(words)}\n"
