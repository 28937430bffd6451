import os
from base64 import b64encode

DATABASE = os.environ["DATABASE_URL"]
EXPERIMENT = os.environ.get("EXPERIMENT", "none")
POOL = int(os.environ.get("POOL", 10))
SELF = f"http://localhost:{os.environ.get('PORT')}"
ORDERS = "https://api-m.paypal.com/v2/checkout/orders"
LOGIN = {"Authorization": "Basic " + b64encode(os.environ.get("PAYPAL_LOGIN", "").encode()).decode()}
ORDER = {"intent": "CAPTURE", "purchase_units": [{"amount": {"currency_code": "EUR", "value": "10.00"}}]}
GRANT = """WITH paid AS (UPDATE orders SET status = 'paid' WHERE payment = {} AND status = 'open' RETURNING id)
           INSERT INTO grants SELECT id FROM paid"""


def payment_of(event):
    resource = event["resource"]
    return resource.get("supplementary_data", {}).get("related_ids", {}).get("order_id", resource["id"])
