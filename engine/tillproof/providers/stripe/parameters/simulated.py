"""Each operation that is served, with the parameters that it acts on or shows again.

A name covers all that is nested in it, but for what `EXCEPTIONS` matches. Any operation may `expand`.
"""

import re

_PAGE = "ending_before limit starting_after"
_LIST = f"{_PAGE} created"
_METHODS = "allowed_payment_method_types excluded_payment_method_types payment_method_options payment_method_types"
_CONFIRMABLE = f"{_METHODS} capture_method payment_details payment_method receipt_email setup_future_usage shipping"
_INTENT = (
    f"{_CONFIRMABLE} amount currency customer description metadata payment_method_configuration statement_descriptor "
    "statement_descriptor_suffix transfer_group"
)
# The last three serve fraud checks, mandates and Stripe's own scripts, none of which a simulated buyer meets.
_CONFIRMING = "error_on_requires_action off_session return_url mandate_data radar_options use_stripe_sdk"
_CUSTOMER = (
    "address balance business_name description email individual_name invoice_prefix invoice_settings metadata name "
    "next_invoice_sequence phone preferred_locales shipping tax_exempt"
)
_PRODUCT = (
    "active description images marketing_features metadata name package_dimensions shippable statement_descriptor "
    "tax_code unit_label url"
)
_PRICE = "active lookup_key metadata nickname tax_behavior transfer_lookup_key"
_SUBSCRIPTION = (
    "cancel_at_period_end collection_method default_payment_method description items metadata off_session "
    "payment_behavior payment_settings proration_behavior trial_end trial_settings"
)
_PORTAL = "business_profile default_return_url features login_page metadata name"
_SETUP = "mandate_data payment_method payment_method_options return_url use_stripe_sdk"
_ENDPOINT = "description enabled_events metadata url"

SHOWN_BY_A_SESSION = (
    "adaptive_pricing after_expiration allow_promotion_codes billing_address_collection branding_settings cancel_url "
    "client_reference_id consent_collection custom_text customer customer_creation customer_email "
    "excluded_payment_method_types integration_identifier locale name_collection optional_items origin_context "
    "payment_method_collection payment_method_options phone_number_collection redirect_on_completion return_url "
    "saved_payment_method_options shipping_address_collection submit_type success_url tax_id_collection ui_mode "
    "wallet_options"
)

SIMULATED = {
    "account retrieve": "",
    "balance_transaction list": f"{_LIST} currency source type",
    "balance_transaction retrieve": "",
    "billing_portal.configuration create": _PORTAL,
    "billing_portal.configuration list": f"{_PAGE} active is_default",
    "billing_portal.configuration retrieve": "",
    "billing_portal.configuration update": f"{_PORTAL} active",
    "billing_portal.session create": "configuration customer flow_data locale return_url",
    "charge list": f"{_LIST} customer payment_intent transfer_group",
    "charge retrieve": "",
    "charge update": "customer description fraud_details metadata receipt_email shipping transfer_group",
    "checkout.session create": (
        f"{SHOWN_BY_A_SESSION} {_METHODS} currency custom_fields customer_update discounts expires_at line_items "
        "metadata mode payment_intent_data payment_method_configuration payment_method_data setup_intent_data "
        "shipping_options subscription_data automatic_tax"
    ),
    "checkout.session expire": "",
    "checkout.session list": f"{_LIST} customer customer_details payment_intent payment_link status subscription",
    "checkout.session list_line_items": _PAGE,
    "checkout.session retrieve": "",
    "checkout.session update": "metadata",
    "coupon create": (
        "amount_off applies_to currency duration duration_in_months id max_redemptions metadata name percent_off "
        "redeem_by"
    ),
    "coupon delete": "",
    "coupon list": _LIST,
    "coupon retrieve": "",
    "coupon update": "metadata name",
    "customer create": f"{_CUSTOMER} payment_method",
    "customer list": f"{_LIST} email",
    "customer list_payment_methods": f"{_PAGE} allow_redisplay type",
    "customer retrieve": "",
    "customer search": "limit page query",
    "customer update": _CUSTOMER,
    "dispute list": f"{_LIST} charge payment_intent",
    "dispute retrieve": "",
    "dispute update": "metadata",
    "event list": f"{_LIST} type types",
    "event retrieve": "",
    "invoice list": f"{_LIST} collection_method customer status subscription",
    "invoice list_line_items": _PAGE,
    "invoice pay": "off_session payment_method",
    "invoice retrieve": "",
    "invoice update": "metadata",
    "invoice_payment list": f"{_LIST} invoice payment status",
    "invoice_payment retrieve": "",
    "payment_intent cancel": "cancellation_reason",
    "payment_intent capture": (
        "amount_to_capture final_capture metadata payment_details statement_descriptor statement_descriptor_suffix"
    ),
    "payment_intent confirm": f"{_CONFIRMABLE} {_CONFIRMING}",
    "payment_intent create": f"{_INTENT} {_CONFIRMING} automatic_payment_methods confirm confirmation_method",
    "payment_intent list": f"{_LIST} customer",
    "payment_intent retrieve": "client_secret",
    "payment_intent update": _INTENT,
    "payment_method attach": "customer",
    "payment_method detach": "",
    "payment_method list": f"{_PAGE} allow_redisplay customer type",
    "payment_method retrieve": "",
    "payment_method update": "allow_redisplay billing_details metadata",
    "price create": f"{_PRICE} billing_scheme currency product product_data recurring unit_amount unit_amount_decimal",
    "price list": f"{_LIST} active currency lookup_keys product recurring type",
    "price retrieve": "",
    "price update": _PRICE,
    "product create": f"{_PRODUCT} default_price_data id type",
    "product list": f"{_LIST} active ids shippable type url",
    "product retrieve": "",
    "product update": f"{_PRODUCT} default_price",
    "promotion_code create": "active code coupon customer expires_at max_redemptions metadata promotion restrictions",
    "promotion_code list": f"{_LIST} active code coupon customer",
    "promotion_code retrieve": "",
    "promotion_code update": "active metadata",
    "refund create": "amount charge instructions_email metadata payment_intent reason",
    "refund list": f"{_LIST} charge payment_intent",
    "refund retrieve": "",
    "refund update": "metadata",
    "setup_intent cancel": "cancellation_reason",
    "setup_intent confirm": _SETUP,
    "setup_intent create": (
        f"{_SETUP} allowed_payment_method_types automatic_payment_methods confirm customer description metadata "
        "payment_method_types usage"
    ),
    "setup_intent list": f"{_LIST} customer payment_method",
    "setup_intent retrieve": "client_secret",
    "setup_intent update": "description metadata",
    "subscription cancel": "cancellation_details",
    "subscription create": f"{_SUBSCRIPTION} billing_mode customer trial_from_plan trial_period_days",
    "subscription list": f"{_LIST} collection_method customer price status",
    "subscription retrieve": "",
    "subscription update": f"{_SUBSCRIPTION} billing_cycle_anchor cancel_at cancellation_details",
    "subscription_item list": f"{_PAGE} subscription",
    "subscription_item retrieve": "",
    "subscription_item update": "metadata off_session payment_behavior price price_data proration_behavior quantity",
    "webhook_endpoint create": f"{_ENDPOINT} api_version",
    "webhook_endpoint delete": "",
    "webhook_endpoint list": _PAGE,
    "webhook_endpoint retrieve": "",
    "webhook_endpoint update": f"{_ENDPOINT} disabled",
}

EXCEPTIONS = re.compile(
    r"""
      line_items\.(amount|currency|description|images|name|tax_rates|dynamic_tax_rates)
    | (line_items\.price_data|default_price_data)\.custom_unit_amount
    | (.*\.)?recurring\.(aggregate_usage|meter)
    | subscription_data\.(?!billing_mode|description|metadata|trial_|items(\.plan|\.quantity|$)).*
    | items\.(?!deleted|id|metadata|price|quantity).*
    | flow_data\.\w+\.(discounts|retention)
    | features\.subscription_update\.schedule_at_period_end
    | setup_intent_data\.on_behalf_of
    | .*\.currency_options
    | automatic_tax\.liability
    | discounts\.coupon_data
    | shipping_options\.shipping_rate
    | payment_intent_data\.(application_fee_amount|on_behalf_of|transfer_data)
    | payment_method_options\.(?!card\.)\w+\.capture_method
    | payment_method_options\.card\.request_(\w+_authorization|multicapture|overcapture)
    """,
    re.VERBOSE,
)
