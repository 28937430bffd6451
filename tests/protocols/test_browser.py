from types import SimpleNamespace

import pytest

from tillproof.execution import browser
from tillproof.net.messages import Response, route_of
from tillproof.steps.clients import Heard
from tillproof.targets.schema import FlowRequest, Save


def visit(*responses, now=0):
    session = browser.Browser(SimpleNamespace(now=now))
    script, asked = session.visit(browser.page("/start")), []
    with pytest.raises(StopIteration) as ended:
        asked.append(next(script).request)
        for response in responses:
            asked.append(script.send(Heard(response, 0, 0)).request)
    return asked, ended.value.value, session.cookies


def test_redirects_carry_cookies_and_stop_at_the_shops_edge():
    asked, _, _ = visit(
        Response(302, (("set-cookie", "a=1; Secure"), ("set-cookie", "b=2"), ("location", "next?x=1"))),
        Response(
            303,
            (
                ("set-cookie", "a=; Max-Age=0"),
                ("set-cookie", "c=; Expires=Wed, 31 Dec 1969 23:59:59 GMT"),
                ("location", "http://localhost:8080/last"),
            ),
        ),
        Response(302, (("location", "https://www.paypal.com/checkoutnow"),)),
    )
    assert [(request.target, request.header("cookie")) for request in asked] == [
        ("/start", None),
        ("/next?x=1", "a=1; b=2"),
        ("/last", "b=2"),
    ]


@pytest.mark.parametrize(
    ("attributes", "is_kept"),
    [
        ("Secure; Domain=shop.example; Path=/elsewhere", True),
        ("Expires=Fri, 01 Jan 2100 00:00:01 GMT", True),
        ("Expires=Fri, 01-Jan-2100 00:00:00 GMT", False),
        ("expires=Thu, 01 Jan 1970 00:00:00 GMT", False),
        ("expires=Thu, 01 Jan 1970 00:00:00 GMT; Max-Age=60", True),
        ("Max-Age=-1", False),
        ("Expires=soon", True),
    ],
)
def test_only_expiry_by_the_virtual_clock_removes_a_cookie(attributes, is_kept):
    response = Response(200, (("set-cookie", "a=1"), ("set-cookie", f'a="x=2"; {attributes}')))
    _, _, cookies = visit(response, now=4_102_444_800_000)
    assert cookies == ({"a": '"x=2"'} if is_kept else {})


@pytest.mark.parametrize(
    ("save", "body", "expected"),
    [
        ("$.cart.id", b'{"cart": {"id": 7}}', 7),
        ("$.cart.id", b"<html>", None),
        ({"css": "input[name=csrf]", "attr": "value"}, b"<input name=csrf value=t0k>", "t0k"),
        ({"regex": r"id=(\w+)"}, b"a id=x9 b", "x9"),
        ({"header": "X-Cart"}, b"", "c1"),
        ({"cookie": "sid"}, b"", "a b"),
    ],
)
def test_saving(save, body, expected):
    _, hops, cookies = visit(Response(200, (("x-cart", "c1"), ("set-cookie", "sid=a%20b")), body))
    assert browser.find(Save.model_validate(save), hops, cookies) == expected


def test_saved_text_stays_text():
    step = {"post": "/carts/{id}", "json": {"n": "{n}", "note": "<{id}>"}, "headers": {"x": "{id}"}}
    request = browser.compose(FlowRequest.model_validate(step), {"id": '../"\r\n{n}', "n": 3}).request
    assert request.target == "/carts/..%2F%22%0D%0A%7Bn%7D"
    assert request.body == rb'{"n": 3, "note": "<../\"\r\n{n}>"}'
    assert request.header("x") == '../" {n}'


def test_a_route_reads_the_same_whatever_its_ids():
    words = "/v2/oauth2/paypal2/checkout/authorizations/verify-webhook-signature/index.php"
    assert route_of(words) == words
    assert route_of("/7/9ZNAS/KQXWB/k3j9xa/aBcD/qwhdkzpmnbvcxlkj/5O190127TN364715T?a=1") == "/{id}" * 7
