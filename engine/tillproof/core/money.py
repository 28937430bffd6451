"""Money is a whole number of minor units, and a currency."""

from dataclasses import dataclass
from decimal import Decimal

# Written out because the core reads no files. A test compares it with the published list.
_CODES = {
    0: "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF",
    2: """
        AED AFN ALL AMD AOA ARS AUD AWG AZN BAM BBD BDT BMD BND BOB BOV BRL BSD BTN BWP BYN BZD CAD CDF CHE CHF CHW
        CNY COP COU CRC CUP CVE CZK DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS GIP GMD GTQ GYD HKD HNL HTG HUF
        IDR ILS INR IRR JMD KES KGS KHR KPW KYD KZT LAK LBP LKR LRD LSL MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK
        MXN MXV MYR MZN NAD NGN NIO NOK NPR NZD PAB PEN PGK PHP PKR PLN QAR RON RSD RUB SAR SBD SCR SDG SEK SGD SHP
        SLE SOS SRD SSP STN SVC SYP SZL THB TJS TMT TOP TRY TTD TWD TZS UAH USD USN UYU UZS VED VES WST XAD XCD XCG
        YER ZAR ZMW ZWG
    """,
    3: "BHD IQD JOD KWD LYD OMR TND",
    4: "CLF UYW",
}
PLACES = {code: places for places, codes in _CODES.items() for code in codes.split()}
"""Every ISO 4217 currency that has a minor unit, with its decimal places. A provider may allow fewer."""


@dataclass(frozen=True, order=True)
class Money:
    minor: int
    currency: str

    @classmethod
    def of(cls, major: Decimal, currency: str) -> "Money":
        return cls(int(major.scaleb(PLACES.get(currency, 2))), currency)

    @property
    def decimal(self) -> str:
        return f"{Decimal(self.minor).scaleb(-PLACES.get(self.currency, 2)):f}"

    def __str__(self) -> str:
        return f"{self.decimal} {self.currency}"
