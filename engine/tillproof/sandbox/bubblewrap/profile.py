"""Turns a Spec into bubblewrap's arguments."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from tillproof.machine import paths, programs
from tillproof.sandbox import contents
from tillproof.sandbox.contents import NOBODY, TMP_BYTES, is_root
from tillproof.sandbox.interface import FAKETIME, PHP_LIBRARIES, SHOP, TOOLS_PYTHON, Runtime, Spec, Tree

_PROGRAMS = {
    Runtime.REDIS: programs.REDIS,
    Runtime.NODE: programs.NODE,
    Runtime.PYTHON: programs.PYTHON,
    Runtime.PHP: programs.PHP,
    Runtime.POSTGRES: programs.POSTGRES,
    Runtime.MARIADB: programs.MARIADB,
}
_USED_BY_JEMALLOC = re.compile(rb"\x55\xdd\x71|\xfc\x80\xeb")
"""The GNU hashes of clock_gettime and pthread_cond_init: see "Redis" in docs/contributing/hosting.md."""
_ON_FAKETIME = (Runtime.POSTGRES, Runtime.MARIADB, Runtime.REDIS, Runtime.PHP)


@cache
def _profile() -> dict[str, list[str]]:
    return tomllib.loads(paths.bundled("sandboxes", "bubblewrap.toml").read_text("utf-8"))


def programs_of(runtime: Runtime | None) -> tuple[Path, ...]:
    """The machine's programs whose installations it shows, the runtime's own first."""
    return tuple(map(programs.need, (_PROGRAMS[runtime], programs.GIT))) if runtime else ()


def _shown(spec: Spec) -> tuple[Path, ...]:
    return *programs_of(spec.runtime), *(programs.need(_PROGRAMS[tool]) for tool in spec.tools)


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
        yield from ("--perms", "1777", "--size", str(TMP_BYTES), "--tmpfs", folder)
    for name in _profile()["system"]:
        if Path(name).is_symlink() and Path(name).parent == Path("/"):
            yield from ("--symlink", str(Path(name).readlink()), name)
        elif Path(name).exists():
            yield from _bind("--ro-bind", name, name)
    for name in _profile()["online"] if spec.online else ():
        yield from _bind("--ro-bind-try", name, name)
    for prefix in dict.fromkeys(map(programs.prefix, _shown(spec))):
        if not prefix.is_relative_to("/usr"):
            yield from _bind("--ro-bind", str(prefix), str(prefix))
    if spec.runtime is Runtime.PHP:
        yield from _bind("--ro-bind", str(programs.need(programs.PHP_PROTOBUF).parents[3]), PHP_LIBRARIES)
        yield from _bind("--ro-bind-try", "/etc/php", "/etc/php")
    if spec.tree:
        yield from _tree(spec.tree)
    for mount in spec.mounts:
        yield from _bind("--bind" if mount.writable else "--ro-bind", str(mount.source), mount.at)
    for name in files(spec):
        yield from ("--dir", str(Path(name).parent))


def files(spec: Spec) -> dict[str, bytes]:
    shown = _shown(spec)
    # A program in /usr/bin must not bring the rest of /usr/bin ahead of a newer one installed elsewhere.
    folders = [str(program.parent) for program in shown if program.parent != Path("/usr/bin")]
    env = {"TILLPROOF_PYTHON": str(shown[0])} if spec.runtime is Runtime.PYTHON else {}
    if spec.tools:
        folders += [str(programs.prefix(one) / "bin") for one in shown if not one.is_relative_to("/usr")]
        env[TOOLS_PYTHON] = str(programs.need(programs.PYTHON))
    faketime = {FAKETIME: _faketime(spec.runtime)} if spec.tools or spec.runtime in _ON_FAKETIME else {}
    return contents.files(spec, (NOBODY, NOBODY), folders, env) | faketime


def command(spec: Spec) -> list[str]:
    drop = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "--inh-caps=-all"]
    capped = contents.command(spec, f"--nproc={spec.limits.processes}")
    return [*drop, "--bounding-set=-all", *capped] if is_root() else capped


def _faketime(runtime: Runtime | None) -> bytes:
    """With its wrapper of epoll_wait renamed: see "Time" in docs/contributing/hosting.md."""
    library = programs.need(programs.FAKETIME).read_bytes().replace(b"epoll_wait\0", b"epoll_wai_\0")
    hashes, rest = library[:4096], library[4096:]
    return _USED_BY_JEMALLOC.sub(bytes(3), hashes) + rest if runtime is Runtime.REDIS else library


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
