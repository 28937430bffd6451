"""All that `install` is told of the user's machine: the package managers' index, proxy and CA settings."""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tillproof.machine import programs
from tillproof.sandbox.interface import Mount, Runtime

_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy")
_CA_FILES = (
    *("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "COMPOSER_CAFILE"),
    *("npm_config_cafile", "PIP_CERT"),
)
_NPM = ("registry", "proxy", "https-proxy", "noproxy", "cafile")
_PIP = ("index-url", "extra-index-url", "trusted-host", "proxy", "cert", "default-timeout")
_QUIET = {
    **dict.fromkeys(("npm_config_audit", "npm_config_fund", "npm_config_update_notifier"), "false"),
    **dict.fromkeys(("PIP_DISABLE_PIP_VERSION_CHECK", "PIP_NO_CACHE_DIR", "COMPOSER_NO_INTERACTION"), "1"),
}


def settings(runtime: Runtime) -> tuple[dict[str, str], tuple[Mount, ...]]:
    """Without the credentials that a URL may hold."""
    read_settings = {Runtime.NODE: _npm, Runtime.PYTHON: _pip}
    env = read_settings[runtime]() if runtime in read_settings else {}
    env |= {name: os.environ[name] for name in (*_PROXIES, *_CA_FILES) if os.environ.get(name)}
    env = {name: re.sub(r"(^|//)[^/@]*@", r"\1", value) for name, value in env.items()}
    mounts = []
    for name in _CA_FILES:
        source = Path(env.pop(name, ""))
        if source.is_file():
            env[name] = f"/run/tillproof/{name}.pem"
            mounts.append(Mount(source.resolve(), env[name]))
    return env | _QUIET, tuple(mounts)


def _npm() -> dict[str, str]:
    node = programs.find(programs.NODE)
    pairs = _pairs([str(node.with_name("npm")), "config", "get", *_NPM], node.parent) if node else []
    return {
        f"npm_config_{key.replace('-', '_')}": value
        for key, value in pairs
        if key in _NPM and value not in ("", "null", "undefined")
    }


def _pip() -> dict[str, str]:
    found = {key: os.environ.get(_variable(key), "") for key in _PIP}
    for name, value in _pairs([sys.executable, "-m", "pip", "config", "list"], Path(sys.executable).parent):
        section, _, key = name.partition(".")
        if section in ("global", "install") and key in _PIP:
            found[key] = found[key] or value.strip("'").replace("\\n", " ")
    # The machine's own folders are not in the sandbox.
    kept = {key: [word for word in value.split() if not word.startswith("file:")] for key, value in found.items()}
    return {_variable(key): " ".join(words) for key, words in kept.items() if words}


def _variable(key: str) -> str:
    return f"PIP_{key.upper().replace('-', '_')}"


def _pairs(command: Sequence[str], leading: Path) -> list[tuple[str, str]]:
    env = {**os.environ, "PATH": f"{leading}:{os.environ.get('PATH', '')}"}
    with suppress(OSError):
        printed = subprocess.run(command, capture_output=True, text=True, check=False, env=env, cwd="/").stdout
        return [(key, value) for key, _, value in (line.partition("=") for line in printed.splitlines())]
    return []
