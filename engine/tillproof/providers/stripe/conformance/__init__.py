"""Stripe's rules, as `conform` probes them. Test cards pay for all but two Checkout Sessions."""
