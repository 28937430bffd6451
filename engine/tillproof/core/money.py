"""Money is a whole number of minor units, and a currency."""

from dataclasses import dataclass
from decimal import Decimal

# ISO 4217. A provider may allow fewer places than these.
_PLACES = {
    **dict.fromkeys(["BIF", "CLP", "DJF", "GNF", "ISK", "JPY", "KMF", "KRW", "PYG", "RWF", "UGX", "VND", "VUV"], 0),
    **dict.fromkeys(["XAF", "XOF", "XPF"], 0),
    **dict.fromkeys(["BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND"], 3),
}


@dataclass(frozen=True, order=True)
class Money:
    minor: int
    currency: str

    @classmethod
    def of(cls, major: Decimal, currency: str) -> "Money":
        return cls(int(major.scaleb(_PLACES.get(currency, 2))), currency)

    @property
    def decimal(self) -> str:
        return f"{Decimal(self.minor).scaleb(-_PLACES.get(self.currency, 2)):f}"

    def __str__(self) -> str:
        return f"{self.decimal} {self.currency}"
