"""Next.js server actions, with no shop: their names, their requests and their replies."""

import json
from email import message_from_bytes
from types import SimpleNamespace

import pytest
from pydantic import ValidationError

from support import SHOPS
from tillproof.errors import ShopBroken
from tillproof.execution import browser
from tillproof.execution.nextjs import actions, flight
from tillproof.execution.nextjs.actions import ServerAction
from tillproof.export import languages
from tillproof.net.messages import Response
from tillproof.redaction.redactor import Redactor
from tillproof.steps.clients import Heard
from tillproof.storage import archive
from tillproof.targets import load
from tillproof.targets.schema import FlowRequest, Save

SPEC = load.bundled("demo-next").spec
CREATE = ServerAction("a1", "createOrder", "app/actions.ts", ("/orders/[id]", "/basket"))
START = ServerAction("b2", "startCheckout", "app/actions.ts", ("/",))
TWIN = ServerAction("c3", "createOrder", "app/admin/actions.ts", ("/admin",))
ROOT = b'0:{"a":"$@1","f":"","b":"build"}\n'


def composed(values=None, **keys):
    return browser.compose(FlowRequest.model_validate({"action": "buy", **keys}), values or {})


def test_an_action_gets_its_id_and_a_page_that_needs_no_parameter():
    (request,) = actions.with_ids(SPEC, [CREATE, START]).flow.cart
    ask = browser.compose(request, {})
    assert (ask.label, ask.request.method, ask.request.target) == ("action createOrder", "POST", "/basket")
    assert ask.request.header("Next-Action") == "a1"


@pytest.mark.parametrize(
    ("built", "told"),
    [
        ([START], "`createOrder`, which the build lacks. It has `startCheckout`."),
        ([], "It has none."),
        ([CREATE, TWIN], "one of `app/actions.ts#createOrder`, `app/admin/actions.ts#createOrder`."),
        (None, "no Next.js build"),
    ],
)
def test_a_name_that_is_not_of_one_action_is_explained(built, told):
    with pytest.raises(ShopBroken) as refusal:
        actions.with_ids(SPEC, built)
    assert told in refusal.value.message


def test_each_action_has_a_name_that_is_its_alone():
    names = actions.names([CREATE, START, TWIN, ServerAction("d4", "", "", ())])
    assert list(names.values()) == [CREATE.full_name, "startCheckout", TWIN.full_name, "d4"]


@pytest.mark.parametrize("keys", [{"get": "/"}, {"json": {}}, {"args": "x"}, {"action": None, "post": "/", "args": []}])
def test_keys_that_do_not_go_with_an_action_are_refused(keys):
    with pytest.raises(ValidationError):
        composed(**keys)


def test_arguments_keep_their_types_and_a_dollar_is_not_taken_for_a_reference():
    request = composed({"n": 3, "text": "$1"}, args=["{n}", {"note": "{text}"}], post="/orders/{n}").request
    assert (request.target, json.loads(request.body)) == ("/orders/3", [3, {"note": "$$1"}])


def test_a_form_is_the_last_argument_and_its_fields_come_first():
    request = composed({"n": 3}, args=["{n}"], form={"size": "{n} é"}).request
    message = message_from_bytes(f"Content-Type: {request.header('content-type')}\r\n\r\n".encode() + request.body)
    fields = [(p.get_param("name", header="content-disposition"), p.get_payload(decode=True)) for p in message.walk()]
    assert fields[1:] == [("_1_size", "3 é".encode()), ("1_size", "3 é".encode()), ("0", b'[3, "$K1"]')]


@pytest.mark.parametrize(
    ("body", "value"),
    [
        (ROOT + b'1:{"id":7,"price":"$$5","none":"$undefined"}\n', {"id": 7, "price": "$5", "none": None}),
        (b'0:["$@1",["build",null]]\n1:"plain"\n', "plain"),
        (ROOT + b'1:["$D2030-01-01T00:00:00.000Z","$n12"]\n', ["2030-01-01T00:00:00.000Z", 12]),
        (b':HL["/a.css","style"]\n2:T5,$\xc3\xa9\nx' + ROOT + b'1:{"long":"$2"}\n', {"long": "$é\nx"}),
        (ROOT + b'1:{"a":[{"n":1}],"b":"$1:a:0","self":"$1:self"}\n', {"a": [{"n": 1}], "b": {"n": 1}, "self": None}),
        (ROOT + b'1:E{"digest":"1"}\n', None),
        (ROOT + b'1:"$2"\n' + b"".join(b'%x:["$%x","$%x"]\n' % (n, n + 1, n + 1) for n in range(2, 60)), None),
        (b"<html>", None),
        (b"0:7\n", None),
    ],
    ids=range(9),
)
def test_a_return_value_is_read_from_the_reply(body, value):
    assert flight.returned(body) == value


def test_a_json_path_reads_the_return_value():
    reply = Response(200, (("Content-Type", "text/x-component"),), ROOT + b'1:"abc"\n')
    assert browser.find(Save.model_validate("$"), [(composed(), Heard(reply, 0, 0))], {}) == "abc"


def test_a_redirect_is_followed_and_can_be_saved():
    script = browser.Browser(SimpleNamespace(now=0)).visit(composed())
    next(script)
    following = script.send(Heard(Response(200, (("x-action-redirect", "/orders/7;push"),)), 0, 0))
    assert (following.request.method, following.request.target) == ("GET", "/orders/7")
    with pytest.raises(StopIteration) as ended:
        script.send(Heard(Response(200), 0, 0))
    assert browser.find(Save(header="Location"), ended.value.value, {}) == "/orders/7"


def test_an_exported_test_names_an_action_and_brings_what_finds_its_id():
    saved = archive.read_finding(SHOPS.parent / "formats" / "1" / "findings" / "race-I2.json")
    files = languages.written(SPEC, saved.id, saved.run, saved.run.failures["I2"], Redactor()).files
    assert ('"action": "createOrder"' in files["race_i2.json"], "next/actions.js" in files) == (True, True)
