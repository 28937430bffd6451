"""PayPal's REST API. Each rule's evidence is in docs/paypal.md."""
