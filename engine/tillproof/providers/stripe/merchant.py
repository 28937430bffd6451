"""The merchant's own account, and its webhook endpoints."""

from tillproof.providers.interface import Json
from tillproof.providers.stripe import catalogue, events, objects
from tillproof.providers.stripe.forms import Params
from tillproof.providers.stripe.parts import nulls
from tillproof.providers.stripe.records import Account, Entry
from tillproof.services.http.interface import Moment

_NAME = "Test Shop"


def account() -> Json:
    """One that is ready to take payments."""
    due: Json = {key: [] for key in ("currently_due", "errors", "eventually_due", "past_due", "pending_verification")}
    return {
        "id": "acct_1SimulatedShop00",
        "object": "account",
        "business_profile": {"name": _NAME, **nulls("mcc support_email support_phone support_url url")},
        "business_type": "company",
        "capabilities": {"card_payments": "active", "transfers": "active"},
        **dict.fromkeys(("charges_enabled", "details_submitted", "payouts_enabled"), True),
        "controller": {"type": "account"},
        "country": "US",
        "default_currency": "usd",
        "email": "merchant@example.com",
        "metadata": {},
        "requirements": {**due, **nulls("current_deadline disabled_reason")},
        "settings": {
            "card_payments": {"statement_descriptor_prefix": None},
            "dashboard": {"display_name": _NAME, "timezone": "Etc/UTC"},
            "payments": {"statement_descriptor": _NAME.upper()},
        },
        "type": "standard",
    }


def add_endpoint(account: Account, params: Params, moment: Moment) -> Json:
    """Only this reply shows the secret."""
    params.require("enabled_events", "url")
    if version := params.text("api_version"):
        objects.require_version(version)
    fields = {**nulls("api_version application description"), "status": "enabled"}
    entry = Entry(account.new_id("we"), catalogue.common("webhook_endpoint", moment) | fields, not moment.buyer)
    account.add(catalogue.fill(entry, params))
    return {"id": entry.id, **entry.fields, "secret": events.SECRET}


def update_endpoint(entry: Entry, params: Params) -> Entry:
    if "disabled" in params:
        entry.fields["status"] = "disabled" if params.flag("disabled") else "enabled"
    return catalogue.fill(entry, params, but=("disabled",))
