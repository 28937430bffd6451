"""A failure is let off only for a cause: a fault, an unverified rule, or a refusal that the shop had a right to."""

import pytest

from histories import PRICE, Tale
from tillproof.core.history import Buyer, Capture, EffectRule, Guarantee, Payment, RefundRequest
from tillproof.core.invariants import judge
from tillproof.core.money import Money
from tillproof.core.steps import Fault, Kind

WAREHOUSE = "POST warehouse.example/ship"


def paid():
    rule = EffectRule("licence", 1, Guarantee.EITHER, "warehouse.example")
    return Tale().having(effects=(rule,)).capture().order("paid")


EXCUSED = {
    "its sender is killed after the record": paid().crash(),
    "its sender dies with another request": paid().then("B", fault=Fault.CRASH, kills=("A",)),
    "its sender's next statement fails": paid().then("A", fault=Fault.FAILED_STATEMENT),
    "the send itself is refused": paid().then("A", Kind.CALL, Fault.UNAVAILABLE, WAREHOUSE),
    "a worker is killed after it took the task": paid().then("worker", lasting=True).crash("worker"),
}
NOT_EXCUSED = {
    "another request is killed": paid().crash("B"),
    "the sender is killed before any record": Tale(Guarantee.EITHER).capture().crash().order("paid", "B"),
    "another host is down": paid().then("A", Kind.CALL, Fault.UNAVAILABLE, "POST analytics.example/track"),
    "another request's statement fails": paid().then("B", fault=Fault.FAILED_STATEMENT),
    "a worker is killed in a later poll": (
        paid().then("worker", lasting=True).then("worker", Kind.TIMER).then("worker", Kind.TIMER).crash("worker")
    ),
    "at most once, with a fault before the money": Tale(Guarantee.AT_MOST_ONCE).crash().capture().order("paid"),
}


@pytest.mark.parametrize("tale", EXCUSED.values(), ids=EXCUSED)
def test_a_lost_send_is_excused_by_a_fault_that_could_have_lost_it(tale):
    assert tale.verdicts() == {}


@pytest.mark.parametrize("tale", NOT_EXCUSED.values(), ids=NOT_EXCUSED)
def test_and_by_no_other(tale):
    assert tale.verdicts() == {"I6": "FAIL"}


def test_a_second_send_is_excused_only_if_a_sender_was_stopped():
    assert Tale(Guarantee.EITHER).sale().crash("B").grant("C").verdicts() == {"I2": "FAIL"}
    assert Tale(Guarantee.EITHER).sale().then("B", fault=Fault.CRASH, kills=("A",)).grant("C").verdicts() == {}


def objecting(tale):
    return {v.invariant: "advice" if v.advice else v.outcome for v in judge(tale.history) if v.summary}


def test_an_unverified_rule_softens_only_what_rests_on_it():
    tale = Tale().sale().grant("B").refund(500, "M").then("M2", Kind.CALL, assumes=True).add(assumptions="a guess")
    assert objecting(tale.order("paid", "M2", refunded=900)) == {"I2": "FAIL", "I8": "advice"}


def test_a_wrong_booking_by_another_request_does_not_rest_on_it():
    tale = Tale().sale().refund(500, "M").then("M2", Kind.CALL, assumes=True).add(assumptions="a guess")
    assert objecting(tale.order("paid", "W", refunded=1000)) == {"I8": "FAIL"}


def test_a_stored_run_that_does_not_name_the_call_softens_only_the_amounts_of_refunds():
    tale = Tale().sale().grant("B").refund(500, "M").order("paid", refunded=900).add(assumptions="a guess")
    assert objecting(tale) == {"I2": "FAIL", "I8": "advice"}


def test_a_shop_that_empties_the_cart_on_cancel_may_refuse_to_begin_again():
    def cancelled(status, cancel=200):
        return Tale().order("new").flow("cancel", cancel).flow("begin", status)

    assert cancelled(409).measured(closing_flows=("cancel",)).verdicts() == {}
    assert cancelled(500).measured(closing_flows=("cancel",)).verdicts() == {"I6": "FAIL"}
    assert cancelled(409, cancel=502).measured(closing_flows=("cancel",)).verdicts() == {}
    assert cancelled(409, cancel=403).measured(closing_flows=("cancel",)).verdicts() == {"I6": "FAIL"}
    # Alone, this shop does let a buyer start again.
    assert cancelled(409).verdicts() == {"I6": "FAIL"}


def test_a_buyer_may_be_refused_once_another_has_bought():
    def second_buyer(status):
        tale = Tale().add(buyers=Buyer("other", True))
        at = tale.step("O", Kind.CALL)
        tale.add(payments=Payment("Q", "other", PRICE, "COMPLETED", (Capture("D", PRICE, at),)))
        return tale.order("paid", id="2", payment="Q").grant(order="2").flow("pay", status)

    assert second_buyer(409).verdicts() == {}
    assert second_buyer(500).verdicts() == {"I6": "FAIL"}


def test_a_worker_that_refunds_twice_is_caught():
    def refunded(*actors):
        tale = Tale().sale().add(refund_requests=RefundRequest("M", Money(500, "USD"), "P"))
        for actor in actors:
            tale.refund(500, actor)
        return tale.verdicts()

    assert refunded("worker", "worker") == {"I8": "FAIL"}
    assert refunded("worker") == refunded("worker", "outside") == {}


def test_a_shop_may_give_back_a_payment_that_it_could_not_serve_whatever_was_asked():
    tale = Tale().capture().add(refund_requests=RefundRequest("M", Money(500, "USD"), "P")).refund(actor="worker")
    assert tale.verdicts() == {}


def test_a_forgery_may_prompt_the_shop_to_learn_of_a_real_decline():
    assert Tale(willing=False).order("new").forged().declined("F").order("failed", "F").verdicts() == {}
    assert Tale(willing=False).order("new").declined("A").forged().order("failed", "F").verdicts() == {"I9": "FAIL"}


def test_a_forged_refund_must_not_be_booked():
    assert Tale().sale().forged().order("paid", "F", refunded=500).verdicts() == {"I8": "FAIL", "I9": "FAIL"}


def asked_twice(second_reply, has_id=True):
    tale = Tale().sale().measured(refund_replies=((200, "done"),)).refund(500, "worker")
    for actor, wording in (("M1", "done"), ("M2", second_reply)):
        tale.add(refund_requests=RefundRequest(actor, Money(500, "USD"), "P", has_id)).flow(
            "refund", 200, actor, wording
        )
    return tale


def test_a_refund_that_the_shop_accepted_must_be_made():
    assert asked_twice("done").verdicts() == {"I8": "FAIL"}
    assert asked_twice("done").refund(500, "worker").verdicts() == {}
    assert asked_twice("sorry").verdicts() == asked_twice("done", has_id=False).verdicts() == {}
    assert asked_twice("done").then("worker", Kind.CALL, Fault.UNAVAILABLE).verdicts() == {}


def test_a_shop_may_not_give_the_goods_and_the_money_unasked():
    def refunded():
        return Tale().sale().flow("pay").refund(actor="W").order("refunded", "W")

    assert refunded().verdicts() == {"I8": "FAIL"}
    assert refunded().flow("cancel").verdicts() == refunded().crash().verdicts() == {}
