import base64
import os
import sys

import stripe

stripe.api_key = os.environ["KEY"]


def pay():
    customer = stripe.Customer.create(email="buyer@example.com")
    sale = {"amount": 2599, "currency": "usd", "customer": customer.id, "confirm": True}
    paid = stripe.PaymentIntent.create(**sale, payment_method="pm_card_visa")
    print("paid", paid.status, paid.last_response.headers["idempotent-replayed"])
    try:
        stripe.PaymentIntent.create(**sale, payment_method="pm_card_chargeDeclined")
    except stripe.CardError as declined:
        print("declined", declined.error.payment_intent["status"])
    print(
        "refunded", stripe.Refund.create(payment_intent=paid.id, amount=599, expand=["charge"]).charge.amount_refunded
    )


def verify(*deliveries):
    for signature, body in (delivery.split(":") for delivery in deliveries):
        try:
            print(stripe.Webhook.construct_event(base64.b64decode(body), signature, os.environ["SECRET"]).type)
        except stripe.SignatureVerificationError:
            print("refused")


globals()[sys.argv[1]](*sys.argv[2:])
