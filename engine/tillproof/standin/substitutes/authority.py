"""A throwaway authority, by the openssl command. No key stays on the disk."""

import ssl
from collections.abc import Sequence
from pathlib import Path

from tillproof.standin.programs import CERTIFICATE, openssl
from tillproof.standin.substitutes.keys import SigningKey

_NEW_KEY = "genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256"


class Authority:
    def __init__(self) -> None:
        self._key = openssl(_NEW_KEY)
        uses = "-addext basicConstraints=critical,CA:true -addext keyUsage=keyCertSign"
        self.pem = openssl(f"{CERTIFICATE} -subj /CN=stand-in {uses}", key=self._key)

    def certify(self, key: SigningKey, name: str) -> bytes:
        return self._certify(key.private, [name])

    def server_context(self, names: Sequence[str], scratch: Path) -> ssl.SSLContext:
        key, file = openssl(_NEW_KEY), scratch / "server.pem"
        file.write_bytes(key + self._certify(key, names))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(file)
        file.unlink()
        return context

    def _certify(self, key: bytes, names: Sequence[str]) -> bytes:
        others = ",".join(f"{'IP' if name[0].isdigit() else 'DNS'}:{name}" for name in names)
        command = f"{CERTIFICATE} -subj /CN={names[0]} -CA ca -CAkey ca_key -addext subjectAltName={others}"
        return openssl(f"{command} -addext authorityKeyIdentifier=keyid", key=key, ca=self.pem, ca_key=self._key)
