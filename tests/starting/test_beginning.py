"""Which payment a buyer takes from the replies to `begin`."""

from random import Random
from unittest.mock import Mock

import pytest

from histories import PRICE
from support import SMALL
from tillproof.core.actors import Actor
from tillproof.core.history import Payment
from tillproof.execution.buyer import Buyer
from tillproof.execution.transcript import Transcript
from tillproof.net.messages import Response
from tillproof.steps.clients import Heard
from tillproof.targets import load


@pytest.mark.parametrize(
    ("replies", "taken"), [((b"pi_0", b"pi_1"), "pi_1"), ((b"", b""), "pi_1"), ((b"pi_0", b"error"), None)]
)
def test_a_payment_that_the_shop_keeps_back_is_not_taken(replies, taken):
    made, services = [], Mock(placeholders={})
    services.provider.configure_mock(payments=lambda: made, pays_without_beginning=False)
    services.provider.way_back.return_value.values = {}
    spec = load.load(str(SMALL / "intents.toml")).spec
    buyer = Buyer(Actor("buyer#1"), Random(0), spec, services, Transcript(), "")
    for body in replies:
        next(script := buyer.begin(Actor("begin#1")))
        made.append(Payment(f"pi_{len(made)}", buyer.name, PRICE, ""))
        with pytest.raises(StopIteration):
            script.send(Heard(response=Response(200, (), body), at=0, asked_at=0))
    assert (None if buyer.problem else buyer.payment) == taken
