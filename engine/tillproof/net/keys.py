"""A key with which a simulated provider signs."""

from datetime import UTC, datetime

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa


class SigningKey:
    def __init__(self) -> None:
        self._key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
        self.public = self._key.public_key()

    def sign(self, message: bytes) -> bytes:
        """By SHA256withRSA."""
        return self._key.sign(message, padding.PKCS1v15(), hashes.SHA256())

    def self_signed(self, host: str) -> bytes:
        name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, host)])
        start, end = (datetime(year, 1, 1, tzinfo=UTC) for year in (2020, 2200))
        builder = x509.CertificateBuilder(name, name, self.public, x509.random_serial_number(), start, end)
        builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False)
        return builder.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
