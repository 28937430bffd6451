"""The one phase with a network: installing dependencies, once, into the cache."""

import hashlib
import os
import re
import subprocess
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import structlog

from tillproof.errors import ShopBroken
from tillproof.machine import paths, programs
from tillproof.sandbox.interface import Limits, Mount, Sandbox, Spec, Tree
from tillproof.sandbox.output import run

log = structlog.get_logger()

_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy")
_CA_FILES = ("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "GIT_SSL_CAINFO", "npm_config_cafile")
_NPM_SETTINGS = ("registry", "proxy", "https-proxy", "noproxy", "cafile")


def tools() -> tuple[Path, ...]:
    """The programs that a shop's commands may use, beside the system's."""
    return (programs.need(programs.NODE), programs.need(programs.GIT))


def install(
    sandbox: Sandbox, name: str, digest: str, fill: Callable[[Path], None], commands: Sequence[str], limits: Limits
) -> Tree:
    """Runs `commands` on the files that `fill` writes, unless the cache has the result for their `digest`."""
    node = programs.need(programs.NODE)
    key = hashlib.sha256(repr((digest, tuple(commands), str(node), node.stat().st_size)).encode()).hexdigest()[:16]
    folder = paths.cache("installs", f"{name}-{key}")
    with paths.locked(folder.with_name(f"{folder.name}.lock")):
        if not folder.is_dir():
            partial = folder.with_name(f"{folder.name}.partial")
            paths.remove(partial)
            try:
                partial.mkdir()
                fill(partial)
                sandbox.hand_over(partial)
                _run_online(sandbox, name, Tree((partial,)), commands, limits)
                partial.rename(folder)
            finally:
                paths.remove(partial)
    return Tree((folder,))


def digest_of(root: Path, files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for name in sorted(files):
        path = root / name
        content = _content(path)
        digest.update(repr((str(name), path.lstat().st_mode & 0o170100, len(content))).encode() + content)
    return digest.hexdigest()


def _content(path: Path) -> bytes:
    if path.is_symlink():
        return os.fsencode(path.readlink())
    return b"" if path.is_dir() else path.read_bytes()


def _run_online(sandbox: Sandbox, name: str, tree: Tree, commands: Sequence[str], limits: Limits) -> None:
    env, mounts = _network_settings() if commands else ({}, ())
    for command in commands:
        log.info("progress", doing=f"Installing {name} (once): {command}")
        spec = Spec(("sh", "-c", command), env, tools(), tree, mounts, online=True, limits=limits)
        finished = run(sandbox, spec)
        if finished.code:
            raise ShopBroken(f"Installing {name} failed: `{command}` {finished.how}.", finished.log)


def _network_settings() -> tuple[dict[str, str], tuple[Mount, ...]]:
    """The user's index, proxy and CA settings, without the credentials that a URL may hold."""
    env = {name: os.environ[name] for name in (*_PROXIES, *_CA_FILES) if os.environ.get(name)} | _npm_settings()
    env = {name: re.sub(r"(^|//)[^/@]*@", r"\1", value) for name, value in env.items()}
    mounts = []
    for name in _CA_FILES:
        source = Path(env.pop(name, ""))
        if source.is_file():
            env[name] = f"/run/tillproof/{name}.pem"
            mounts.append(Mount(source.resolve(), env[name]))
    quiet = {"npm_config_audit": "false", "npm_config_fund": "false", "npm_config_update_notifier": "false"}
    return env | quiet, tuple(mounts)


def _npm_settings() -> dict[str, str]:
    node = programs.need(programs.NODE)
    env = {**os.environ, "PATH": f"{node.parent}:{os.environ.get('PATH', '')}"}
    command = [str(node.with_name("npm")), "config", "get", *_NPM_SETTINGS]
    printed = subprocess.run(command, capture_output=True, text=True, check=False, env=env, cwd="/").stdout
    pairs = (line.partition("=") for line in printed.splitlines())
    return {
        f"npm_config_{key.replace('-', '_')}": value
        for key, _, value in pairs
        if key in _NPM_SETTINGS and value not in ("", "null", "undefined")
    }
