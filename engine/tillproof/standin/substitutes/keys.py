"""A key that signs by the openssl command."""

from tillproof.standin.programs import CERTIFICATE, openssl


class SigningKey:
    def __init__(self) -> None:
        self.private = openssl("genpkey -algorithm RSA -pkeyopt rsa_keygen_bits:2048")

    def sign(self, message: bytes) -> bytes:
        return openssl("dgst -sha256 -sign key", message, key=self.private)

    def self_signed(self, host: str) -> bytes:
        return openssl(f"{CERTIFICATE} -subj /CN={host} -addext subjectAltName=DNS:{host}", key=self.private)
