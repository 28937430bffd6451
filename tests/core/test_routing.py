import pytest

from tillproof.core.cases import Placement
from tillproof.steps.routing import Router


@pytest.mark.parametrize("role", ["cart", "begin", "pay", "webhook", "cancel", "refund"])
def test_every_kind_of_actor_comes_to_both_replicas(role):
    router = Router(Placement.SPREAD)
    assert sorted(router.replicas_for([role]) + router.replicas_for([role])) == [0, 1]


@pytest.mark.parametrize("webhooks_before", range(3))
def test_a_refund_and_its_webhook_are_never_on_one_replica(webhooks_before):
    router = Router(Placement.SPREAD)
    for _ in range(webhooks_before):
        router.replicas_for(["webhook"])
    assert sorted(router.replicas_for(["refund", "webhook"])) == [0, 1]
