"""Runs the shop on a throwaway database, with a stub for its provider, and can hold it at one step.

It needs the openssl command.
"""

import json
import os
import re
import signal
import socket
import ssl
import subprocess
import tempfile
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import reduce
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlencode

Json = dict[str, Any]

# Some SDKs trust only a list of authorities that they bring with them.
TRUST = """import os, ssl
load = ssl.SSLContext.load_verify_locations
ssl.SSLContext.load_verify_locations = lambda self, *_, **__: load(self, os.environ["SSL_CERT_FILE"])
"""


def until(is_so: Callable[[], object], seconds: float = 60) -> bool:
    end = time.monotonic() + seconds
    while not is_so():
        if time.monotonic() > end:
            return False
        time.sleep(0.01)
    return True


def in_background(work: Callable[..., object], *arguments: object) -> threading.Thread:
    def quietly() -> None:
        with suppress(OSError):  # the shop was killed
            work(*arguments)

    thread = threading.Thread(target=quietly, daemon=True)
    thread.start()
    return thread


def copy(source: socket.socket, sink: socket.socket) -> None:
    while chunk := source.recv(65536):
        sink.sendall(chunk)


def with_secrets(config: Json) -> Json:
    """The settings hold no secret, only `{env.NAME}`. Most shops are content with any value."""
    text = json.dumps(config)
    for name in config["secrets"]:
        if name not in os.environ:
            print(f"{name} is not set, so a value is made up.")
        value = os.environ.get(name, f"made-up-for-this-test-{name}".ljust(40, "0"))
        text = text.replace(f"{{env.{name}}}", json.dumps(value)[1:-1])
    return dict(json.loads(text))


class Shop:
    def __init__(self, config: Json, provider: Any, database: Callable[[str], Any]) -> None:
        self.config, self.provider, self.database = with_secrets(config), provider, database
        self.values = {
            **provider.settings,
            "buyer.email": "buyer@example.com",
            "buyer.name": "Test Buyer",
            "buyer.id": "b1",
        }
        self.answers: list[Json] = []
        """What the buyer was told."""
        self.sent: dict[str, str] = {}
        """Mails and calls to other hosts, by their idempotency key."""
        self.replicas: list[tuple[int, subprocess.Popen[bytes]]] = []
        self.cookies: dict[str, str] = {}
        self.traps: list[Json] = []
        self.last: Json | None = None
        self.serving, self.kills, self.is_deaf = 0, 0, False
        self.stack = ExitStack()

    def __enter__(self) -> "Shop":
        with ExitStack() as self.stack:
            db = self.db = self.database(f"payment_test_{uuid.uuid4().hex[:8]}")
            self.stack.callback(db.drop)
            self.stack.callback(self.kill)
            self.env = self.redirection()
            port = self.listen(self.relay)
            self.values |= {
                "db.url": f"{db.scheme}://{db.user}:{quote(db.password)}@127.0.0.1:{port}/{db.name}",
                "db.host": "127.0.0.1", "db.port": port, "db.name": db.name, "db.user": db.user,
                "db.password": db.password, "smtp.host": "127.0.0.1", "smtp.port": self.listen(self.take_mail),
            }  # fmt: skip
            for command in self.config["setup"]:
                assert self.spawn(command).wait() == 0, f"{command} failed"
            self.boot()
            for sql in self.config["watch"]:
                self.db.rows(sql)
            self.stack = self.stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.stack.close()

    # What a test does

    def run(self, flow: str) -> bool:
        """Runs one of the buyer's flows, and says whether it went through."""
        port, back = self.port, flow == "pay" and self.provider.return_url()
        for request in self.config["flows"].get(flow, [{"method": "GET", "path": back}] if back else []):
            reply = self.visit(port, self.fill(request), flow == "pay")
            if not 0 < reply["status"] < 400:
                return False
            self.values |= {name: self.read(reply, place) for name, place in request.get("save", {}).items()}
        if flow == "begin":
            self.values |= self.provider.values()
        return True

    def approve(self) -> None:
        self.provider.approve()
        self.run("review")

    def repeat(self) -> None:
        """A buyer who has not been told "paid" tries the last request again."""
        if self.last and not self.was_told_paid:
            self.visit(self.port, self.last, True)

    def start_again(self) -> None:
        if not self.was_told_paid and self.run("begin"):
            self.approve()
            self.run("pay")

    def deliver(self, *types: str) -> None:
        """Delivers the latest webhook of each type."""
        port, latest = self.port, {event["type"]: event for event in self.provider.events}
        for name in (name for name in types if name in latest):
            self.post(port, latest[name])

    def fail(self, point: Json, how: str) -> None:
        self.traps.append({**point, "how": how})

    def race(self, first: Callable[[], object], point: Json, second: Callable[[], object]) -> None:
        """Holds `first` at a point, until `second` has finished or waits for it."""
        held = self.hold(first, point)
        self.serving = 1
        other = in_background(second)
        until(lambda: not other.is_alive() or self.db.has_waiter(), 5)
        self.traps, self.serving = [], 0
        held.join()
        other.join()

    def crash(self, work: Callable[[], object], point: Json) -> None:
        """Kills the shop when `work` comes to a point, and starts it again."""
        self.is_deaf = point.get("answer") == "lost"
        held = self.hold(work, point)
        self.kill()
        held.join()
        self.traps, self.is_deaf = [], False
        self.boot()

    def settle(self, persists: bool) -> None:
        """Gives the shop every chance: webhooks come until acknowledged, jobs run, and the buyer may try again."""
        self.provider.resolve(True)
        for turn in (1, 2, 3):
            if persists and turn == 2:
                self.repeat()
            if persists and turn == 3 and not self.provider.charges():
                self.start_again()
            for event in self.provider.events:
                if not event.get("is_acknowledged") and event["type"] in self.config["events"]:
                    self.post(self.port, event)
            for command in self.config["jobs"]:
                self.spawn(command).wait()

    def eventually(self, check: Callable[[], None]) -> None:
        """For work that the shop finishes in the background."""
        end = time.monotonic() + 1.5
        while time.monotonic() < end:
            with suppress(AssertionError):
                return check()
            time.sleep(0.05)
        return check()

    def orders(self) -> list[Json]:
        """The shop's rows for the stub's payments, each with the amount `charged` for it."""
        rows = ((row, self.provider.find(row["payment"])) for row in self.db.rows(self.config["orders"]))
        paid = self.config["paid"]
        return [{**row, "is_paid": str(row["status"]) in paid, "charged": its["charged"]} for row, its in rows if its]

    def count(self, name: str) -> int:
        """How often a fulfilment has happened."""
        sign = self.config["sends"].get(name)
        rows = sum(row["name"] == name for row in self.db.rows("SELECT name FROM payment_test_effects"))
        return rows + sum(sign is not None and sign in text for text in self.sent.values())

    @property
    def was_told_paid(self) -> bool:
        return any(answer["paid"] for answer in self.answers)

    # The shop's processes

    @property
    def port(self) -> int:
        return self.replicas[self.serving % len(self.replicas)][0]

    def redirection(self) -> dict[str, str]:
        """The settings that send the shop's HTTPS calls to the stub."""
        folder = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        names = ",".join(f"DNS:{host}" for host in (*self.provider.hosts, *self.config["hosts"]))
        making = "openssl req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=stub"
        making += f" -keyout key -out certificate -addext subjectAltName={names}"
        subprocess.run(making.split(), cwd=folder, check=True, capture_output=True)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(folder / "certificate", folder / "key")
        (folder / "sitecustomize.py").write_text(TRUST)
        return {
            "https_proxy": f"http://127.0.0.1:{self.listen(self.tunnel)}",
            "PYTHONPATH": os.pathsep.join([str(folder), self.config["env"].get("PYTHONPATH", "")]),
            **dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"), str(folder / "certificate")),
        }

    def spawn(self, command: str, port: int = 0) -> subprocess.Popen[bytes]:
        values = self.values | {"port": port, "shop.url": f"http://localhost:{port}"}
        env = {name: str(value) for name, value in self.fill(self.config["env"], values).items()}
        env = {name: os.environ.get(name, "") for name in ("PATH", "HOME")} | env | self.env
        root = Path(__file__).parent.parent
        return subprocess.Popen(self.fill(command, values), shell=True, cwd=root, env=env, start_new_session=True)

    def boot(self) -> None:
        def is_up() -> bool:
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.replicas[-1][0])) == 0

        for _ in range(self.config["replicas"]):
            with socket.create_server(("127.0.0.1", 0)) as free:
                port = free.getsockname()[1]
            self.replicas.append((port, self.spawn(self.config["start"], port)))
            if not until(is_up, 180):
                raise RuntimeError("The shop does not start")

    def kill(self) -> None:
        self.kills += 1
        for _, process in self.replicas:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        self.replicas = []

    # Holding a step

    def hold(self, work: Callable[[], object], point: Json) -> threading.Thread:
        self.traps.append(trap := dict(point))
        thread = in_background(work)
        until(lambda: trap.get("reached") or not thread.is_alive())
        return thread

    def wait_at(self, kind: str, text: str) -> str | None:
        """Waits while this step is held. Gives how it should fail, if it should."""
        kills = self.kills
        for trap in (trap for trap in self.traps if not trap.get("reached") and kind in trap and trap[kind] in text):
            trap["nth"] = trap.get("nth", 1) - 1
            trap["reached"] = trap["nth"] == 0
            if trap["reached"]:
                until(lambda: "how" in trap or trap not in self.traps)  # noqa: B023
                return trap.get("how") if kills == self.kills else "lost"
        return None

    def listen(self, serve: Callable[[socket.socket], None]) -> int:
        server = self.stack.enter_context(socket.create_server(("127.0.0.1", 0)))

        def accept() -> None:
            while True:
                in_background(serve, server.accept()[0])

        in_background(accept)
        return int(server.getsockname()[1])

    def relay(self, shop: socket.socket) -> None:
        """Passes the shop's statements on to the database."""
        with shop, self.db.dial(shop) as server:
            in_background(copy, server, shop)
            try:
                while (chunk := shop.recv(65536)) and not self.wait_at(
                    "statement", " ".join(chunk.decode(errors="replace").split())
                ):
                    server.sendall(chunk)
            finally:
                server.shutdown(socket.SHUT_RDWR)

    def tunnel(self, connection: socket.socket) -> None:
        """Answers a proxy's CONNECT, and then the calls inside it."""
        head = b""
        while not head.endswith(b"\r\n\r\n") and (byte := connection.recv(1)):
            head += byte
        connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        methods = dict.fromkeys(("do_GET", "do_POST", "do_PUT", "do_PATCH"), lambda request: self.stub(request))
        handler = type("Handler", (BaseHTTPRequestHandler,), {**methods, "log_message": lambda *_: None})
        with self.tls.wrap_socket(connection, server_side=True) as secured:
            handler(secured, ("", 0), None)

    def stub(self, request: BaseHTTPRequestHandler) -> None:
        body = request.rfile.read(int(request.headers.get("content-length", 0))).decode()
        host = request.headers["host"].partition(":")[0]
        other = self.config["hosts"].get(host)
        route = re.sub(r"/(?!v\d/|oauth2)[^/]*\d[^/]*", "/{id}", request.path.partition("?")[0])
        call = f"{request.command} {host if other else ''}{route}."
        if (how := self.wait_at("call", call)) is None:
            if other:
                self.sent[request.headers.get("idempotency-key") or uuid.uuid4().hex] = host
            status, reply = other or self.provider.answer(request.command, request.path, request.headers, body)
            text = "" if reply is None else json.dumps(reply)
            how = self.wait_at("reply", call)
        if how != "lost":
            content = b"{}" if how else text.encode()
            request.send_response(int(how or status))
            for header in (
                ("Content-Type", "application/json"),
                ("Content-Length", str(len(content))),
                ("Connection", "close"),
            ):
                request.send_header(*header)
            request.end_headers()
            request.wfile.write(content)

    def take_mail(self, connection: socket.socket) -> None:
        with connection, connection.makefile(errors="replace") as lines:
            connection.sendall(b"220 stub\r\n")
            for line in lines:
                if (verb := line[:4].upper()) == "DATA":
                    connection.sendall(b"354 ok\r\n")
                    self.sent[uuid.uuid4().hex] = "".join(iter(lambda: lines.readline() or ".\n", ".\n"))
                connection.sendall(b"%d ok\r\n" % {"AUTH": 235, "QUIT": 221}.get(verb, 250))

    # Requests to the shop

    def post(self, port: int, event: Json) -> None:
        request = {"method": "POST", "path": self.config["webhook"], "body": event["body"]}
        if 200 <= self.send(port, request | {"headers": self.provider.sign(event["body"])})["status"] < 300:
            event["is_acknowledged"] = True

    def visit(self, port: int, request: Json, is_paying: bool) -> Json:
        """Follows redirects within the shop, and notes what the buyer is told."""
        self.last = request if is_paying else self.last
        reply = self.send(port, request)
        for paid, signs in ((True, "paidAnswers"), (False, "notPaidAnswers")) if is_paying and reply["status"] else ():
            for sign in self.fill(self.config[signs]):
                has_words = sign.get("contains", "") in reply["text"] and sign.get("location", "") in reply["location"]
                if has_words and sign.get("status", reply["status"]) == reply["status"]:
                    self.answers.append({"paid": paid, "was_charged": bool(self.provider.charges())})
        if re.match(r"/|https?://(localhost|127\.0\.0\.1)\b", reply["location"]) and request.get("follow", True):
            return self.visit(port, {"method": "GET", "path": reply["location"]}, is_paying)
        return reply

    def send(self, port: int, request: Json) -> Json:
        kind, body = "application/json", request.get("body", json.dumps(request["json"]) if "json" in request else None)
        if "form" in request:
            kind, body = "application/x-www-form-urlencoded", urlencode(request["form"])
        headers = {"Content-Type": kind, "Cookie": "; ".join(map("=".join, self.cookies.items()))}
        connection = HTTPConnection("localhost", port, timeout=120)
        with suppress(OSError, HTTPException):
            target = re.sub(r"^https?://[^/]*", "", request["path"])
            connection.request(request["method"], target, body, headers | request.get("headers", {}))
            response = connection.getresponse()
            reply = {
                "status": response.status,
                "text": response.read().decode(errors="replace"),
                "headers": response.headers,
            }
            self.cookies |= dict(
                re.findall(r"(?m)^([^=\n]+)=([^;\n]*)", "\n".join(response.headers.get_all("set-cookie", [])))
            )
            if not self.is_deaf:
                return reply | {"location": response.headers.get("location", "")}
        return {"status": 0, "text": "", "location": ""}

    def read(self, reply: Json, place: Json) -> Any:
        if "json" in place:
            return reduce(lambda value, key: value[key], place["json"], json.loads(reply["text"]))
        if "regex" in place:
            found = re.search(place["regex"], f"{reply['text']} {reply['location']}")
            return found and found[min(found.re.groups, 1)]
        return reply["headers"][place["header"]] if "header" in place else unquote(self.cookies[place["cookie"]])

    def fill(self, template: Any, values: Json | None = None) -> Any:
        """Puts values in place of {names}."""
        known = values or self.values
        if isinstance(template, str):
            filled = re.sub(r"\{([\w.]+)\}", lambda found: str(known.get(found[1], found[0])), template)
            return known.get(template[1:-1], filled) if template.startswith("{") else filled
        if isinstance(template, dict):
            return {key: self.fill(value, known) for key, value in template.items()}
        return [self.fill(item, known) for item in template] if isinstance(template, list) else template
