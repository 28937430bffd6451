"""Webhook signatures: SHA256withRSA over the transmission id and time, the webhook id, and the body's CRC32."""

import base64
import zlib
from dataclasses import dataclass
from functools import cache

from tillproof.net.keys import SigningKey

CERTIFICATES = "/v1/notifications/certs/"
SIGNER_NAME = "messageverificationcerts.sandbox.paypal.com"


@cache
def key_of(owner: str) -> SigningKey:
    """One for each owner, for as long as the engine runs, since making one is slow."""
    return SigningKey()


@dataclass(frozen=True)
class Signer:
    key: SigningKey
    certificate: bytes = b""

    def sign(self, transmission: str, time: str, webhook: str, body: bytes) -> str:
        message = f"{transmission}|{time}|{webhook}|{zlib.crc32(body)}".encode()
        return base64.b64encode(self.key.sign(message)).decode()
