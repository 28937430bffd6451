"""What the buyer enters on Checkout's page: all that it asks for, and nothing that it only offers."""

from tillproof.providers.interface import Json
from tillproof.providers.stripe import catalogue, objects
from tillproof.providers.stripe.forms import Params
from tillproof.providers.stripe.records import Account, Entry, Session
from tillproof.services.http.interface import Moment

_PHONE = "+14085550100"
_ANSWERS = {"numeric": "1", "text": "Test"}
_SHIPPING = {"address": objects.ADDRESS, "name": objects.BUYER_NAME}
_SAVED = {"address": objects.ADDRESS, "name": objects.BUYER_NAME, "shipping": _SHIPPING}


def blank_fields(params: Params) -> list[Json]:
    """A session's `custom_fields`, before they are answered."""
    fields = []
    for field in params.tables("custom_fields"):
        field.require("key", "type")
        kind = str(field.text("type", "dropdown", "numeric", "text"))
        settings = field.table(kind).echoed("default_value", "maximum_length", "minimum_length")
        if kind == "dropdown":
            field.table(kind).require("options")
            settings["options"] = [option.echoed("label", "value") for option in field.table(kind).tables("options")]
        shown = {**field.echoed("key", "label", "type"), "optional": field.flag("optional")}
        fields.append({**shown, kind: {**settings, "value": None}})
    return fields


def fill_in(account: Account, session: Session, email: str, moment: Moment) -> None:
    given = session.given
    held = account.records.get(given.get("customer") or "")
    customer = held if isinstance(held, Entry) else None
    names = given.get("name_collection") or {}
    email = given.get("customer_email") or (customer and customer.fields["email"]) or email
    given["customer_details"] = {
        "address": objects.ADDRESS,
        **{f"{who}_name": objects.BUYER_NAME if _is_on(names.get(who)) else None for who in ("business", "individual")},
        "email": email,
        "name": objects.BUYER_NAME,
        "phone": _PHONE if _is_on(given.get("phone_number_collection")) else None,
        "tax_exempt": "none",
        "tax_ids": [],
    }
    if given.get("shipping_address_collection"):
        given["shipping_details"], given["collected_information"] = _SHIPPING, {"shipping_details": _SHIPPING}
    if consents := given.get("consent_collection"):
        is_asked = consents.get("terms_of_service") == "required"
        given["consent"] = {"promotions": None, "terms_of_service": "accepted" if is_asked else None}
    for field in given["custom_fields"]:
        answer = field[field["type"]]
        typed = _ANSWERS.get(field["type"]) or answer["options"][0].get("value")
        answer["value"] = answer.get("default_value") or (None if field["optional"] else typed)
    if customer:
        customer.before_change(moment).fields |= {key: _SAVED[key] for key in session.saves}
    elif given.get("customer_creation") == "always" or session.subscription:
        made = catalogue.customer(account, Params({"email": email}), moment)
        given["customer"] = session.intent.given["customer"] = made.id


def _is_on(setting: object) -> bool:
    return isinstance(setting, dict) and setting.get("enabled") is True
