"""Files that are there to hold secrets."""

import io
import re
from collections.abc import Iterator
from pathlib import Path, PurePath

from dotenv.parser import parse_stream

from tillproof.redaction import settings

CODE = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".tsx", ".py", ".php")

_ENV_FILE = re.compile(
    r"(?i)\.env(rc)?([.~_-].*)?|.*\.env(rc)?([.~].*)?|env([._-](local|dev|prod|stag|live|test)\w*)?"
    r"|\.flaskenv|\.dev\.vars.*|\.secrets?(\..*)?"
)
_KEY_FILE = re.compile(
    r"(?i).*\.(pem|key|p8|p12|pfx|jks|keystore|keytab|kdbx|ppk|gpg|asc|secrets?|token|tfvars(\.json)?|tfstate(\.backup)?)"
    r"|id_(rsa|dsa|ecdsa|ed25519).*|auth\.json|credentials|secrets?|kubeconfig|pip\.conf"
    r"|[._](npmrc|yarnrc(\.yml)?|pypirc|netrc|pgpass|pg_service\.conf|my\.cnf|htpasswd|git-credentials|dockercfg|s3cfg)"
    r"|\.(boto|vault-token|terraformrc|sentryclirc)"
    r"|.*(secrets?|credentials?|passwords|service[-_]?account|adminsdk).*\.(json|ya?ml|toml|ini|txt|cfg|conf|properties)"
    r"|.*password\.txt|(\.?env|api[-_]?keys?|keys)(\.\w+)?\.(json|ya?ml|toml|ini|txt|sh)"
)
_KEY_FOLDERS = {".ssh", ".aws", ".azure", ".gcloud", ".gnupg", ".kube", ".secrets", "secrets"}
_SAMPLE = re.compile(r"(?i)(^|[._-])(example|sample|template|dist)($|\.)")
# `install` may need these, and they often hold no secret.
_ONLY_WITH = (
    (re.compile(r"(?i).*\.(pem|asc)"), re.compile(rb"PRIVATE KEY")),
    (re.compile(r"\.npmrc|\.yarnrc(\.yml)?|pip\.conf"), re.compile(rb"(?i)_auth|password|npmAuth|://[^/\s]+@")),
)
_PAIR = re.compile(
    r"""(?m)(?:^|[{,])[ \t-]*(?:export )?["']?([\w.-]+)["']?[ \t]*[=:][ \t]*(?:"([^"]*)"|'([^']*)'|([^\s#]+))"""
)
# As in .netrc, in .pgpass, and in a file that is just one key.
_BARE = re.compile(r"(?m)\bpassword (\S+)|^(?:[^:\s]*:){4}(\S+)$|\A([^\s=]+=*)\s*\Z")


def is_env_file(name: str | PurePath) -> bool:
    path = PurePath(name)
    is_other = path.suffix in (*CODE, ".json", ".yml", ".yaml", ".toml")
    return _ENV_FILE.fullmatch(path.name) is not None and not is_other


def is_key_file(name: str | PurePath) -> bool:
    """By its name, which is relative to the source. A sample of one counts."""
    path = PurePath(name)
    if path.suffix in CODE:
        return path.name.startswith(".env")
    is_named = _ENV_FILE.fullmatch(path.name) or _KEY_FILE.fullmatch(path.name)
    return bool(is_named) or not _KEY_FOLDERS.isdisjoint(path.parts[:-1])


def is_sample(name: str | PurePath) -> bool:
    return _SAMPLE.search(PurePath(name).name) is not None


def holds_secrets(folder: Path, name: Path) -> bool:
    path = folder / name
    if not is_key_file(name) or is_sample(name) or path.is_dir():
        return False
    for pattern, sign in _ONLY_WITH:
        if pattern.fullmatch(name.name) and path.is_file():
            return sign.search(path.read_bytes()) is not None
    return True


def env_settings(text: str) -> Iterator[tuple[str, str]]:
    for binding in parse_stream(io.StringIO(text)):
        if binding.key and binding.value is not None:
            yield binding.key, binding.value


def secrets_in(name: str | PurePath, text: str) -> Iterator[str]:
    # Readers of env files differ over quotes, spaces and `#`, so both readings are taken.
    pairs = [(key, "".join(spellings)) for key, *spellings in _PAIR.findall(text)]
    if is_env_file(name):
        pairs += env_settings(text)
    # A sample's values are hints, which code may well use.
    if not is_sample(name):
        yield from (value for key, value in pairs if settings.is_private(key, value))
    yield from map("".join, _BARE.findall(text))
