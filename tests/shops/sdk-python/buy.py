"""`create` makes an order with PayPal's own Python SDK; `capture ID` finishes it."""

import os
import sys

from paypalserversdk.exceptions.error_exception import ErrorException
from paypalserversdk.http.auth.o_auth_2 import ClientCredentialsAuthCredentials
from paypalserversdk.models.amount_with_breakdown import AmountWithBreakdown
from paypalserversdk.models.order_request import OrderRequest
from paypalserversdk.models.purchase_unit_request import PurchaseUnitRequest
from paypalserversdk.paypal_serversdk_client import PaypalServersdkClient

login = ClientCredentialsAuthCredentials(o_auth_client_id=os.environ["ID"], o_auth_client_secret=os.environ["SECRET"])
client = PaypalServersdkClient(client_credentials_auth_credentials=login)

if sys.argv[1] == "create":
    unit = PurchaseUnitRequest(amount=AmountWithBreakdown(currency_code="USD", value="25.99"))
    print("created", client.orders.create_order({"body": OrderRequest("CAPTURE", [unit])}).body.status)
    sys.exit()

order = {"id": sys.argv[2]}
print("fetched", client.orders.get_order(order).body.status)
captured = client.orders.capture_order({**order, "paypal_request_id": "first"}).body
capture = client.payments.get_captured_payment({"capture_id": captured.purchase_units[0].payments.captures[0].id}).body
print("captured", capture.status, capture.amount.value)
print("replayed", client.orders.capture_order({**order, "paypal_request_id": "first"}).status_code)
try:
    print("refused", client.orders.capture_order(order).body["details"][0]["issue"])
except ErrorException as error:
    print("refused", error.details[0].issue)
