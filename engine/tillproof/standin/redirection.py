"""The environment that sends a shop's HTTPS calls to the stand-in, with no change to its code."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from tillproof.standin import programs

AUTHORITY = "authority.pem"
"""In the scratch folder."""
_SENDMAIL = """import email, email.utils, os, smtplib, sys
text = sys.stdin.buffer.read()
to = [address for _, address in email.utils.getaddresses(email.message_from_bytes(text).get_all("to", []))]
smtplib.SMTP("127.0.0.1", int(os.environ["STAND_IN_SMTP_PORT"]), "shop").sendmail("shop@localhost", to, text)"""


def prepare(language: str, beside: Path, scratch: Path) -> None:
    """`beside` is the test's own folder."""
    if language == "python":
        shutil.copy(beside / "preload.py", scratch / "sitecustomize.py")
    elif language == "php":
        (scratch / "sendmail").write_text(f"exec {programs.python(_SENDMAIL)}\n")
        settings = {
            "openssl.cafile": scratch / AUTHORITY,
            "auto_prepend_file": beside / "preload.php",
            "session.save_path": scratch,
            "sendmail_path": f"sh {scratch / 'sendmail'}",
        }
        (scratch / "stand-in.ini").write_text("".join(f'{key}="{value}"\n' for key, value in settings.items()))


def added_to(env: Mapping[str, str], ports: Mapping[str, str], beside: Path, scratch: Path) -> dict[str, str]:
    authority, preload = str(scratch / AUTHORITY), beside / "preload.cjs"
    if preload.exists():
        options = f"{env.get('NODE_OPTIONS', '')} --require {json.dumps(str(preload), ensure_ascii=False)}"
        return {**env, "NODE_OPTIONS": options, "NODE_EXTRA_CA_CERTS": authority, "STAND_IN_PORT": ports["https.port"]}
    return {
        **env,
        "https_proxy": f"http://127.0.0.1:{ports['proxy.port']}",
        "SSL_CERT_FILE": authority,
        "REQUESTS_CA_BUNDLE": authority,
        "PYTHONPATH": os.pathsep.join(filter(None, [str(scratch), env.get("PYTHONPATH")])),
        "PHP_INI_SCAN_DIR": f"{env.get('PHP_INI_SCAN_DIR', '')}:{scratch}",
        "PHP_CLI_SERVER_WORKERS": "4",
        "STAND_IN_SMTP_PORT": ports["smtp.port"],
    }


@contextmanager
def trusted_by_bundles(root: Path, patterns: Sequence[str], certificate: bytes) -> Iterator[None]:
    """PHP's SDKs hand curl a list of authorities of their own, so ours is added to it for as long as the test runs."""
    # A link may lead to the system's own list.
    files = {file for pattern in patterns for file in root.glob(pattern) if file.is_file() and file.resolve() == file}
    added = b"\n" + certificate
    for file in files:
        with file.open("ab") as opened:
            opened.write(added)
    try:
        yield
    finally:
        for file in files:
            file.write_bytes(file.read_bytes().replace(added, b""))
