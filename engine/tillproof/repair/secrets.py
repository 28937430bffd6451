"""Finds the values that are known to be secret: in our environment, the target file, and the shop's own key files."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import JsonValue

from tillproof.providers.dialects import DIALECTS
from tillproof.repair.redaction import Redactor, is_secret, secrets_in
from tillproof.targets import source, templates
from tillproof.targets.load import Target

_KEY_FILE = re.compile(
    r"(?i)\.env(\..*|rc)?|.*\.(env|pem|key|p8|p12|pfx|jks|keystore|ppk|gpg|asc|tfvars|tfstate)|id_(rsa|dsa|ecdsa|ed25519).*"
    r"|\.(npmrc|pypirc|netrc|pgpass|htpasswd|git-credentials)|auth\.json|credentials"
    r"|.*(secrets?|credentials?|service[-_]?account)[^/]*\.(json|ya?ml|toml|ini|txt)"
)
_SETTING = re.compile(
    r"""(?m)^[ \t]*(?:export )?["']?([^\s=:"']+)["']?[ \t]*[=:][ \t]*(?:"([^"]*)"|'([^']*)'|([^\s#]+))"""
)
_SCANNED = (".js", ".mjs", ".cjs", ".ts", ".py", ".php", ".yml", ".yaml", ".toml", ".ini", ".sh")
_LARGEST = 1 << 20


def is_key_file(name: str) -> bool:
    return bool(_KEY_FILE.fullmatch(Path(name).name))


def redactor_for(target: Target, folder: Path) -> Redactor:
    spec = target.spec
    requests = [request for _, flow in spec.flow for request in flow]
    tables: list[JsonValue] = [dict(os.environ), dict(spec.shop.env)]
    tables += [part for r in requests for part in (dict(r.headers), dict(r.form or {}), r.json_body)]
    known = [value for value in _secret_values(tables) if not any(templates.names(value))]
    known += [value.partition(" ")[2] for value in known if value.startswith(("Bearer ", "Basic ", "Token "))]
    known += [found for value in (*os.environ.values(), *spec.shop.env.values()) for found in secrets_in(value)]
    known += DIALECTS[spec.provider].settings.values()
    for name in source.files_of(target, folder):
        path = folder / name
        if path.is_file() and not path.is_symlink() and path.stat().st_size < _LARGEST:
            text = path.read_text(errors="replace")
            known += secrets_in(text) if is_key_file(path.name) or path.suffix in _SCANNED else ()
            known += _in_key_file(path.name, text) if is_key_file(path.name) else ()
    return Redactor(known)


def _secret_values(tables: Iterable[JsonValue]) -> Iterator[str]:
    for table in tables:
        for name, value in table.items() if isinstance(table, dict) else ():
            if isinstance(value, str) and is_secret(name, value):
                yield value
            yield from _secret_values(value if isinstance(value, list) else [value])


def _in_key_file(name: str, text: str) -> Iterator[str]:
    settings = [(key, "".join(spellings)) for key, *spellings in _SETTING.findall(text)]
    # An env file also has plain settings, whose values code may well use. So has a sample, which holds no secret.
    if not name.endswith((".example", ".sample", ".template", ".dist")):
        yield from (value for key, value in settings if is_secret(key, value))
    # As in .netrc, in .pgpass, and in a file that is just one key.
    yield from map("".join, re.findall(r"(?m)\bpassword (\S+)|^(?:[^:\s]*:){4}(\S+)$|\A([^\s=]+=*)\s*\Z", text))
