"""A correct shop on Flask, threads and psycopg. Each press of "pay" first runs the experiment that the test picks."""

import hashlib
import os
import queue
import secrets
import select
import smtplib
import subprocess
import sys
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import psycopg
import requests
from flask import Flask, request
from psycopg_pool import ConnectionPool

from settings import DATABASE, EXPERIMENT, GRANT, LOGIN, ORDER, ORDERS, POOL, SELF, payment_of

print("loading the shop")
NOTE = Path("note.txt")
REMEMBERED = NOTE.read_text() if EXPERIMENT == "note" and NOTE.exists() else "nothing"
BOOT = secrets.token_hex(4) if EXPERIMENT == "memory" else ""

app = Flask(__name__)
executor = ThreadPoolExecutor(2)
pool = cache(lambda: ConnectionPool(DATABASE, kwargs={"autocommit": True}, min_size=1, max_size=POOL, open=True))


def query(sql, *values, **options):
    with pool().connection() as db:
        cursor = db.execute(sql, values, **options)
        return cursor.fetchall() if cursor.description else None


def paypal(path, body, **headers):
    return requests.post(ORDERS + path, json=body, headers=LOGIN | headers).json()


def settle(payment):
    order = paypal(f"/{payment}/capture", {}, **{"PayPal-Request-Id": payment})
    if order.get("status") != "COMPLETED":
        return 402 if "details" in order else 503
    query(GRANT.format("%s"), payment)
    return 200


@app.post("/begin")
def begin():
    query("INSERT INTO orders (payment) VALUES (%s)", paypal("", ORDER)["id"])
    return "", 201


@app.post("/pay")
def pay():
    assert "x-tillproof-tag" not in request.headers
    globals()[EXPERIMENT](request.json["payment"])
    return "", settle(request.json["payment"])


@app.post("/hook")
def hook():
    return "", 503 if settle(payment_of(request.json)) == 503 else 200


@app.get("/inner")
def inner():
    query("SELECT 1 AS inner_call")
    return ""


def none(_):
    pass


def attribution(_):
    own = f"SELECT 1 AS press_{secrets.randbelow(10**9)}"
    query(own)
    list(executor.map(query, [own] * 2))
    thread = threading.Thread(target=query, args=[own])
    thread.start()
    thread.join(3600)
    query("SELECT %s::int AS prepared", 1, prepare=True)
    for _ in range(3):
        query(own, prepare=True)


def selfCalls(_):
    requests.get(f"{SELF}/inner")
    urllib.request.urlopen(f"{SELF}/inner").read()
    query("SELECT 1 AS afterwards")


def children(_):
    subprocess.run([sys.executable, "worker.py"], env={"DATABASE_URL": DATABASE}, check=True)


def poll():
    while not threading.Event().wait(7 * 60):
        query("SELECT 1 AS polled")


def background(_):
    threading.Timer(0.5, query, ["SELECT 1 AS after_the_answer"]).start()


def busy(_):
    query("SELECT 1 AS before_the_work")
    executor.submit(hashlib.pbkdf2_hmac, "sha256", b"a", b"b", 100_000).result()
    query("SELECT 1 AS after_the_work")


def timers(_):
    before = datetime.now(UTC), time.monotonic()
    time.sleep(5 * 60)
    try:
        queue.SimpleQueue().get(timeout=60)
    except queue.Empty:
        assert round((datetime.now(UTC) - before[0]).total_seconds()) == round(time.monotonic() - before[1]) == 360
        assert abs(query("SELECT now()")[0][0].timestamp() - time.time()) < 60
        query("SELECT 1 AS clocks_agree")


def impatient(payment):
    try:
        requests.post(f"{ORDERS}/{payment}/capture", headers=LOGIN | {"PayPal-Request-Id": payment}, timeout=30)
    except requests.Timeout:
        query("SELECT 1 AS timed_out")


def memory(_):
    query(f"SELECT 1 AS process_{BOOT}")


def note(_):
    query(f"SELECT 1 AS remembers_{REMEMBERED}")
    NOTE.write_text("something")


def mail(_):
    with smtplib.SMTP("localhost", int(os.environ["SMTP_PORT"])) as smtp:
        smtp.sendmail("shop@example.com", "buyer@example.com", "Subject: Hello\r\n\r\nHello")


@cache
def engine(driver):
    from sqlalchemy import create_engine

    url = DATABASE.replace("postgresql", f"postgresql+{driver}") + "?sslmode=require"
    return create_engine(url, pool_size=1, max_overflow=0, pool_pre_ping=True)


def drivers(_):
    own = f"SELECT 1 AS press_{secrets.randbelow(10**9)}"
    for driver in ("psycopg2", "psycopg"):
        with engine(driver).begin() as db:
            db.exec_driver_sql(own)


def patient(_):
    held, freed = threading.Lock(), threading.Lock()
    assert held.acquire() and freed.acquire()
    threading.Timer(100, freed.release).start()
    began = time.time()
    assert (freed.acquire(timeout=200), held.acquire(timeout=200), select.poll().poll(200_000)) == (True, False, [])
    with psycopg.connect(DATABASE, autocommit=True) as db:
        db.execute(f"SELECT 1 AS waited_{round(time.time() - began)}".encode())


def listening(_):
    with psycopg.connect(DATABASE, autocommit=True) as db:
        db.execute("LISTEN news")
        assert list(db.notifies(timeout=5)) == []
        db.execute("SELECT 1 AS heard_nothing")


if EXPERIMENT == "background":
    threading.Thread(target=poll, daemon=True).start()
