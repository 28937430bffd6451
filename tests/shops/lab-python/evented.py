"""The same shop on FastAPI, asyncio, asyncpg and httpx."""

import asyncio
import hashlib
import secrets
import sys
import time
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from functools import cache

import asyncpg
import httpx
from fastapi import FastAPI, Request, Response

from settings import DATABASE, EXPERIMENT, GRANT, LOGIN, ORDER, ORDERS, POOL, SELF, payment_of

BOOT = secrets.token_hex(4)
tasks = []


@asynccontextmanager
async def lifespan(app):
    app.state.pool = await asyncpg.create_pool(DATABASE, min_size=1, max_size=POOL)
    app.state.http = httpx.AsyncClient(headers=LOGIN, timeout=None)
    tasks.append(EXPERIMENT == "background" and asyncio.create_task(poll()))
    yield


app = FastAPI(lifespan=lifespan)


async def query(sql, *values):
    return await app.state.pool.fetchval(sql, *values)


async def paypal(path, body, **headers):
    return (await app.state.http.post(ORDERS + path, json=body, headers=headers)).json()


async def settle(payment):
    order = await paypal(f"/{payment}/capture", {}, **{"PayPal-Request-Id": payment})
    if order.get("status") != "COMPLETED":
        return 402 if "details" in order else 503
    await query(GRANT.format("$1"), payment)
    return 200


@app.post("/begin", status_code=201)
async def begin():
    await query("INSERT INTO orders (payment) VALUES ($1)", (await paypal("", ORDER))["id"])


@app.post("/pay")
async def pay(request: Request):
    assert "x-tillproof-tag" not in request.headers
    payment = (await request.json())["payment"]
    await globals()[EXPERIMENT](payment)
    return Response(status_code=await settle(payment))


@app.post("/hook")
async def hook(request: Request):
    return Response(status_code=503 if await settle(payment_of(await request.json())) == 503 else 200)


@app.get("/inner")
async def inner():
    await query("SELECT 1 AS inner_call")


async def none(_):
    pass


async def attribution(_):
    own = f"SELECT 1 AS press_{secrets.randbelow(10**9)}"
    await query(own)
    await asyncio.gather(query(own), query(own))
    await asyncio.wait_for(query(own), 3600)
    await query("SELECT $1::int AS prepared", 1)
    async with app.state.pool.acquire() as db:
        statement = await db.prepare(own)
        for _ in range(3):
            await statement.fetchval()


async def selfCalls(_):
    await app.state.http.get(f"{SELF}/inner")
    await asyncio.to_thread(httpx.get, f"{SELF}/inner")
    await query("SELECT 1 AS afterwards")


async def children(_):
    await (await asyncio.create_subprocess_exec(sys.executable, "worker.py")).wait()


async def poll():
    while True:
        await asyncio.sleep(7 * 60)
        await query("SELECT 1 AS polled")


async def background(_):
    async def later():
        await asyncio.sleep(0.5)
        await query("SELECT 1 AS after_the_answer")

    tasks.append(asyncio.create_task(later()))


async def busy(_):
    await query("SELECT 1 AS before_the_work")
    await asyncio.to_thread(hashlib.pbkdf2_hmac, "sha256", b"a", b"b", 100_000)
    await query("SELECT 1 AS after_the_work")


async def timers(_):
    before = datetime.now(UTC)
    await asyncio.sleep(5 * 60)
    await asyncio.sleep(60)
    assert round((datetime.now(UTC) - before).total_seconds()) == 360
    assert abs((await query("SELECT now()")).timestamp() - time.time()) < 60
    await query("SELECT 1 AS clocks_agree")


async def impatient(payment):
    try:
        await app.state.http.post(f"{ORDERS}/{payment}/capture", headers={"PayPal-Request-Id": payment}, timeout=30)
    except httpx.ReadTimeout:
        await query("SELECT 1 AS timed_out")


async def memory(_):
    await query(f"SELECT 1 AS process_{BOOT}")


@cache
def engine(driver):
    from sqlalchemy.ext.asyncio import create_async_engine

    return create_async_engine(DATABASE.replace("postgresql", f"postgresql+{driver}"), pool_size=1, max_overflow=0)


async def drivers(_):
    own = f"SELECT 1 AS press_{secrets.randbelow(10**9)}"
    for driver in ("asyncpg", "psycopg"):
        async with engine(driver).begin() as db:
            await db.exec_driver_sql(own)
