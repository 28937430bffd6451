"""Which parameters Stripe has for each operation, and which of them are simulated."""
