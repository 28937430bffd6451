"""Subscriptions, their invoices, and what leads to them."""
