"""Encrypts files for the cache, since a shop may copy its secrets into whatever it builds or stores."""

import os
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

_NONCE_BYTES, _TAG_BYTES, _PIECE_BYTES = 12, 16, 1 << 20


def seal(file: Path, key: bytes, into: Path) -> None:
    nonce = os.urandom(_NONCE_BYTES)
    cipher = Cipher(algorithms.AES(key), modes.GCM(nonce)).encryptor()
    with file.open("rb") as plain, into.open("wb") as sealed:
        sealed.seek(_NONCE_BYTES + _TAG_BYTES)
        while piece := plain.read(_PIECE_BYTES):
            sealed.write(cipher.update(piece))
        sealed.write(cipher.finalize())
        sealed.seek(0)
        sealed.write(nonce + cipher.tag)


def unseal(file: Path, key: bytes, into: Path) -> bool:
    """False if it is not as it was sealed."""
    with file.open("rb") as sealed, into.open("wb") as plain:
        try:
            mode = modes.GCM(sealed.read(_NONCE_BYTES), sealed.read(_TAG_BYTES))
            cipher = Cipher(algorithms.AES(key), mode).decryptor()
            while piece := sealed.read(_PIECE_BYTES):
                plain.write(cipher.update(piece))
            plain.write(cipher.finalize())
        except (InvalidTag, ValueError):
            return False
    return True
