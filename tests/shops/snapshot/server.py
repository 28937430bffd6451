"""It looks for a grant while it holds the order's lock. Under REPEATABLE READ, it sees what was there before that."""

import base64
import importlib
import json
import os
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import Request, urlopen

PURCHASE = {
    "intent": "CAPTURE",
    "purchase_units": [{"amount": {"currency_code": "EUR", "value": "10.00"}}],
    "application_context": {"return_url": "https://shop.example/return"},
}
driver = importlib.import_module(os.environ["CLIENT"])


def connect():
    if driver.__name__ == "psycopg":
        return driver.connect(os.environ["DATABASE_URL"])
    return driver.connect(host="127.0.0.1", user="root", password="", database="my_shop")


def paypal(path, body, key=None):
    login = base64.b64encode(os.environ["PAYPAL_LOGIN"].encode()).decode()
    headers = {"Authorization": f"Basic {login}", "Content-Type": "application/json"}
    headers |= {"PayPal-Request-Id": key} if key else {}
    with urlopen(Request(f"https://api-m.paypal.com{path}", json.dumps(body).encode(), headers)) as reply:
        return json.load(reply)


def begin(cursor):
    cursor.execute("INSERT INTO orders (payment) VALUES (%s)", [paypal("/v2/checkout/orders", PURCHASE)["id"]])


def pay(cursor, payment):
    paypal(f"/v2/checkout/orders/{payment}/capture", {}, payment)
    if not os.environ.get("LOCKS_FIRST"):
        cursor.execute("SELECT status FROM orders WHERE payment = %s", [payment])
    cursor.execute("SELECT status FROM orders WHERE payment = %s FOR UPDATE", [payment])
    cursor.execute("SELECT 1 FROM grants WHERE payment = %s", [payment])
    if not cursor.fetchall():
        cursor.execute("INSERT INTO grants VALUES (%s)", [payment])
    cursor.execute("UPDATE orders SET status = 'paid' WHERE payment = %s", [payment])


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        with closing(connect()) as connection:
            if self.path == "/begin":
                begin(connection.cursor())
            else:
                pay(connection.cursor(), self.path.rpartition("/")[2])
            connection.commit()
        self.send_response(200)
        self.end_headers()


ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
