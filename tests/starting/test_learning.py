"""What `record` concludes from built purchases, with no shop running."""

import json
import re
from dataclasses import replace

import pytest

from histories import PRICE, Tale
from tillproof.commands.recording import calling, record
from tillproof.core.actors import Actor
from tillproof.core.history import Capture, Payment
from tillproof.core.steps import Kind, Location, Step
from tillproof.drafting import answers, effects, orders, visits
from tillproof.drafting.requests import Typed
from tillproof.drafting.watched import Sales, Watched
from tillproof.errors import BadInput
from tillproof.execution.nextjs.actions import ServerAction
from tillproof.net.messages import Request, Response
from tillproof.services.http.server import Called
from tillproof.services.interface import Table, Write
from tillproof.steps.clients import Ask, Overheard

ORDER = Table('"order"', {"id": "number", "isPaid": "flag", "subtotal": "number", "total": "number"}, ("id",))
PAYMENT = Table("payments", {"id": "number", "order_id": "number", "ref": "text"}, ("id",), {"order_id": '"order"'})
TICKET = Table("tickets", {"id": "number", "order_id": "number"}, ("id",), {"order_id": '"order"'})
LOG = Table("audit_log", {"id": "number"}, ("id",))


def purchase(number, is_paid, kept="P", reply=(200, "")):
    row = {"id": str(number), "isPaid": "f", "subtotal": "25.99", "total": "25.99"}
    writes = [Write(ORDER, None, row)]
    writes += [Write(PAYMENT, None, {"id": "1", "order_id": row["id"], "ref": kept})] * bool(kept)
    if is_paid:
        writes += [Write(ORDER, row, row | {"isPaid": "t"}), Write(LOG, None, {"id": "1"})]
        writes += [Write(TICKET, None, {"id": "1", "order_id": row["id"]})]
    body = f"metadata[qty]=1&success_url=https://shop.example/orders/{number}/done".encode()
    made = Called("Stripe", Actor("begin#1"), (), Request("POST", "/", (), body), Response(200), "P")
    back = Overheard(Actor("pay#1"), Ask(Request("GET", "/"), ""), Response(reply[0], (), reply[1].encode()), "")
    return Watched((Tale().capture() if is_paid else Tale()).history, tuple(writes), calls=(made,), requests=(back,))


def sales(kept="P", paid=(200, ""), unpaid=(200, ""), early=None):
    first = purchase(100, True, kept, early or paid)
    late = tuple(purchase(number, True, kept, paid) for number in (101, 102))
    without = purchase(103, False, kept, unpaid)
    return Sales(without, first, late, without, without, without, first, first)


def test_the_status_is_read_from_the_order_that_a_payments_row_refers_to():
    found = orders.of(sales())
    assert found.query == (
        'select o.id as id, p.ref as payment, o."isPaid" as status, round(o.total * 100) as amount '
        'from "order" o left join payments p on p.order_id = o.id'
    )
    assert (found.paid, found.failed, found.reference) == (["true"], [], None)
    assert effects.of(sales(), found) == [{"name": "tickets", "table": "tickets", "order": "order_id"}]
    assert effects.bookkeeping(sales(), found) == ["audit_log"]


def test_a_shop_that_keeps_no_payment_id_is_known_by_what_it_sent():
    found = orders.of(sales(kept=""))
    assert (found.reference, found.query.partition(', "isPaid"')[0]) == ("success_url/2", "select id, id as payment")


def test_a_payments_id_is_cut_from_its_client_secret():
    assert "split_part(p.ref, '_secret_', 1) as payment" in orders.of(sales(kept="P_secret_x")).query


def test_an_answer_is_a_phrase_that_only_the_one_reply_has():
    paid, unpaid = (200, "<h1>Shop</h1><p>Thank you</p>"), (200, "<h1>Shop</h1><p>Payment failed</p>")
    assert answers.of(sales(paid=paid, unpaid=unpaid)) == {
        "paid": {"status": 200, "contains": "Thank you"},
        "not_paid": {"status": 200, "contains": "Payment failed"},
    }
    assert "not_paid" not in answers.of(sales(paid=paid, unpaid=unpaid, early=unpaid))
    assert answers.of(sales(paid=paid, unpaid=paid)) == {}


def test_flows_keep_a_products_id_save_an_orders_and_end_at_the_last_request_about_the_payment():
    begun = (Payment("pi_1", "buyer", PRICE, "open"),)
    paid = (replace(begun[0], captures=(Capture("ch_1", PRICE, 0),)),)

    def visit(line, before=(), after=(), sent=None, reply=None):
        body = json.dumps(sent).encode() if sent else b""
        request = Request(*line.split(), (("Content-Type", "application/json"),), body)
        return visits.Visit(
            request, Response(200, (), json.dumps(reply).encode()), before, after, False, before == paid
        )

    seen = [
        visit("GET /products", reply=[{"id": 1}]),
        visit("POST /orders", sent={"productId": 1, "password": "mine"}, reply={"id": 12001}),
        visit("POST /orders/12001/pay", after=begun),
        *[visit("GET /status?of=pi_1", paid, paid)] * 3,
        visit("PUT /orders/12001?of=pi_1", paid, paid),
        visit("POST /newsletter", paid, paid),
    ]
    flows = visits.flows(visits.Recording(seen, {"payment.id": "pi_1"}), Typed.REPLACED)
    assert flows == {
        "cart": [
            {"post": "/orders", "json": {"productId": 1, "password": "Made-up-for-tests-7!"}, "save": {"id": "$.id"}}
        ],
        "begin": [{"post": "/orders/{id}/pay"}],
        "pay": [{"get": "/status?of={payment.id}"}, {"put": "/orders/{id}?of={payment.id}"}],
    }


def test_an_id_that_the_page_made_up_is_each_buyers_own_and_one_that_the_shop_gave_is_saved():
    def visit(path, sent, reply=None, after=()):
        request = Request("POST", path, (("Content-Type", "application/json"),), json.dumps(sent).encode())
        return visits.Visit(request, Response(200, (), json.dumps(reply).encode()), (), after)

    seen = [
        visit("/guests/guest_k3j2h1/cart", {"sku": "mug"}, {"cartId": "given-by-the-shop"}),
        visit("/pay", {"user_id": "guest_k3j2h1", "cartId": "given-by-the-shop"}, None, (Payment("P", "", PRICE, ""),)),
    ]
    flows = visits.flows(visits.Recording(seen, {"payment.id": "P"}), Typed.REPLACED)
    assert flows["cart"][0]["post"] == "/guests/guest{buyer.id}/cart"
    assert flows["begin"][0]["json"] == {"user_id": "guest{buyer.id}", "cartId": "{cartid}"}


def test_curl_calls_a_server_action_by_name_and_the_flow_names_it_too():
    known = [ServerAction("7f" * 21, "buy", "app/actions.ts", ("/shop",))]

    def recorded(target, kind, body):
        asked = Request("POST", calling.ACTIONS_AT + target, (("Content-Type", kind), ("Cookie", "a=b")), body)
        sent = calling.as_a_page_would(asked, known)
        assert sent.header("cookie") == "a=b"
        seen = [visits.Visit(sent, Response(200), (), (Payment("P", "", PRICE, ""),))]
        return visits.flows(visits.Recording(seen, {}, actions={known[0].id: "buy"}), Typed.KEPT)["begin"][0]

    call = {"post": "/shop", "action": "buy"}
    assert recorded("buy", "application/json", b'["$5", 2]') == call | {"args": ["$5", 2]}
    assert recorded("buy?args=[1]", "application/x-www-form-urlencoded", b"sku=mug") == call | {
        "args": [1],
        "form": {"sku": "mug"},
    }
    with pytest.raises(BadInput, match="server actions: buy"):
        recorded("sell", "application/json", b"[]")
    with pytest.raises(BadInput, match="JSON list"):
        recorded("buy", "application/json", b"{}")


def test_an_order_that_the_webhook_makes_may_be_pending_with_its_lines_and_keep_its_total_as_text():
    table = Table("orders", {"id": "number", "ref": "text", "status": "text", "total": "text"}, ("id",))
    lines = replace(TICKET, name="order_items")

    def run(status):
        row = {"id": "1", "ref": "P", "status": status, "total": str(PRICE.minor)}
        writes = (Write(table, None, row), Write(lines, None, {"id": "1", "order_id": "1"})) * bool(status)
        return Watched((Tale().capture() if status == "paid" else Tale()).history, writes)

    paid, none = run("paid"), run("")
    seen = Sales(none, paid, (paid, paid), none, none, run("pending"), paid, paid)
    found = orders.of(seen)
    assert ("cast(total as decimal(20, 4)) as amount" in found.query, found.failed, effects.of(seen, found)) == (
        True,
        [],
        [],
    )
    # A shop that marks a pending payment paid has given the goods.
    early = replace(seen, denied=replace(paid, history=none.history))
    assert [one["table"] for one in effects.of(early, orders.of(early))] == ["order_items"]


def test_an_id_that_setup_drew_is_taken_from_the_page_that_shows_it():
    drawn = "price_3HmKajuWSuMck8ryIsDoclGe"
    page = f'<b class="offer" id="other"> <b class="offer" id="{drawn}"> <a href="?buy={drawn}">'.encode()
    sent = Request("POST", "/buy", (("Content-Type", "application/json"),), json.dumps([drawn]).encode())
    seen = [
        visits.Visit(Request("GET", "/"), Response(200, (), page), (), ()),
        visits.Visit(sent, Response(200), (), (Payment("P", "", PRICE, ""),)),
    ]
    flows = visits.flows(visits.Recording(seen, {}), Typed.REPLACED)
    assert flows["begin"][0]["json"] == ["{value}"]
    assert re.findall(flows["cart"][0]["save"]["value"]["regex"], page.decode()) == [drawn]


def test_a_failed_statement_is_named_when_no_order_was_kept():
    step = Step(Actor("webhook#1"), Kind.STATEMENT, "INSERT INTO orders", (Location("hook.php", 9),), "ERROR 42703")
    seen = sales(kept="")
    assert "write [observe] yourself" in record._no_order(seen, None)
    failing = replace(seen, paid=replace(seen.paid, history=replace(seen.paid.history, steps=(step,))))
    assert "`INSERT INTO orders` at hook.php:9 gave ERROR 42703" in record._no_order(failing, None)


def test_goods_are_learnt_though_a_webhook_that_comes_first_keeps_them_from_coming():
    seen, stock = sales(), Table("products", {"stock": "number"}, ())
    late = tuple(replace(run, writes=tuple(one for one in run.writes if one.table != TICKET)) for run in seen.paid_late)
    paid = replace(seen.paid, writes=(*seen.paid.writes, Write(stock, {"stock": "5"}, {"stock": "4"})))
    seen = replace(seen, paid=paid, paid_late=late)
    assert [one["name"] for one in effects.of(seen, orders.of(seen))] == ["tickets", "products.stock"]


def test_what_a_page_shows_of_an_earlier_order_is_no_answer():
    def with_a_second_return(text):
        seen = sales(paid=(200, "<li>Paid</li>"), unpaid=(200, "<p>Payment failed</p>"))
        second = replace(seen.paid.requests[0], actor=Actor("pay#2"), response=Response(200, (), text))
        return replace(seen, unpaid_again=replace(seen.paid, requests=(*seen.paid.requests, second)))

    assert "paid" not in answers.of(with_a_second_return(b"<p>Payment failed</p><li>Paid</li>"))
    # This shop takes the second purchase for paid, which the scan must be able to find.
    assert "paid" in answers.of(with_a_second_return(b"<li>Paid</li>"))
