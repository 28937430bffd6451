"""Stripe's API v1. Each rule's evidence is in docs/stripe.md."""
