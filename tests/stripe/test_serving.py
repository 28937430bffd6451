"""The simulator behind the server of outside hosts, where faults strike."""

from types import SimpleNamespace
from urllib.parse import urlencode

import pytest

from merchant import NOW
from stripe_merchant import INTENTS, PAID, StripeMerchant
from tillproof.core.steps import Fault
from tillproof.net.messages import Request
from tillproof.providers.stripe import api
from tillproof.services.http.server import OutsideServer
from tillproof.services.http.suppliers import Suppliers
from tillproof.steps.queue import StepQueue


@pytest.mark.parametrize(
    ("faults", "statuses", "is_told"),
    [
        ((None, Fault.ERROR_REPLY, None, None), [500, 500], False),
        ((None, Fault.LOST_REPLY, None, None), [200], True),
        ((Fault.UNAVAILABLE, None, None), [503, 200], True),
    ],
)
def test_a_retry_heals_any_fault_but_a_500_after_the_work(faults, statuses, is_told):
    queue, stripe, replies = StepQueue(), StripeMerchant().stripe, []
    server = OutsideServer(queue, SimpleNamespace(now=NOW.time), None, stripe, Suppliers(()))
    headers = (("Authorization", f"Bearer {api.SECRET_KEY}"), ("Idempotency-Key", "k"))
    request = Request("POST", INTENTS, headers, urlencode(PAID).encode())
    for fault in faults:
        if not queue.held:
            server.receive(SimpleNamespace(respond=replies.append, hang_up=lambda: None), request)
        queue.release(queue.held[0], fault)
    assert ([reply.status for reply in replies], len(stripe.payments())) == (statuses, 1)
    assert any(call.says_paid and call.replied_at is not None for call in server.calls) == is_told
