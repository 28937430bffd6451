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


def subscribe():
    customer = stripe.Customer.create(email="buyer@example.com").id
    card = stripe.SetupIntent.create(customer=customer, confirm=True, payment_method="pm_card_visa").payment_method
    terms = {"items": [{"price": monthly(900)}], "default_payment_method": card, "trial_period_days": 7}
    print(stripe.Subscription.create(customer=customer, **terms).status)


def monthly(cents):
    product, recurring = {"name": "Plan"}, {"interval": "month"}
    return stripe.Price.create(currency="usd", unit_amount=cents, recurring=recurring, product_data=product).id


def manage(deed):
    (subscription,) = stripe.Subscription.list(status="all").data
    if deed == "pay":
        stripe.Invoice.pay(subscription.latest_invoice)
    if deed == "upgrade":
        items = [{"id": subscription["items"].data[0].id, "price": monthly(2900)}]
        stripe.Subscription.modify(subscription.id, items=items, proration_behavior="none")
    if deed == "cancel":
        stripe.Subscription.modify(subscription.id, cancel_at_period_end=True)
    invoices = stripe.Invoice.list(subscription=subscription.id, limit=1).auto_paging_iter()
    print(stripe.Subscription.retrieve(subscription.id).status, *(invoice.amount_paid for invoice in invoices))


def verify(*deliveries):
    for signature, body in (delivery.split(":") for delivery in deliveries):
        try:
            print(stripe.Webhook.construct_event(base64.b64decode(body), signature, os.environ["SECRET"]).type)
        except stripe.SignatureVerificationError:
            print("refused")


globals()[sys.argv[1]](*sys.argv[2:])
