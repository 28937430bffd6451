"""A user who runs `tillproof record`, and buys."""

import json
import re
import subprocess
import urllib.error
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass

from support import COMMAND, Ran


@dataclass
class Recorder:
    url: str
    ran: Ran | None = None

    def send(self, method, path, body=None, **headers):
        """Gives the reply's JSON, or else its text. Redirects are followed."""
        sent = None if body is None else json.dumps(body).encode()
        kind = {} if body is None else {"Content-Type": "application/json"}
        request = urllib.request.Request(self.url + path, sent, kind | headers, method=method)
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
                text = response.read().decode()
        except urllib.error.HTTPError as error:
            text = error.read().decode()
        return json.loads(text) if text.startswith("{") else text


@contextmanager
def recording(folder, *flags):
    command = [*COMMAND, "record", folder, "--json", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            printed = ""
            while not (opened := re.search(r"open at (http://localhost:\d+)", printed)):
                line = process.stderr.readline()
                assert line, printed
                printed += line
            yield (recorder := Recorder(opened[1]))
            printed += process.stderr.read()
            recorder.ran = Ran(process.wait(), process.stdout.read(), printed)
            assert "Traceback" not in printed or "What was seen" in printed, printed
        finally:
            process.terminate()


def buy_from_a_demo(user, provider):
    """With a cancel, a change of the cart and a refund on the way."""
    is_paypal = provider == "paypal"
    item = {"sku": "tide-tables"} if is_paypal else {"show": "winter-quartet"}
    cart = f"/api/carts/{user.send('POST', '/api/carts', item | {'email': 'me@example.com'})['id']}"
    payment = f"{cart}/paypal" if is_paypal else f"{cart}/checkout"
    user.send("POST", payment)
    user.send("DELETE", payment)
    user.send("POST", payment)
    user.send("PATCH", cart, {"quantity": 3})
    user.send("POST", payment)
    approved = user.send("POST", "/.tillproof/approve", Accept="application/json")
    named = {"paypalOrderId" if is_paypal else "sessionId": approved["id"]}
    if is_paypal:
        user.send("POST", "/api/checkout/complete", named)
    else:
        user.send("GET", approved["url"].removeprefix(user.url))
    user.send("POST", "/api/refunds", named | {"cents": 700, "reference": "r1"}, Authorization="Bearer let-me-in")
    user.send("POST", "/.tillproof/done")
