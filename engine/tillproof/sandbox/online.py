"""All that `install` is told of the user's machine: the package managers' index, proxy and CA settings."""

import os
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import proxy_bypass

from tillproof.machine import programs
from tillproof.sandbox.interface import Mount, Runtime

_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy")
_CA_FILES = (
    *("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "COMPOSER_CAFILE"),
    *("npm_config_cafile", "PIP_CERT"),
)
_NPM = ("registry", "proxy", "https-proxy", "noproxy", "cafile")
_PIP = ("index-url", "extra-index-url", "trusted-host", "proxy", "cert", "default-timeout")
_ALSO_FOR: dict[Runtime, dict[str, tuple[str, ...]]] = {
    Runtime.NODE: {
        **{f"pnpm_config_{key}": (f"npm_config_{key}",) for key in (name.replace("-", "_") for name in _NPM)},
        "YARN_NPM_REGISTRY_SERVER": ("npm_config_registry",),
        "YARN_HTTP_PROXY": ("npm_config_proxy", "http_proxy", "HTTP_PROXY"),
        "YARN_HTTPS_PROXY": ("npm_config_https_proxy", "https_proxy", "HTTPS_PROXY"),
        "NODE_EXTRA_CA_CERTS": ("npm_config_cafile",),
    },
    Runtime.PYTHON: {
        **dict.fromkeys(("UV_DEFAULT_INDEX", "POETRY_PYPI_MIRROR_URL"), ("PIP_INDEX_URL",)),
        **dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"), ("PIP_CERT",)),
        **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), ("PIP_PROXY",)),
        "UV_EXTRA_INDEX_URL": ("PIP_EXTRA_INDEX_URL",),
        "UV_INSECURE_HOST": ("PIP_TRUSTED_HOST",),
    },
}
"""What other package managers call npm's and pip's settings."""
NODE_HEADERS = (
    'home=$(dirname "$(dirname "$(readlink -f "$(command -v node)")")")\n'
    '[ ! -e "$home/include/node/node.h" ] || export npm_config_nodedir="$home"\n'
)
"""Shell lines. node-gyp would download Node's headers, from a host that a package cache may not serve."""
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
    return _for_others(runtime, env) | env | _QUIET, tuple(mounts)


def _for_others(runtime: Runtime, env: Mapping[str, str]) -> dict[str, str]:
    names = _ALSO_FOR.get(runtime, {})
    found = {name: next(filter(None, map(env.get, sources)), "") for name, sources in names.items()}
    with suppress(ValueError):
        if (registry := urlsplit(env.get("npm_config_registry", ""))).scheme == "http":
            found["YARN_UNSAFE_HTTP_WHITELIST"] = registry.hostname or ""
        if registry.hostname and proxy_bypass(registry.hostname):  # Yarn does not read NO_PROXY
            found["YARN_HTTP_PROXY"] = found["YARN_HTTPS_PROXY"] = ""
    if found.get("YARN_NPM_REGISTRY_SERVER"):
        found["YARN_NPM_REGISTRY_SERVER"] = found["YARN_NPM_REGISTRY_SERVER"].rstrip("/")
    return {name: value for name, value in found.items() if value}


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
