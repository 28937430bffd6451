from decimal import Decimal

from iso4217 import Currency

from tillproof.core.money import PLACES, Money


def test_the_places_are_those_that_iso_4217_publishes():
    published = {currency.code: currency.exponent for currency in Currency if currency.exponent is not None}
    assert published == PLACES


def test_an_amount_keeps_all_of_its_currencys_places():
    assert Money.of(Decimal("1.2345"), "CLF") == Money(12345, "CLF")
    assert [Money(12345, code).decimal for code in ("UYI", "ALL", "KWD")] == ["12345", "123.45", "12.345"]
