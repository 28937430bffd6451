"""A throwaway certificate authority, which only sandboxes trust."""

import ipaddress
import ssl
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from tillproof.net.keys import SigningKey

_PEM = serialization.Encoding.PEM
_NAME = "tillproof throwaway CA"
# A shop may check a certificate against its virtual clock, which runs far ahead.
_LIFETIME = timedelta(days=36500)

_PublicKey = ec.EllipticCurvePublicKey | rsa.RSAPublicKey


class Authority:
    def __init__(self) -> None:
        self._key = ec.generate_private_key(ec.SECP256R1())
        usage = x509.KeyUsage(True, False, False, False, False, True, True, False, False)
        self.pem = self._sign(_NAME, self._key.public_key(), x509.BasicConstraints(ca=True, path_length=0), usage)

    def certify(self, key: SigningKey, name: str) -> bytes:
        return self._certify(key.public, [name])

    def _certify(self, key: _PublicKey, names: Sequence[str]) -> bytes:
        alternatives = [
            x509.IPAddress(ipaddress.ip_address(name)) if name[0].isdigit() else x509.DNSName(name) for name in names
        ]
        return self._sign(names[0], key, x509.SubjectAlternativeName(alternatives))

    def server_context(self, names: Sequence[str], scratch: Path) -> ssl.SSLContext:
        key = ec.generate_private_key(ec.SECP256R1())
        private = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        file = scratch / "server.pem"  # ssl loads keys only from files
        file.write_bytes(private + self._certify(key.public_key(), names))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(file)
        file.unlink()
        return context

    def _sign(self, name: str, key: _PublicKey, *extensions: x509.ExtensionType) -> bytes:
        now = datetime.now(UTC)
        subject, issuer = (x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)]) for text in (name, _NAME))
        builder = x509.CertificateBuilder(
            issuer, subject, key, x509.random_serial_number(), now - timedelta(days=1), now + _LIFETIME
        )
        identifiers = (
            x509.SubjectKeyIdentifier.from_public_key(key),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        )
        for extension in (*extensions, *identifiers):
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        return builder.sign(self._key, hashes.SHA256()).public_bytes(_PEM)
