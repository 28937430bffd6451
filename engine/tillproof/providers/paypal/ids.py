"""Ids and times in PayPal's shapes."""

from datetime import UTC, datetime
from random import Random

_ALPHABET = "23456789ABCDEFGHJKLMNPQRSTUVWXYZ"


def new_id(random: Random, length: int = 17) -> str:
    return random.choice(_ALPHABET[:8]) + "".join(random.choices(_ALPHABET, k=length - 1))


def new_hex(random: Random, length: int) -> str:
    return f"{random.getrandbits(4 * length):0{length}x}"


def timestamp(time: int) -> str:
    return datetime.fromtimestamp(time // 1000, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
