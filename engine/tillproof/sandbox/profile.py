"""Turns a Spec into bubblewrap's arguments and the few files that the sandbox's /etc needs."""

import os
import shlex
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from tillproof.machine import paths, programs
from tillproof.sandbox.interface import SHOP, Spec, Tree

NOBODY = 65534
LAUNCHER = "/run/tillproof/launch"
_TMP_BYTES = 1 << 30


@cache
def _profile() -> dict[str, list[str]]:
    return tomllib.loads(paths.bundled("sandboxes", "bubblewrap.toml").read_text())


def is_root() -> bool:
    return os.geteuid() == 0


def arguments(spec: Spec) -> Iterator[str]:
    yield from _profile()["flags"]
    if is_root():
        # For `command` to become nobody. In a user namespace root would still own root's files and ignore RLIMIT_NPROC.
        yield from ("--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", "--cap-add", "CAP_SETPCAP")
    else:
        yield from ("--unshare-user", "--uid", str(NOBODY), "--gid", str(NOBODY))
    if not spec.online:
        yield "--unshare-net"
    yield from ("--proc", "/proc", "--dev", "/dev")
    for folder in ("/tmp", "/dev/shm"):
        yield from ("--perms", "1777", "--size", str(_TMP_BYTES), "--tmpfs", folder)
    for name in _profile()["system"]:
        if Path(name).is_symlink() and Path(name).parent == Path("/"):
            yield from ("--symlink", str(Path(name).readlink()), name)
        elif Path(name).exists():
            yield from _bind("--ro-bind", name, name)
    for name in _profile()["online"] if spec.online else ():
        yield from _bind("--ro-bind-try", name, name)
    for prefix in dict.fromkeys(map(programs.prefix, spec.programs)):
        if not prefix.is_relative_to("/usr"):
            yield from _bind("--ro-bind", str(prefix), str(prefix))
    if spec.tree:
        yield from _tree(spec.tree)
    for mount in spec.mounts:
        yield from _bind("--bind" if mount.writable else "--ro-bind", str(mount.source), mount.at)
    for name in files(spec):
        yield from ("--dir", str(Path(name).parent))


def files(spec: Spec) -> dict[str, bytes]:
    text = {
        "/etc/passwd": f"root:x:0:0::/root:/bin/sh\nshop:x:{NOBODY}:{NOBODY}::/tmp:/bin/sh\n",
        "/etc/group": f"root:x:0:\nshop:x:{NOBODY}:\n",
        "/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
        LAUNCHER: _launcher(spec),
    }
    if not spec.online:
        text["/etc/hosts"] = "".join(f"127.0.0.1 {host}\n" for host in ("localhost", *spec.hosts))
        text["/etc/resolv.conf"] = "nameserver 127.0.0.1\n"
    return {**{name: content.encode() for name, content in text.items()}, **spec.files}


def command(spec: Spec) -> list[str]:
    drop = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "--inh-caps=-all"]
    caps = [f"--nproc={spec.limits.processes}", f"--data={spec.limits.memory_mb << 20}", "--core=0"]
    return [*([*drop, "--bounding-set=-all"] if is_root() else []), "prlimit", *caps, "sh", LAUNCHER]


def _launcher(spec: Spec) -> str:
    """Sets the environment last, so that a target's LD_PRELOAD reaches nothing privileged and `ps` shows none."""
    leading = [str(program.parent) for program in spec.programs if program.parent.name == "bin"]
    # A program in /usr/bin must not bring the rest of /usr/bin ahead of a newer one installed elsewhere.
    folders = [folder for folder in leading if folder != "/usr/bin"] + ["/usr/bin", "/bin", "/usr/local/bin"]
    env = {"PATH": ":".join(dict.fromkeys(folders)), "HOME": "/tmp", "LANG": "C.UTF-8", "TZ": "UTC", **spec.env}
    words = ["env", "-i", *(f"{name}={value}" for name, value in env.items()), *spec.argv]
    return f"cd {SHOP if spec.tree else '/tmp'} && exec {shlex.join(words)}\n"


def _bind(flag: str, source: str, at: str) -> tuple[str, ...]:
    # Left to bubblewrap, the parent folders would be closed to nobody.
    return ("--dir", str(Path(at).parent), flag, source, at)


def _tree(tree: Tree) -> Iterator[str]:
    *lower, upper = tree.layers
    if not lower:
        yield from ("--bind", str(upper), SHOP)
        return
    for layer in lower:
        yield from ("--overlay-src", str(layer))
    yield from ("--overlay", str(upper), str(upper.with_name("work")), SHOP)
