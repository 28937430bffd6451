"""What a merchant would set on PayPal's own pages."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    unique_invoices: bool
    overcharge_percent: int
