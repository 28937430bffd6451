"""The gate between psycopg and a real Postgres, with no shop."""

import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from psycopg import generators, pq

from support import SMALL
from tillproof.core.steps import Fault
from tillproof.execution import environment
from tillproof.net.loop import Loop
from tillproof.search.traces import NOTHING
from tillproof.services.postgres.server import SHOP
from tillproof.services.postgres.session import Session, Shared
from tillproof.steps.queue import StepQueue
from tillproof.targets import load


@pytest.fixture(scope="module")
def postgres():
    with environment.opened(load.load(str(SMALL / "outbox.toml"))) as shop:
        shop.database.server.empty()
        yield shop.database.server


def with_failing_commits(postgres, client):
    """Gives `client` the gate's port, and lets every statement through but a COMMIT."""
    queue, tls = StepQueue(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with ThreadPoolExecutor(1) as pool, closing(Loop()) as loop:
        shared = Shared(loop, queue, tls, postgres.socket, [].append, [].append, lambda: None, lambda _: NOTHING)
        loop.serve(listener := socket.socket(), 0, lambda connection: Session(shared, connection))
        running = pool.submit(client, listener.getsockname()[1])
        while not running.done():
            loop.turn(0.01)
            for held in list(queue.held):
                queue.release(held, Fault.FAILED_STATEMENT if held.step.label == "COMMIT" else None)
        return running.result()


@pytest.mark.parametrize("is_extended", [False, True])
def test_a_failed_commit_is_one_error_and_leaves_nothing(postgres, is_extended):
    def client(port):
        with psycopg.connect(host="127.0.0.1", port=port, user=SHOP, dbname=SHOP, sslmode="disable") as shop:
            shop.execute("create table lost (n int)")
            if is_extended:
                shop.pgconn.send_query_params(b"COMMIT", [])
            else:
                shop.pgconn.send_query(b"COMMIT")
            assert [result.status for result in shop.wait(generators.execute(shop.pgconn))] == [
                pq.ExecStatus.FATAL_ERROR
            ]
            assert shop.info.transaction_status == pq.TransactionStatus.IDLE

            shop.execute("create table lost (n int)")
            with pytest.raises(psycopg.OperationalError):
                shop.commit()
            shop.autocommit = True
            return shop.execute("select count(*) from pg_tables where tablename = 'lost'").fetchone()

    assert with_failing_commits(postgres, client) == (0,)
