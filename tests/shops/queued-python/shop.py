"""Correct with Celery. A task is queued after the commit, is acknowledged late, and may run any number of times."""

import os

import psycopg
import requests
from celery import Celery
from flask import Flask, request

ORDERS = "https://api-m.paypal.com/v2/checkout/orders"
ORDER = {"intent": "CAPTURE", "purchase_units": [{"amount": {"currency_code": "EUR", "value": "10.00"}}]}
PAY = "UPDATE orders SET status = 'paid' WHERE payment = %s AND status = 'open'"
SERVE = """WITH served AS (UPDATE orders SET status = 'served' WHERE payment = %s AND status = 'paid' RETURNING id)
           INSERT INTO grants SELECT id FROM served"""

app = Flask(__name__)
queue = Celery(broker=os.environ["REDIS_URL"])


def database():
    return psycopg.connect(os.environ["DATABASE_URL"])


def paypal(method, path, body=None):
    login = tuple(os.environ["PAYPAL_LOGIN"].split(":"))
    response = requests.request(method, ORDERS + path, json=body, auth=login, timeout=30)
    if response.status_code != 422:
        response.raise_for_status()
    return response.json()


@queue.task(acks_late=True, autoretry_for=[psycopg.Error], default_retry_delay=20)
def fulfil(payment):
    with database() as connection:
        connection.execute(SERVE, [payment])


def book(payment):
    with database() as connection:
        connection.execute(PAY, [payment])
    fulfil.delay(payment)


def check(payment):
    captures = paypal("GET", f"/{payment}")["purchase_units"][0].get("payments", {}).get("captures", [{}])
    if captures[0].get("status") == "COMPLETED":
        book(payment)
    return captures[0].get("status")


@app.post("/begin")
def begin():
    payment = paypal("POST", "", ORDER)["id"]
    with database() as connection:
        connection.execute("INSERT INTO orders (payment) VALUES (%s)", [payment])
    return "", 201


@app.post("/pay")
def pay():
    paypal("POST", f"/{request.json['payment']}/capture")
    return "", {"COMPLETED": 200, "PENDING": 202}.get(check(request.json["payment"]), 402)


@app.post("/hook")
def hook():
    check(request.json["resource"]["supplementary_data"]["related_ids"]["order_id"])
    return ""
