"""`conform`, by itself and with --live. No provider is reachable, so its sandbox is a simulator on loopback."""

import json
import os
import re
import socket
import subprocess
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest

from support import COMMAND, tillproof
from tillproof.net.messages import Request
from tillproof.providers.conformance.simulated import Simulated, default_simulator, now
from tillproof.providers.registry import PROVIDERS


class StandIn:
    """The provider's sandbox, and the user who follows conform's instructions."""

    def __init__(self, name, tamper=lambda request: request):
        self.name, self.provider, self.lock = name, default_simulator(PROVIDERS[name]), threading.Lock()
        self.requests, self.pushed, self.hook = [], 0, None
        stand_in = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                with stand_in.lock:
                    stand_in.requests.append(self.path)
                    request = tamper(Request(self.command, self.path, tuple(self.headers.items()), body))
                    response = Simulated(stand_in.provider).call(request)
                    stand_in.push(stand_in.provider.notices()[stand_in.pushed :])
                    stand_in.pushed = len(stand_in.provider.notices())
                self.send_response(response.status)
                for header in response.headers:
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(response.body)

            do_GET = do_POST = do_PATCH = do_DELETE = answer

            def log_message(self, *_):
                pass

        self.server = HTTPServer(("127.0.0.1", 0), Handler)
        self.client = httpx.Client(trust_env=False)

    def push(self, notices):
        for notice in notices if self.hook else ():
            request = self.provider.delivery(notice, "/", now().time)
            self.client.post(f"http://127.0.0.1:{self.hook}/", headers=request.headers, content=request.body)

    def conform(self, *, listens=True, **keys):
        flags = ["--live", "--json", "--api-url", f"http://127.0.0.1:{self.server.server_port}"]
        if listens:
            with socket.create_server(("127.0.0.1", 0)) as free:
                self.hook = free.getsockname()[1]
            flags += ["--listen", str(self.hook)]
        env = {name.replace(".", "_").upper(): value for name, value in self.provider.dialect.settings.items()}
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with (
            self.server,
            self.client,
            subprocess.Popen([*COMMAND, "conform", self.name, *flags], env=os.environ | env | keys, **pipes) as ran,
        ):
            for line in ran.stderr:
                with self.lock:
                    if found := re.search(r"in a browser.*[=/](\w+)$", line):
                        self.provider.approve(found[1], "buyer@example.com", now())
                    elif found := re.search(r"events resend (\w+)", line):
                        self.push([notice for notice in self.provider.notices() if notice.id == found[1]])
            document = json.load(ran.stdout)
            self.server.shutdown()
        return ran.returncode, document


@pytest.mark.parametrize("name", PROVIDERS)
def test_each_simulator_keeps_its_rules(name):
    ran = tillproof("conform", name)
    assert (ran.code, "hold in the simulator alone" in ran.stdout) == (0, True)


@pytest.mark.parametrize("name", PROVIDERS)
def test_live_agrees_with_a_sandbox_that_behaves_alike(name):
    code, document = StandIn(name).conform()
    assert (code, [check for check in document["checks"] if check["provider"] != check["simulator"]]) == (0, [])


@pytest.mark.parametrize("name", PROVIDERS)
def test_live_prints_where_a_sandbox_differs(name):
    def keyless(request):
        kept = (pair for pair in request.headers if pair[0].lower() not in ("idempotency-key", "paypal-request-id"))
        return replace(request, headers=tuple(kept))

    code, document = StandIn(name, keyless).conform()
    first, second = document["checks"][:2]
    assert (code, first["outcome"], "another" in first["provider"], second["outcome"]) == (1, "FAIL", True, "PASS")


def test_with_nowhere_to_take_webhooks_their_checks_are_unknown():
    code, document = StandIn("stripe").conform(listens=False)
    unknown = [check["provider"] for check in document["checks"] if check["outcome"] != "PASS"]
    assert (code, ["--listen" in seen for seen in unknown]) == (3, [True] * 7)


def test_a_live_key_is_never_sent():
    stand_in = StandIn("stripe")
    code, document = stand_in.conform(STRIPE_SECRET_KEY="sk_live_123")
    assert (code, stand_in.requests, "sk_live_123" in str(document)) == (2, [], False)


@pytest.mark.parametrize(
    "url", ["https://api-m.paypal.com", "http://127.0.0.1:1@api.paypal.com", "http://api-m.sandbox.paypal.com"]
)
def test_any_other_host_is_refused(url, monkeypatch):
    # With no keys, nothing could be sent even if this guard failed.
    monkeypatch.delenv("PAYPAL_CLIENT_ID", raising=False)
    ran = tillproof("conform", "paypal", "--live", "--api-url", url)
    assert (ran.code, "is no sandbox" in ran.stderr) == (2, True)
