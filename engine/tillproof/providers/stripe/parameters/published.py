"""The names of Stripe's parameters. `generate.py` writes this file.

`a[b c]` is a table, or a list of them. `*` is any key. `a<DATE` is in no release for a later API version.
The releases read, of the npm package `stripe` (MIT): 8.0.1, 8.50.0, 8.88.0, 8.222.0, 9.16.0, 10.17.0, 11.18.0, 12.18.0,
13.11.0, 14.25.0, 15.12.0, 16.12.0, 17.7.0, 18.5.0, 19.3.1, 20.4.1, 21.0.1, 22.6.2, 22.7.0-beta.1, 23.4.0.
"""

OLDEST, NEWEST = "2019-12-03", "2026-12-16"

PUBLISHED = {
    "account retrieve": """
expand
""",
    "balance_transaction list": """
available_on<2022-11-15[gt gte lt lte] created[gt gte lt lte] currency ending_before expand limit payout source
starting_after type
""",
    "balance_transaction retrieve": """
expand
""",
    "billing_portal.configuration create": """
business_profile[headline privacy_policy_url terms_of_service_url] default_return_url expand
features[browser_binding[enabled] customer_update[allowed_updates enabled] invoice_history[enabled]
payment_method_update[enabled payment_method_configuration] subscription_cancel[cancellation_reason[enabled
feedback_options options] enabled mode proration_behavior] subscription_pause[duration[interval_options[interval
interval_count] type] enabled] subscription_update[billing_cycle_anchor default_allowed_updates enabled
products[adjustable_quantity[enabled maximum minimum] prices product] proration_behavior
schedule_at_period_end[conditions[type]] trial_update_behavior]] login_page[enabled] metadata[*] name
""",
    "billing_portal.configuration list": """
active ending_before expand is_default limit starting_after
""",
    "billing_portal.configuration retrieve": """
expand
""",
    "billing_portal.configuration update": """
active business_profile[headline privacy_policy_url terms_of_service_url] default_return_url expand
features[browser_binding[enabled] customer_update[allowed_updates enabled] invoice_history[enabled]
payment_method_update[enabled payment_method_configuration] subscription_cancel[cancellation_reason[enabled
feedback_options options] enabled mode proration_behavior] subscription_pause[duration[interval_options[interval
interval_count] type] enabled] subscription_update[billing_cycle_anchor default_allowed_updates enabled
products[adjustable_quantity[enabled maximum minimum] prices product] proration_behavior
schedule_at_period_end[conditions[type]] trial_update_behavior]] login_page[enabled] metadata[*] name
""",
    "billing_portal.session create": """
after_expiration[customer_login[expires_at] type] configuration customer customer_account expand
flow_data[after_completion[hosted_confirmation[custom_message] redirect[return_url] type]
subscription_cancel[retention[coupon_offer[coupon] type] subscription] subscription_pause[subscription]
subscription_update[subscription] subscription_update_confirm[discounts[coupon promotion_code] items[id price quantity]
subscription] type] locale on_behalf_of return_url
""",
    "charge list": """
created[gt gte lt lte] customer ending_before expand limit payment_intent starting_after transfer_group
""",
    "charge retrieve": """
expand
""",
    "charge update": """
customer description expand fraud_details[user_report] metadata[*] payment_details<2026-08-26[car_rental[affiliate[name]
booking_number car_class_code car_make car_model company customer_service_phone_number days_rented delivery[mode
recipient[email name phone]] distance[amount unit] drivers[driver_identification_number driver_tax_number name]
extra_charges no_show pickup_address[city country line1 line2 postal_code state] pickup_at pickup_location_name
rate_amount rate_interval renter_name return_address[city country line1 line2 postal_code state] return_at
return_location_name tax_exempt vehicle_identification_number] car_rental_data[affiliate[code name] booking_number
carrier_name customer_service_phone_number days_rented distance[amount unit] drivers[date_of_birth[day month year]
driver_identification_number driver_tax_number name] drop_off[address[city country line1 line2 postal_code state]
location_name time] insurances[amount currency insurance_company_name insurance_type] no_show_indicator
pickup[address[city country line1 line2 postal_code state] location_name time] renter_name total[amount currency
discounts[corporate_client_code coupon maximum_free_miles_or_kilometers] extra_charges[amount type] rate_per_unit
rate_unit tax[tax_exempt_indicator tax_items[amount rate type]]] vehicle[make model odometer type vehicle_class
vehicle_identification_number]] customer_reference event_details[access_controlled_venue address[city country line1
line2 postal_code state] affiliate[name] company delivery[mode recipient[email name phone]] ends_at genre name
starts_at] flight[affiliate[name] agency_number carrier delivery[mode recipient[email name phone]] passenger_name
passengers[name] segments[amount arrival_airport arrives_at carrier departs_at departure_airport flight_number
service_class] ticket_number] flight_data[affiliate[code name travel_authorization_code] booking_number
computerized_reservation_system endorsements_and_restrictions insurances[amount currency insurance_company_name
insurance_type] passengers[name] segments[amount arrival[airport arrives_at city country] carrier_code carrier_name
currency departure[airport city country departs_at] exchange_ticket_number fare_basis_code fees flight_number
is_stop_over_indicator refundable service_class tax_amount ticket_number] ticket_electronically_issued_indicator
total[amount credit_reason currency discounts[corporate_client_code] extra_charges[amount type] tax[tax_items[amount
rate type]]] transaction_type] lodging[address[city country line1 line2 postal_code state] adults affiliate[name]
booking_number category checkin_at checkout_at customer_service_phone_number daily_room_rate_amount delivery[mode
recipient[email name phone]] extra_charges fire_safety_act_compliance name no_show number_of_rooms passengers[name]
property_phone_number room_class room_nights total_room_tax_amount total_tax_amount]
lodging_data[accommodation[accommodation_type bed_type daily_rate_amount nights number_of_rooms rate_type
smoking_indicator] affiliate[code name] booking_number checkin_at checkout_at customer_service_phone_number
fire_safety_act_compliance_indicator guests[name] host[address[city country line1 line2 postal_code state]
country_of_domicile host_reference host_type name number_of_reservations property_phone_number registered_at]
insurances[amount currency insurance_company_name insurance_type] no_show_indicator renter_id_number renter_name
total[amount cash_advances currency discounts[corporate_client_code coupon] extra_charges[amount type] prepaid_amount
tax[tax_exempt_indicator tax_items[amount rate type]]]] order_reference subscription[affiliate[name] auto_renewal
billing_interval[count interval] ends_at name starts_at]] receipt_email shipping[address[city country line1 line2
postal_code state] carrier name phone tracking_number] transfer_group
""",
    "checkout.session create": """
adaptive_pricing[enabled] after_expiration[recovery[allow_promotion_codes enabled]] allow_promotion_codes
allowed_payment_method_types automatic_tax[address_collection_precision enabled liability[account type]]
billing_address_collection branding_settings[background_color border_style button_color display_name font_family
icon[file type url] logo[file type url]] cancel_url client_reference_id
consent_collection[payment_method_reuse_agreement[position] promotions terms_of_service] currency
custom_fields[dropdown[default_value options[label value]] key label[custom type] numeric[default_value maximum_length
minimum_length] optional text[default_value maximum_length minimum_length] type] custom_text[after_submit[message]
shipping_address[message] submit[message] terms_of_service_acceptance[message]] customer customer_account
customer_creation customer_email customer_update[address name shipping] discounts[coupon
coupon_data<2026-08-26[amount_off currency duration metadata[*] name percent_off] promotion_code]
excluded_payment_method_types expand expires_at integration_identifier invoice_creation[enabled
invoice_data[account_tax_ids custom_fields[name value] description footer issuer[account type] metadata[*]
rendering_options[amount_tax_display template]]] line_items[adjustable_quantity[enabled maximum minimum]
amount<2022-08-01 currency<2020-08-27 description<2020-08-27 dynamic_tax_rates<2026-03-25 images<2020-08-27 metadata[*]
name<2020-08-27 price price_data[currency product product_data[description images metadata[*] name tax_code
tax_details[performance_location tax_code] unit_label] recurring[interval interval_count] tax_behavior unit_amount
unit_amount_decimal] quantity tax_rates] locale managed_payments[enabled] metadata[*] mode
name_collection[business[enabled optional] individual[enabled optional]] optional_items[adjustable_quantity[enabled
maximum minimum] price quantity] origin_context payment_intent_data[application_fee_amount capture_method description
metadata[*] on_behalf_of receipt_email setup_future_usage shipping[address[city country line1 line2 postal_code state]
carrier name phone tracking_number] statement_descriptor statement_descriptor_suffix transfer_data[amount destination]
transfer_group] payment_method_collection payment_method_configuration payment_method_data[allow_redisplay]
payment_method_options[acss_debit[currency mandate_options[custom_mandate_url default_for interval_description
payment_schedule transaction_type] setup_future_usage target_date verification_method] affirm[capture_method
setup_future_usage] afterpay_clearpay[capture_method setup_future_usage] alipay[setup_future_usage] alma[capture_method]
amazon_pay[capture_method setup_future_usage] au_becs_debit[setup_future_usage target_date]
bacs_debit[mandate_options[reference_prefix] setup_future_usage target_date] bancontact[setup_future_usage]
billie[capture_method] blik[mandate_options[expires_after<2026-08-26 expires_at] setup_future_usage]
boleto[expires_after_days setup_future_usage] card[capture_method installments[enabled plan<2020-08-27[count interval
type]] request_decremental_authorization<2026-08-26 request_extended_authorization request_incremental_authorization
request_multicapture request_overcapture request_three_d_secure restrictions[brands_blocked funding_types_blocked]
setup_future_usage statement_descriptor_suffix_kana statement_descriptor_suffix_kanji] cashapp[capture_method
setup_future_usage] crypto[setup_future_usage] customer_balance[bank_transfer[eu_bank_transfer[country]
requested_address_types type] funding_type setup_future_usage] demo_pay[setup_future_usage] eps[setup_future_usage]
fpx[setup_future_usage] giropay[setup_future_usage] grabpay[setup_future_usage] ideal[setup_future_usage]
kakao_pay[capture_method setup_future_usage] klarna[capture_method setup_future_usage subscriptions[interval
interval_count name next_billing[amount date] reference]] konbini[expires_after_days setup_future_usage]
kr_card[capture_method setup_future_usage] link[capture_method setup_future_usage] mobilepay[capture_method
setup_future_usage] multibanco[setup_future_usage] naver_pay[capture_method setup_future_usage] oxxo[expires_after_days
setup_future_usage] p24[setup_future_usage tos_shown_and_accepted] pay_by_bank payco[capture_method setup_future_usage]
paynow[setup_future_usage tos_shown_and_accepted<2022-08-01] paypal[capture_method preferred_locale reference
reference_id<2026-08-26 risk_correlation_id setup_future_usage subsellers<2026-08-26] payto[mandate_options[amount
amount_type end_date payment_schedule payments_per_period purpose start_date] setup_future_usage]
pix[amount_includes_iof expires_after_seconds mandate_options[amount amount_includes_iof amount_type currency end_date
payment_schedule reference start_date] setup_future_usage] revolut_pay[capture_method setup_future_usage]
samsung_pay[capture_method setup_future_usage] satispay[capture_method] scalapay[capture_method]
sepa_debit[mandate_options[reference_prefix] setup_future_usage target_date] sequra[capture_method]
sofort[setup_future_usage] sunbit[capture_method setup_future_usage] swish[reference] twint[setup_future_usage]
upi[mandate_options[amount amount_type description end_date] setup_future_usage]
us_bank_account[financial_connections[permissions prefetch] setup_future_usage target_date verification_method]
wechat_pay[app_id client setup_future_usage]] payment_method_types<2026-08-26 permissions[update<2026-08-26[line_items
shipping_details] update_discounts<2026-08-26 update_line_items<2026-08-26 update_shipping_details]
phone_number_collection[enabled] redirect_on_completion return_url saved_payment_method_options[allow_redisplay_filters
payment_method_remove payment_method_save] setup_intent_data[description metadata[*] on_behalf_of]
shipping_address_collection[allowed_countries] shipping_options[shipping_rate
shipping_rate_data[delivery_estimate[maximum[unit value] minimum[unit value]] display_name fixed_amount[amount currency
currency_options[*[amount tax_behavior]]] metadata[*] tax_behavior tax_code type]] shipping_rates<2022-11-15 submit_type
subscription_data[application_fee_percent billing_cycle_anchor billing_cycle_anchor_config[day_of_month hour minute
month second] billing_mode[flexible[proration_discounts] type] coupon<2022-11-15 default_tax_rates description
invoice_settings[account_tax_ids custom_fields[name value] description footer issuer[account type]]
items<2022-08-01[plan quantity tax_rates] metadata[*] on_behalf_of pending_invoice_item_interval[interval
interval_count] proration_behavior transfer_data[amount_percent destination] trial_end trial_from_plan<2022-11-15
trial_period_days trial_settings[end_behavior[missing_payment_method]]] success_url tax_id_collection[enabled required]
ui_mode wallet_options[link[display]]
""",
    "checkout.session expire": """
expand
""",
    "checkout.session list": """
created[gt gte lt lte] customer customer_account customer_details[email] ending_before expand limit payment_intent
payment_link starting_after status subscription
""",
    "checkout.session list_line_items": """
ending_before expand limit starting_after
""",
    "checkout.session retrieve": """
expand
""",
    "checkout.session update": """
automatic_tax<2026-08-26[liability[account type]] collected_information[shipping_details[address[city country line1
line2 postal_code state] name]] discounts<2026-08-26[coupon coupon_data[amount_off currency duration metadata[*] name
percent_off]] expand invoice_creation<2026-08-26[invoice_data[issuer[account type]]]
line_items[adjustable_quantity[enabled maximum minimum] id metadata[*] price price_data[currency product
product_data[description images metadata[*] name tax_code tax_details[performance_location tax_code] unit_label]
recurring[interval interval_count] tax_behavior unit_amount unit_amount_decimal] quantity tax_rates] metadata[*]
payment_intent_data[description metadata[*] setup_future_usage statement_descriptor statement_descriptor_suffix]
shipping_options[shipping_rate shipping_rate_data[delivery_estimate[maximum[unit value] minimum[unit value]]
display_name fixed_amount[amount currency currency_options[*[amount tax_behavior]]] metadata[*] tax_behavior tax_code
type]] subscription_data<2026-08-26[invoice_settings[issuer[account type]] pending_invoice_item_interval[interval
interval_count] trial_end trial_period_days]
""",
    "coupon create": """
amount_off applies_to[products] currency currency_options[*[amount_off]] duration duration_in_months expand id
max_redemptions metadata[*] name percent_off redeem_by script<2026-08-26[configuration[*] id]
""",
    "coupon delete": """

""",
    "coupon list": """
created[gt gte lt lte] ending_before expand limit starting_after
""",
    "coupon retrieve": """
expand
""",
    "coupon update": """
currency_options[*[amount_off]] expand metadata[*] name
""",
    "customer create": """
address[city country line1 line2 postal_code state] balance business_name cash_balance[settings[reconciliation_mode]]
coupon<2025-02-24 description email expand individual_name invoice_prefix invoice_settings[custom_fields[name value]
default_payment_method footer rendering_options[amount_tax_display template]] metadata[*] name next_invoice_sequence
payment_method phone preferred_locales promotion_code<2025-02-24 shipping[address[city country line1 line2 postal_code
state] name phone] source tax[ip_address validate_location] tax_exempt tax_id_data[type value] test_clock validate
""",
    "customer list": """
created[gt gte lt lte] email ending_before expand limit starting_after test_clock
""",
    "customer list_payment_methods": """
allow_redisplay ending_before expand limit starting_after type
""",
    "customer retrieve": """
expand
""",
    "customer search": """
expand limit page query
""",
    "customer update": """
address[city country line1 line2 postal_code state] balance business_name cash_balance[settings[reconciliation_mode]]
coupon<2025-02-24 default_source description email expand individual_name invoice_prefix
invoice_settings[custom_fields[name value] default_payment_method footer rendering_options[amount_tax_display template]]
metadata[*] name next_invoice_sequence phone preferred_locales promotion_code<2025-02-24 shipping[address[city country
line1 line2 postal_code state] name phone] source tax[ip_address validate_location] tax_exempt trial_end<2020-08-27
validate
""",
    "dispute list": """
charge created[gt gte lt lte] ending_before expand limit payment_intent starting_after
""",
    "dispute retrieve": """
expand
""",
    "dispute update": """
evidence[access_activity_log appeal[card[reason_for_filing supporting_files]] billing_address cancellation_policy
cancellation_policy_disclosure cancellation_rebuttal customer_communication customer_email_address customer_name
customer_purchase_ip customer_signature duplicate_charge_documentation duplicate_charge_explanation duplicate_charge_id
enhanced_evidence[mastercard_compliance[fee_acknowledged]
visa_compelling_evidence_3[disputed_transaction[customer_account_id customer_device_fingerprint customer_device_id
customer_email_address customer_purchase_ip merchandise_or_services product_description shipping_address[city country
line1 line2 postal_code state]] prior_undisputed_transactions[charge customer_account_id customer_device_fingerprint
customer_device_id customer_email_address customer_purchase_ip product_description shipping_address[city country line1
line2 postal_code state]]] visa_compliance[fee_acknowledged]] product_description receipt refund_policy
refund_policy_disclosure refund_refusal_explanation service_date service_documentation shipping_address shipping_carrier
shipping_date shipping_documentation shipping_tracking_number uncategorized_file uncategorized_text] expand
intended_submission_method metadata[*] submit
""",
    "event list": """
created[gt gte lt lte] delivery_success ending_before expand limit starting_after type types
""",
    "event retrieve": """
expand
""",
    "invoice list": """
collection_method created[gt gte lt lte] customer customer_account due_date[gt gte lt lte] ending_before expand limit
starting_after status subscription
""",
    "invoice list_line_items": """
ending_before expand limit starting_after
""",
    "invoice pay": """
expand forgive mandate off_session paid_out_of_band payment_method source
""",
    "invoice retrieve": """
expand
""",
    "invoice update": """
account_tax_ids amounts_due<2026-08-26[amount days_until_due description due_date] application_fee_amount auto_advance
automatic_tax[enabled liability[account type]] automatically_finalizes_at collection_method custom_fields[name value]
days_until_due default_margins<2026-08-26 default_payment_method default_source default_tax_rates description
discounts[coupon discount discount_end<2026-08-26[duration[interval interval_count] timestamp type] promotion_code]
due_date effective_at expand footer issuer[account type] metadata[*] number on_behalf_of
payment_settings[default_mandate payment_method_options[acss_debit[mandate_options[transaction_type]
verification_method] bancontact[preferred_language] billie[company_details[registered_address[city country line1 line2
postal_code state] registered_name registration_number registration_type vat] reference] blik card[installments[enabled
plan[count interval type]] request_three_d_secure] customer_balance[bank_transfer[eu_bank_transfer[country] type]
funding_type] id_bank_transfer<2026-08-26 konbini payto[mandate_options[amount purpose]] pix[amount_includes_iof
expires_after_seconds] sepa_debit upi[mandate_options[amount amount_type description end_date]]
us_bank_account[financial_connections[filters[account_subcategories institution<2026-08-26] permissions prefetch]
verification_method]] payment_method_types] rendering[amount_tax_display pdf[page_size] template template_version]
rendering_options<2023-10-16[amount_tax_display] shipping_cost[shipping_rate
shipping_rate_data[delivery_estimate[maximum[unit value] minimum[unit value]] display_name fixed_amount[amount currency
currency_options[*[amount tax_behavior]]] metadata[*] tax_behavior tax_code type]] shipping_details[address[city country
line1 line2 postal_code state] name phone] statement_descriptor tax_percent<2020-03-02 transfer_data[amount destination]
""",
    "invoice_payment list": """
created[gt gte lt lte] ending_before expand invoice limit payment[payment_intent payment_record type] starting_after
status
""",
    "invoice_payment retrieve": """
expand
""",
    "payment_intent cancel": """
cancellation_reason expand
""",
    "payment_intent capture": """
amount_details[discount_amount enforce_arithmetic_validation line_items[discount_amount
payment_method_options[card[commodity_code] card_present[commodity_code] klarna[image_url product_url reference
subscription_reference] paypal[category description sold_by]] product_code product_name quantity tax[total_tax_amount]
unit_cost unit_of_measure] shipping[amount from_postal_code to_postal_code] surcharge<2026-08-26[amount
enforce_validation] tax[total_tax_amount]] amount_to_capture application_fee_amount expand final_capture
hooks[inputs[tax[calculation]]] metadata[*] payment_details[car_rental<2026-08-26[affiliate[name] booking_number
car_class_code car_make car_model company customer_service_phone_number days_rented delivery[mode recipient[email name
phone]] distance[amount unit] drivers[driver_identification_number driver_tax_number name] extra_charges no_show
pickup_address[city country line1 line2 postal_code state] pickup_at pickup_location_name rate_amount rate_interval
renter_name return_address[city country line1 line2 postal_code state] return_at return_location_name tax_exempt
vehicle_identification_number] car_rental_data[affiliate[code name] booking_number carrier_name
customer_service_phone_number days_rented distance[amount unit] drivers[date_of_birth[day month year]
driver_identification_number driver_tax_number name] drop_off[address[city country line1 line2 postal_code state]
location_name time] insurances[amount currency insurance_company_name insurance_type] no_show_indicator
pickup[address[city country line1 line2 postal_code state] location_name time] renter_name total[amount currency
discounts[corporate_client_code coupon maximum_free_miles_or_kilometers] extra_charges[amount type] rate_per_unit
rate_unit tax[tax_exempt_indicator tax_items[amount rate type]]] vehicle[make model odometer type vehicle_class
vehicle_identification_number]] customer_reference event_details<2026-08-26[access_controlled_venue address[city country
line1 line2 postal_code state] affiliate[name] company delivery[mode recipient[email name phone]] ends_at genre name
starts_at] flight<2026-08-26[affiliate[name] agency_number carrier delivery[mode recipient[email name phone]]
passenger_name passengers[name] segments[amount arrival_airport arrives_at carrier departs_at departure_airport
flight_number service_class] ticket_number] flight_data<2026-08-26[affiliate[code name travel_authorization_code]
booking_number computerized_reservation_system endorsements_and_restrictions insurances[amount currency
insurance_company_name insurance_type] passengers[name] segments[amount arrival[airport arrives_at city country]
carrier_code carrier_name currency departure[airport city country departs_at] exchange_ticket_number fare_basis_code
fees flight_number is_stop_over_indicator refundable service_class tax_amount ticket_number]
ticket_electronically_issued_indicator total[amount credit_reason currency discounts[corporate_client_code]
extra_charges[amount type] tax[tax_items[amount rate type]]] transaction_type] lodging<2026-08-26[address[city country
line1 line2 postal_code state] adults affiliate[name] booking_number category checkin_at checkout_at
customer_service_phone_number daily_room_rate_amount delivery[mode recipient[email name phone]] extra_charges
fire_safety_act_compliance name no_show number_of_rooms passengers[name] property_phone_number room_class room_nights
total_room_tax_amount total_tax_amount] lodging_data[accommodation[accommodation_type bed_type daily_rate_amount nights
number_of_rooms rate_type smoking_indicator] affiliate[code name] booking_number checkin_at checkout_at
customer_service_phone_number fire_safety_act_compliance_indicator guests[name] host[address[city country line1 line2
postal_code state] country_of_domicile host_reference host_type name number_of_reservations property_phone_number
registered_at] insurances[amount currency insurance_company_name insurance_type] no_show_indicator renter_id_number
renter_name total[amount cash_advances currency discounts[corporate_client_code coupon] extra_charges[amount type]
prepaid_amount tax[tax_exempt_indicator tax_items[amount rate type]]]] order_reference
subscription<2026-08-26[affiliate[name] auto_renewal billing_interval[count interval] ends_at name starts_at]]
statement_descriptor statement_descriptor_suffix transfer_data[amount]
""",
    "payment_intent confirm": """
allowed_payment_method_types amount_details[discount_amount enforce_arithmetic_validation line_items[discount_amount
payment_method_options[card[commodity_code] card_present[commodity_code] klarna[image_url product_url reference
subscription_reference] paypal[category description sold_by]] product_code product_name quantity tax[total_tax_amount]
unit_cost unit_of_measure] shipping[amount from_postal_code to_postal_code] surcharge<2026-08-26[amount
enforce_validation] tax[total_tax_amount]] amount_to_confirm application_fee_amount<2026-08-26 capture_method
confirmation_token error_on_requires_action excluded_payment_method_types expand fx_quote<2026-08-26
hooks[inputs[tax[calculation]]] mandate mandate_data[customer_acceptance[accepted_at offline online[ip_address
user_agent] type]] off_session payment_details[car_rental<2026-08-26[affiliate[name] booking_number car_class_code
car_make car_model company customer_service_phone_number days_rented delivery[mode recipient[email name phone]]
distance[amount unit] drivers[driver_identification_number driver_tax_number name] extra_charges no_show
pickup_address[city country line1 line2 postal_code state] pickup_at pickup_location_name rate_amount rate_interval
renter_name return_address[city country line1 line2 postal_code state] return_at return_location_name tax_exempt
vehicle_identification_number] car_rental_data[affiliate[code name] booking_number carrier_name
customer_service_phone_number days_rented distance[amount unit] drivers[date_of_birth[day month year]
driver_identification_number driver_tax_number name] drop_off[address[city country line1 line2 postal_code state]
location_name time] insurances[amount currency insurance_company_name insurance_type] no_show_indicator
pickup[address[city country line1 line2 postal_code state] location_name time] renter_name total[amount currency
discounts[corporate_client_code coupon maximum_free_miles_or_kilometers] extra_charges[amount type] rate_per_unit
rate_unit tax[tax_exempt_indicator tax_items[amount rate type]]] vehicle[make model odometer type vehicle_class
vehicle_identification_number]] customer_reference event_details<2026-08-26[access_controlled_venue address[city country
line1 line2 postal_code state] affiliate[name] company delivery[mode recipient[email name phone]] ends_at genre name
starts_at] flight<2026-08-26[affiliate[name] agency_number carrier delivery[mode recipient[email name phone]]
passenger_name passengers[name] segments[amount arrival_airport arrives_at carrier departs_at departure_airport
flight_number service_class] ticket_number] flight_data<2026-08-26[affiliate[code name travel_authorization_code]
booking_number computerized_reservation_system endorsements_and_restrictions insurances[amount currency
insurance_company_name insurance_type] passengers[name] segments[amount arrival[airport arrives_at city country]
carrier_code carrier_name currency departure[airport city country departs_at] exchange_ticket_number fare_basis_code
fees flight_number is_stop_over_indicator refundable service_class tax_amount ticket_number]
ticket_electronically_issued_indicator total[amount credit_reason currency discounts[corporate_client_code]
extra_charges[amount type] tax[tax_items[amount rate type]]] transaction_type] lodging<2026-08-26[address[city country
line1 line2 postal_code state] adults affiliate[name] booking_number category checkin_at checkout_at
customer_service_phone_number daily_room_rate_amount delivery[mode recipient[email name phone]] extra_charges
fire_safety_act_compliance name no_show number_of_rooms passengers[name] property_phone_number room_class room_nights
total_room_tax_amount total_tax_amount] lodging_data[accommodation[accommodation_type bed_type daily_rate_amount nights
number_of_rooms rate_type smoking_indicator] affiliate[code name] booking_number checkin_at checkout_at
customer_service_phone_number fire_safety_act_compliance_indicator guests[name] host[address[city country line1 line2
postal_code state] country_of_domicile host_reference host_type name number_of_reservations property_phone_number
registered_at] insurances[amount currency insurance_company_name insurance_type] no_show_indicator renter_id_number
renter_name total[amount cash_advances currency discounts[corporate_client_code coupon] extra_charges[amount type]
prepaid_amount tax[tax_exempt_indicator tax_items[amount rate type]]]] order_reference
subscription<2026-08-26[affiliate[name] auto_renewal billing_interval[count interval] ends_at name starts_at]]
payment_method payment_method_data[acss_debit[account_number institution_number transit_number] affirm afterpay_clearpay
alipay allow_redisplay alma amazon_pay au_becs_debit[account_number bsb_number] bacs_debit[account_number sort_code]
bancontact billie billing_details[address[city country line1 line2 postal_code state] email name phone tax_id] bizum
blik boleto[tax_id] cashapp crypto customer_balance eps[bank] fpx[account_holder_type bank] giropay gopay<2026-08-26
grabpay id_bank_transfer<2026-08-26[bank] ideal[bank] interac_present kakao_pay klarna[dob[day month year]] konbini
kr_card link mb_way metadata[*] mobilepay multibanco naver_pay[funding] nz_bank_account[account_holder_name
account_number bank_code branch_code reference suffix] oxxo p24[bank] pay_by_bank payco paynow paypal paypay
payto[account_number bsb_number pay_id] pix promptpay qris<2026-08-26 radar_options[session] rechnung<2026-08-26[dob[day
month year]] revolut_pay samsung_pay satispay scalapay sepa_debit[iban] sequra shared_payment_granted_token<2026-08-26
shopeepay<2026-08-26 sofort[country] stripe_balance<2026-08-26[account] sunbit swish twint type
upi[mandate_options[amount amount_type description end_date]] us_bank_account[account_holder_type account_number
account_type financial_connections_account routing_number token] wechat_pay wero zip]
payment_method_options[acss_debit[mandate_options[custom_mandate_url interval_description payment_schedule
transaction_type] setup_future_usage target_date verification_method] affirm[capture_method preferred_locale
setup_future_usage] afterpay_clearpay[capture_method reference setup_future_usage] alipay[setup_future_usage]
alma[capture_method] amazon_pay[capture_method setup_future_usage] au_becs_debit[setup_future_usage target_date]
bacs_debit[mandate_options[reference_prefix] setup_future_usage target_date] bancontact[preferred_language
setup_future_usage] billie[capture_method company_details[registered_address[city country line1 line2 postal_code state]
registered_name registration_number registration_type vat] reference] bizum blik[code mandate_options[expires_at]
setup_future_usage] boleto[expires_after_days setup_future_usage] card[capture_method cvc_token installments[enabled
plan[count interval type]] mandate_options[amount amount_type description end_date interval interval_count reference
start_date supported_types] moto network request_decremental_authorization<2026-08-26 request_extended_authorization
request_incremental_authorization request_multicapture request_overcapture request_partial_authorization<2026-08-26
request_three_d_secure require_cvc_recollection setup_credential_usage setup_future_usage
statement_descriptor_suffix_kana statement_descriptor_suffix_kanji statement_details<2026-08-26[address[city country
line1 line2 postal_code state] phone] stored_credential_usage three_d_secure[ares_trans_status cryptogram
electronic_commerce_indicator exemption_indicator network_options[cartes_bancaires[cb_avalgo cb_exemption cb_score]]
requestor_challenge_indicator transaction_id version]] card_present[capture_method request_extended_authorization
request_incremental_authorization<2023-10-16 request_incremental_authorization_support routing[requested_priority]]
cashapp[capture_method setup_future_usage] crypto[setup_future_usage]
customer_balance[bank_transfer[eu_bank_transfer[country] requested_address_types type] funding_type setup_future_usage]
eps[setup_future_usage] fpx[setup_future_usage] giropay[setup_future_usage] gopay<2026-08-26[setup_future_usage]
grabpay[setup_future_usage] id_bank_transfer<2026-08-26[expires_after expires_at setup_future_usage]
ideal[setup_future_usage] interac_present kakao_pay[capture_method setup_future_usage] klarna[capture_method
on_demand[average_amount maximum_amount minimum_amount purchase_interval purchase_interval_count] preferred_locale
setup_future_usage subscriptions[interval interval_count name next_billing[amount date] reference]
supplementary_purchase_data<2026-08-26[bus_reservation_details[affiliate_name arrival[address[city country postal_code
region street_address street_address2] arrival_location] carrier_name currency departure[address[city country
postal_code region street_address street_address2] departs_at departure_location] insurances[currency
insurance_company_name insurance_type price] passengers[family_name given_name] price ticket_class]
event_reservation_details[access_controlled_venue address[city country postal_code region street_address
street_address2] affiliate_name ends_at event_company_name event_name event_type insurances[currency
insurance_company_name insurance_type price] starts_at venue_name] ferry_reservation_details[affiliate_name
arrival[address[city country postal_code region street_address street_address2] arrival_location] carrier_name currency
departure[address[city country postal_code region street_address street_address2] departs_at departure_location]
insurances[currency insurance_company_name insurance_type price] passengers[family_name given_name] price ticket_class]
insurances[currency insurance_company_name insurance_type price] marketplace_sellers[line_item_references
marketplace_seller_address[city country postal_code region street_address street_address2] marketplace_seller_name
marketplace_seller_reference number_of_transactions product_category seller_last_login_at seller_rating
seller_registered_at seller_updated_at shipping_references volume_of_transactions]
round_trip_reservation_details[affiliate_name arrival[address[city country postal_code region street_address
street_address2] arrival_location] carrier_name currency departure[address[city country postal_code region
street_address street_address2] departs_at departure_location] insurances[currency insurance_company_name insurance_type
price] passengers[family_name given_name] price ticket_class] train_reservation_details[affiliate_name
arrival[address[city country postal_code region street_address street_address2] arrival_location] carrier_name currency
departure[address[city country postal_code region street_address street_address2] departs_at departure_location]
insurances[currency insurance_company_name insurance_type price] passengers[family_name given_name] price ticket_class]
vouchers[affiliate_name ends_at starts_at voucher_company voucher_name voucher_type]]] konbini[confirmation_number
expires_after_days expires_at product_description setup_future_usage] kr_card[capture_method setup_future_usage]
link[capture_method persistent_token setup_future_usage] mb_way[setup_future_usage] mobilepay[capture_method
setup_future_usage] multibanco[setup_future_usage] naver_pay[capture_method setup_future_usage]
nz_bank_account[setup_future_usage target_date] oxxo[expires_after_days setup_future_usage] p24[setup_future_usage
tos_shown_and_accepted] pay_by_bank payco[capture_method setup_future_usage] paynow[setup_future_usage]
paypal[capture_method line_items<2026-08-26[category description name quantity sku sold_by tax[amount behavior]
unit_amount] preferred_locale reference reference_id<2026-08-26 risk_correlation_id setup_future_usage
subsellers<2026-08-26] paypay[capture_method<2026-08-26] payto[mandate_options[amount amount_type end_date
payment_schedule payments_per_period purpose] setup_future_usage] pix[amount_includes_iof expires_after_seconds
expires_at mandate_options[amount amount_includes_iof amount_type currency end_date payment_schedule reference
start_date] setup_future_usage] promptpay[setup_future_usage] qris<2026-08-26[setup_future_usage] rechnung<2026-08-26
revolut_pay[capture_method setup_future_usage] samsung_pay[capture_method setup_future_usage] satispay[capture_method
setup_future_usage] scalapay[capture_method] sepa_debit[mandate_options[reference_prefix] setup_future_usage
target_date] sequra[capture_method setup_future_usage] shopeepay<2026-08-26[setup_future_usage]
sofort[preferred_language setup_future_usage] stripe_balance<2026-08-26[setup_future_usage] sunbit[capture_method
setup_future_usage] swish[reference setup_future_usage] twint[setup_future_usage] upi[mandate_options[amount amount_type
description end_date] setup_future_usage] us_bank_account[financial_connections[filters[account_subcategories
institution<2026-08-26] manual_entry<2026-08-26[mode] permissions prefetch return_url]
mandate_options[collection_method] networks[requested] preferred_settlement_speed<2026-02-25 setup_future_usage
target_date transaction_purpose verification_method] wechat_pay[app_id client setup_future_usage]
wero[setup_future_usage] zip[setup_future_usage]] payment_method_types<2026-08-26 radar_options[is_free_trial referrer
session] receipt_email return_url save_payment_method<2020-03-02 setup_future_usage shipping[address[city country line1
line2 postal_code state] carrier name phone tracking_number] source<2020-03-02 use_stripe_sdk
""",
    "payment_intent create": """
allowed_payment_method_types amount amount_details[discount_amount enforce_arithmetic_validation
line_items[discount_amount payment_method_options[card[commodity_code] card_present[commodity_code] klarna[image_url
product_url reference subscription_reference] paypal[category description sold_by]] product_code product_name quantity
tax[total_tax_amount] unit_cost unit_of_measure] shipping[amount from_postal_code to_postal_code]
surcharge<2026-08-26[amount enforce_validation] tax[total_tax_amount]] application_fee_amount
automatic_payment_methods[allow_redirects enabled] capture_method confirm confirmation_method confirmation_token
currency customer customer_account description error_on_requires_action excluded_payment_method_types expand
fx_quote<2026-08-26 hooks[inputs[tax[calculation]]] mandate mandate_data[customer_acceptance[accepted_at offline
online[ip_address user_agent] type]] metadata[*] off_session on_behalf_of
payment_details[car_rental<2026-08-26[affiliate[name] booking_number car_class_code car_make car_model company
customer_service_phone_number days_rented delivery[mode recipient[email name phone]] distance[amount unit]
drivers[driver_identification_number driver_tax_number name] extra_charges no_show pickup_address[city country line1
line2 postal_code state] pickup_at pickup_location_name rate_amount rate_interval renter_name return_address[city
country line1 line2 postal_code state] return_at return_location_name tax_exempt vehicle_identification_number]
car_rental_data[affiliate[code name] booking_number carrier_name customer_service_phone_number days_rented
distance[amount unit] drivers[date_of_birth[day month year] driver_identification_number driver_tax_number name]
drop_off[address[city country line1 line2 postal_code state] location_name time] insurances[amount currency
insurance_company_name insurance_type] no_show_indicator pickup[address[city country line1 line2 postal_code state]
location_name time] renter_name total[amount currency discounts[corporate_client_code coupon
maximum_free_miles_or_kilometers] extra_charges[amount type] rate_per_unit rate_unit tax[tax_exempt_indicator
tax_items[amount rate type]]] vehicle[make model odometer type vehicle_class vehicle_identification_number]]
customer_reference event_details<2026-08-26[access_controlled_venue address[city country line1 line2 postal_code state]
affiliate[name] company delivery[mode recipient[email name phone]] ends_at genre name starts_at]
flight<2026-08-26[affiliate[name] agency_number carrier delivery[mode recipient[email name phone]] passenger_name
passengers[name] segments[amount arrival_airport arrives_at carrier departs_at departure_airport flight_number
service_class] ticket_number] flight_data<2026-08-26[affiliate[code name travel_authorization_code] booking_number
computerized_reservation_system endorsements_and_restrictions insurances[amount currency insurance_company_name
insurance_type] passengers[name] segments[amount arrival[airport arrives_at city country] carrier_code carrier_name
currency departure[airport city country departs_at] exchange_ticket_number fare_basis_code fees flight_number
is_stop_over_indicator refundable service_class tax_amount ticket_number] ticket_electronically_issued_indicator
total[amount credit_reason currency discounts[corporate_client_code] extra_charges[amount type] tax[tax_items[amount
rate type]]] transaction_type] lodging<2026-08-26[address[city country line1 line2 postal_code state] adults
affiliate[name] booking_number category checkin_at checkout_at customer_service_phone_number daily_room_rate_amount
delivery[mode recipient[email name phone]] extra_charges fire_safety_act_compliance name no_show number_of_rooms
passengers[name] property_phone_number room_class room_nights total_room_tax_amount total_tax_amount]
lodging_data[accommodation[accommodation_type bed_type daily_rate_amount nights number_of_rooms rate_type
smoking_indicator] affiliate[code name] booking_number checkin_at checkout_at customer_service_phone_number
fire_safety_act_compliance_indicator guests[name] host[address[city country line1 line2 postal_code state]
country_of_domicile host_reference host_type name number_of_reservations property_phone_number registered_at]
insurances[amount currency insurance_company_name insurance_type] no_show_indicator renter_id_number renter_name
total[amount cash_advances currency discounts[corporate_client_code coupon] extra_charges[amount type] prepaid_amount
tax[tax_exempt_indicator tax_items[amount rate type]]]] order_reference subscription<2026-08-26[affiliate[name]
auto_renewal billing_interval[count interval] ends_at name starts_at]] payment_method payment_method_configuration
payment_method_data[acss_debit[account_number institution_number transit_number] affirm afterpay_clearpay alipay
allow_redisplay alma amazon_pay au_becs_debit[account_number bsb_number] bacs_debit[account_number sort_code] bancontact
billie billing_details[address[city country line1 line2 postal_code state] email name phone tax_id] bizum blik
boleto[tax_id] cashapp crypto customer_balance eps[bank] fpx[account_holder_type bank] giropay gopay<2026-08-26 grabpay
id_bank_transfer<2026-08-26[bank] ideal[bank] interac_present kakao_pay klarna[dob[day month year]] konbini kr_card link
mb_way metadata[*] mobilepay multibanco naver_pay[funding] nz_bank_account[account_holder_name account_number bank_code
branch_code reference suffix] oxxo p24[bank] pay_by_bank payco paynow paypal paypay payto[account_number bsb_number
pay_id] pix promptpay qris<2026-08-26 radar_options[session] rechnung<2026-08-26[dob[day month year]] revolut_pay
samsung_pay satispay scalapay sepa_debit[iban] sequra shared_payment_granted_token<2026-08-26 shopeepay<2026-08-26
sofort[country] stripe_balance<2026-08-26[account] sunbit swish twint type upi[mandate_options[amount amount_type
description end_date]] us_bank_account[account_holder_type account_number account_type financial_connections_account
routing_number token] wechat_pay wero zip] payment_method_options[acss_debit[mandate_options[custom_mandate_url
interval_description payment_schedule transaction_type] setup_future_usage target_date verification_method]
affirm[capture_method preferred_locale setup_future_usage] afterpay_clearpay[capture_method reference
setup_future_usage] alipay[setup_future_usage] alma[capture_method] amazon_pay[capture_method setup_future_usage]
au_becs_debit[setup_future_usage target_date] bacs_debit[mandate_options[reference_prefix] setup_future_usage
target_date] bancontact[preferred_language setup_future_usage] billie[capture_method
company_details[registered_address[city country line1 line2 postal_code state] registered_name registration_number
registration_type vat] reference] bizum blik[code mandate_options[expires_at] setup_future_usage]
boleto[expires_after_days setup_future_usage] card[capture_method cvc_token installments[enabled plan[count interval
type]] mandate_options[amount amount_type description end_date interval interval_count reference start_date
supported_types] moto network request_decremental_authorization<2026-08-26 request_extended_authorization
request_incremental_authorization request_multicapture request_overcapture request_partial_authorization<2026-08-26
request_three_d_secure require_cvc_recollection setup_credential_usage setup_future_usage
statement_descriptor_suffix_kana statement_descriptor_suffix_kanji statement_details<2026-08-26[address[city country
line1 line2 postal_code state] phone] stored_credential_usage three_d_secure[ares_trans_status cryptogram
electronic_commerce_indicator exemption_indicator network_options[cartes_bancaires[cb_avalgo cb_exemption cb_score]]
requestor_challenge_indicator transaction_id version]] card_present[capture_method request_extended_authorization
request_incremental_authorization<2023-10-16 request_incremental_authorization_support routing[requested_priority]]
cashapp[capture_method setup_future_usage] crypto[setup_future_usage]
customer_balance[bank_transfer[eu_bank_transfer[country] requested_address_types type] funding_type setup_future_usage]
eps[setup_future_usage] fpx[setup_future_usage] giropay[setup_future_usage] gopay<2026-08-26[setup_future_usage]
grabpay[setup_future_usage] id_bank_transfer<2026-08-26[expires_after expires_at setup_future_usage]
ideal[setup_future_usage] interac_present kakao_pay[capture_method setup_future_usage] klarna[capture_method
on_demand[average_amount maximum_amount minimum_amount purchase_interval purchase_interval_count] preferred_locale
setup_future_usage subscriptions[interval interval_count name next_billing[amount date] reference]
supplementary_purchase_data<2026-08-26[bus_reservation_details[affiliate_name arrival[address[city country postal_code
region street_address street_address2] arrival_location] carrier_name currency departure[address[city country
postal_code region street_address street_address2] departs_at departure_location] insurances[currency
insurance_company_name insurance_type price] passengers[family_name given_name] price ticket_class]
event_reservation_details[access_controlled_venue address[city country postal_code region street_address
street_address2] affiliate_name ends_at event_company_name event_name event_type insurances[currency
insurance_company_name insurance_type price] starts_at venue_name] ferry_reservation_details[affiliate_name
arrival[address[city country postal_code region street_address street_address2] arrival_location] carrier_name currency
departure[address[city country postal_code region street_address street_address2] departs_at departure_location]
insurances[currency insurance_company_name insurance_type price] passengers[family_name given_name] price ticket_class]
insurances[currency insurance_company_name insurance_type price] marketplace_sellers[line_item_references
marketplace_seller_address[city country postal_code region street_address street_address2] marketplace_seller_name
marketplace_seller_reference number_of_transactions product_category seller_last_login_at seller_rating
seller_registered_at seller_updated_at shipping_references volume_of_transactions]
round_trip_reservation_details[affiliate_name arrival[address[city country postal_code region street_address
street_address2] arrival_location] carrier_name currency departure[address[city country postal_code region
street_address street_address2] departs_at departure_location] insurances[currency insurance_company_name insurance_type
price] passengers[family_name given_name] price ticket_class] train_reservation_details[affiliate_name
arrival[address[city country postal_code region street_address street_address2] arrival_location] carrier_name currency
departure[address[city country postal_code region street_address street_address2] departs_at departure_location]
insurances[currency insurance_company_name insurance_type price] passengers[family_name given_name] price ticket_class]
vouchers[affiliate_name ends_at starts_at voucher_company voucher_name voucher_type]]] konbini[confirmation_number
expires_after_days expires_at product_description setup_future_usage] kr_card[capture_method setup_future_usage]
link[capture_method persistent_token setup_future_usage] mb_way[setup_future_usage] mobilepay[capture_method
setup_future_usage] multibanco[setup_future_usage] naver_pay[capture_method setup_future_usage]
nz_bank_account[setup_future_usage target_date] oxxo[expires_after_days setup_future_usage] p24[setup_future_usage
tos_shown_and_accepted] pay_by_bank payco[capture_method setup_future_usage] paynow[setup_future_usage]
paypal[capture_method line_items<2026-08-26[category description name quantity sku sold_by tax[amount behavior]
unit_amount] preferred_locale reference reference_id<2026-08-26 risk_correlation_id setup_future_usage
subsellers<2026-08-26] paypay[capture_method<2026-08-26] payto[mandate_options[amount amount_type end_date
payment_schedule payments_per_period purpose] setup_future_usage] pix[amount_includes_iof expires_after_seconds
expires_at mandate_options[amount amount_includes_iof amount_type currency end_date payment_schedule reference
start_date] setup_future_usage] promptpay[setup_future_usage] qris<2026-08-26[setup_future_usage] rechnung<2026-08-26
revolut_pay[capture_method setup_future_usage] samsung_pay[capture_method setup_future_usage] satispay[capture_method
setup_future_usage] scalapay[capture_method] sepa_debit[mandate_options[reference_prefix] setup_future_usage
target_date] sequra[capture_method setup_future_usage] shopeepay<2026-08-26[setup_future_usage]
sofort[preferred_language setup_future_usage] stripe_balance<2026-08-26[setup_future_usage] sunbit[capture_method
setup_future_usage] swish[reference setup_future_usage] twint[setup_future_usage] upi[mandate_options[amount amount_type
description end_date] setup_future_usage] us_bank_account[financial_connections[filters[account_subcategories
institution<2026-08-26] manual_entry<2026-08-26[mode] permissions prefetch return_url]
mandate_options[collection_method] networks[requested] preferred_settlement_speed<2026-02-25 setup_future_usage
target_date transaction_purpose verification_method] wechat_pay[app_id client setup_future_usage]
wero[setup_future_usage] zip[setup_future_usage]] payment_method_types<2026-08-26 radar_options[is_free_trial referrer
session] receipt_email return_url save_payment_method<2020-03-02 secret_key_confirmation<2026-08-26 setup_future_usage
shipping[address[city country line1 line2 postal_code state] carrier name phone tracking_number] source<2020-03-02
statement_descriptor statement_descriptor_suffix transfer_data[amount description destination metadata[*]
payment_data[description metadata[*]]] transfer_group use_stripe_sdk
""",
    "payment_intent list": """
created[gt gte lt lte] customer customer_account ending_before expand limit starting_after
""",
    "payment_intent retrieve": """
client_secret expand
""",
    "payment_intent update": """
allowed_payment_method_types amount amount_details[discount_amount enforce_arithmetic_validation
line_items[discount_amount payment_method_options[card[commodity_code] card_present[commodity_code] klarna[image_url
product_url reference subscription_reference] paypal[category description sold_by]] product_code product_name quantity
tax[total_tax_amount] unit_cost unit_of_measure] shipping[amount from_postal_code to_postal_code]
surcharge<2026-08-26[amount enforce_validation] tax[total_tax_amount]] application_fee_amount capture_method currency
customer customer_account description excluded_payment_method_types expand fx_quote<2026-08-26
hooks[inputs[tax[calculation]]] mandate_data<2026-08-26[customer_acceptance[online[ip_address user_agent] type]]
metadata[*] payment_details[car_rental<2026-08-26[affiliate[name] booking_number car_class_code car_make car_model
company customer_service_phone_number days_rented delivery[mode recipient[email name phone]] distance[amount unit]
drivers[driver_identification_number driver_tax_number name] extra_charges no_show pickup_address[city country line1
line2 postal_code state] pickup_at pickup_location_name rate_amount rate_interval renter_name return_address[city
country line1 line2 postal_code state] return_at return_location_name tax_exempt vehicle_identification_number]
car_rental_data[affiliate[code name] booking_number carrier_name customer_service_phone_number days_rented
distance[amount unit] drivers[date_of_birth[day month year] driver_identification_number driver_tax_number name]
drop_off[address[city country line1 line2 postal_code state] location_name time] insurances[amount currency
insurance_company_name insurance_type] no_show_indicator pickup[address[city country line1 line2 postal_code state]
location_name time] renter_name total[amount currency discounts[corporate_client_code coupon
maximum_free_miles_or_kilometers] extra_charges[amount type] rate_per_unit rate_unit tax[tax_exempt_indicator
tax_items[amount rate type]]] vehicle[make model odometer type vehicle_class vehicle_identification_number]]
customer_reference event_details<2026-08-26[access_controlled_venue address[city country line1 line2 postal_code state]
affiliate[name] company delivery[mode recipient[email name phone]] ends_at genre name starts_at]
flight<2026-08-26[affiliate[name] agency_number carrier delivery[mode recipient[email name phone]] passenger_name
passengers[name] segments[amount arrival_airport arrives_at carrier departs_at departure_airport flight_number
service_class] ticket_number] flight_data<2026-08-26[affiliate[code name travel_authorization_code] booking_number
computerized_reservation_system endorsements_and_restrictions insurances[amount currency insurance_company_name
insurance_type] passengers[name] segments[amount arrival[airport arrives_at city country] carrier_code carrier_name
currency departure[airport city country departs_at] exchange_ticket_number fare_basis_code fees flight_number
is_stop_over_indicator refundable service_class tax_amount ticket_number] ticket_electronically_issued_indicator
total[amount credit_reason currency discounts[corporate_client_code] extra_charges[amount type] tax[tax_items[amount
rate type]]] transaction_type] lodging<2026-08-26[address[city country line1 line2 postal_code state] adults
affiliate[name] booking_number category checkin_at checkout_at customer_service_phone_number daily_room_rate_amount
delivery[mode recipient[email name phone]] extra_charges fire_safety_act_compliance name no_show number_of_rooms
passengers[name] property_phone_number room_class room_nights total_room_tax_amount total_tax_amount]
lodging_data[accommodation[accommodation_type bed_type daily_rate_amount nights number_of_rooms rate_type
smoking_indicator] affiliate[code name] booking_number checkin_at checkout_at customer_service_phone_number
fire_safety_act_compliance_indicator guests[name] host[address[city country line1 line2 postal_code state]
country_of_domicile host_reference host_type name number_of_reservations property_phone_number registered_at]
insurances[amount currency insurance_company_name insurance_type] no_show_indicator renter_id_number renter_name
total[amount cash_advances currency discounts[corporate_client_code coupon] extra_charges[amount type] prepaid_amount
tax[tax_exempt_indicator tax_items[amount rate type]]]] order_reference subscription<2026-08-26[affiliate[name]
auto_renewal billing_interval[count interval] ends_at name starts_at]] payment_method payment_method_configuration
payment_method_data[acss_debit[account_number institution_number transit_number] affirm afterpay_clearpay alipay
allow_redisplay alma amazon_pay au_becs_debit[account_number bsb_number] bacs_debit[account_number sort_code] bancontact
billie billing_details[address[city country line1 line2 postal_code state] email name phone tax_id] bizum blik
boleto[tax_id] cashapp crypto customer_balance eps[bank] fpx[account_holder_type bank] giropay gopay<2026-08-26 grabpay
id_bank_transfer<2026-08-26[bank] ideal[bank] interac_present kakao_pay klarna[dob[day month year]] konbini kr_card link
mb_way metadata[*] mobilepay multibanco naver_pay[funding] nz_bank_account[account_holder_name account_number bank_code
branch_code reference suffix] oxxo p24[bank] pay_by_bank payco paynow paypal paypay payto[account_number bsb_number
pay_id] pix promptpay qris<2026-08-26 radar_options[session] rechnung<2026-08-26[dob[day month year]] revolut_pay
samsung_pay satispay scalapay sepa_debit[iban] sequra shared_payment_granted_token<2026-08-26 shopeepay<2026-08-26
sofort[country] stripe_balance<2026-08-26[account] sunbit swish twint type upi[mandate_options[amount amount_type
description end_date]] us_bank_account[account_holder_type account_number account_type financial_connections_account
routing_number token] wechat_pay wero zip] payment_method_options[acss_debit[mandate_options[custom_mandate_url
interval_description payment_schedule transaction_type] setup_future_usage target_date verification_method]
affirm[capture_method preferred_locale setup_future_usage] afterpay_clearpay[capture_method reference
setup_future_usage] alipay[setup_future_usage] alma[capture_method] amazon_pay[capture_method setup_future_usage]
au_becs_debit[setup_future_usage target_date] bacs_debit[mandate_options[reference_prefix] setup_future_usage
target_date] bancontact[preferred_language setup_future_usage] billie[capture_method
company_details[registered_address[city country line1 line2 postal_code state] registered_name registration_number
registration_type vat] reference] bizum blik[code mandate_options[expires_at] setup_future_usage]
boleto[expires_after_days setup_future_usage] card[capture_method cvc_token installments[enabled plan[count interval
type]] mandate_options[amount amount_type description end_date interval interval_count reference start_date
supported_types] moto network request_decremental_authorization<2026-08-26 request_extended_authorization
request_incremental_authorization request_multicapture request_overcapture request_partial_authorization<2026-08-26
request_three_d_secure require_cvc_recollection setup_credential_usage setup_future_usage
statement_descriptor_suffix_kana statement_descriptor_suffix_kanji statement_details<2026-08-26[address[city country
line1 line2 postal_code state] phone] stored_credential_usage three_d_secure[ares_trans_status cryptogram
electronic_commerce_indicator exemption_indicator network_options[cartes_bancaires[cb_avalgo cb_exemption cb_score]]
requestor_challenge_indicator transaction_id version]] card_present[capture_method request_extended_authorization
request_incremental_authorization<2023-10-16 request_incremental_authorization_support routing[requested_priority]]
cashapp[capture_method setup_future_usage] crypto[setup_future_usage]
customer_balance[bank_transfer[eu_bank_transfer[country] requested_address_types type] funding_type setup_future_usage]
eps[setup_future_usage] fpx[setup_future_usage] giropay[setup_future_usage] gopay<2026-08-26[setup_future_usage]
grabpay[setup_future_usage] id_bank_transfer<2026-08-26[expires_after expires_at setup_future_usage]
ideal[setup_future_usage] interac_present kakao_pay[capture_method setup_future_usage] klarna[capture_method
on_demand[average_amount maximum_amount minimum_amount purchase_interval purchase_interval_count] preferred_locale
setup_future_usage subscriptions[interval interval_count name next_billing[amount date] reference]
supplementary_purchase_data<2026-08-26[bus_reservation_details[affiliate_name arrival[address[city country postal_code
region street_address street_address2] arrival_location] carrier_name currency departure[address[city country
postal_code region street_address street_address2] departs_at departure_location] insurances[currency
insurance_company_name insurance_type price] passengers[family_name given_name] price ticket_class]
event_reservation_details[access_controlled_venue address[city country postal_code region street_address
street_address2] affiliate_name ends_at event_company_name event_name event_type insurances[currency
insurance_company_name insurance_type price] starts_at venue_name] ferry_reservation_details[affiliate_name
arrival[address[city country postal_code region street_address street_address2] arrival_location] carrier_name currency
departure[address[city country postal_code region street_address street_address2] departs_at departure_location]
insurances[currency insurance_company_name insurance_type price] passengers[family_name given_name] price ticket_class]
insurances[currency insurance_company_name insurance_type price] marketplace_sellers[line_item_references
marketplace_seller_address[city country postal_code region street_address street_address2] marketplace_seller_name
marketplace_seller_reference number_of_transactions product_category seller_last_login_at seller_rating
seller_registered_at seller_updated_at shipping_references volume_of_transactions]
round_trip_reservation_details[affiliate_name arrival[address[city country postal_code region street_address
street_address2] arrival_location] carrier_name currency departure[address[city country postal_code region
street_address street_address2] departs_at departure_location] insurances[currency insurance_company_name insurance_type
price] passengers[family_name given_name] price ticket_class] train_reservation_details[affiliate_name
arrival[address[city country postal_code region street_address street_address2] arrival_location] carrier_name currency
departure[address[city country postal_code region street_address street_address2] departs_at departure_location]
insurances[currency insurance_company_name insurance_type price] passengers[family_name given_name] price ticket_class]
vouchers[affiliate_name ends_at starts_at voucher_company voucher_name voucher_type]]] konbini[confirmation_number
expires_after_days expires_at product_description setup_future_usage] kr_card[capture_method setup_future_usage]
link[capture_method persistent_token setup_future_usage] mb_way[setup_future_usage] mobilepay[capture_method
setup_future_usage] multibanco[setup_future_usage] naver_pay[capture_method setup_future_usage]
nz_bank_account[setup_future_usage target_date] oxxo[expires_after_days setup_future_usage] p24[setup_future_usage
tos_shown_and_accepted] pay_by_bank payco[capture_method setup_future_usage] paynow[setup_future_usage]
paypal[capture_method line_items<2026-08-26[category description name quantity sku sold_by tax[amount behavior]
unit_amount] preferred_locale reference reference_id<2026-08-26 risk_correlation_id setup_future_usage
subsellers<2026-08-26] paypay[capture_method<2026-08-26] payto[mandate_options[amount amount_type end_date
payment_schedule payments_per_period purpose] setup_future_usage] pix[amount_includes_iof expires_after_seconds
expires_at mandate_options[amount amount_includes_iof amount_type currency end_date payment_schedule reference
start_date] setup_future_usage] promptpay[setup_future_usage] qris<2026-08-26[setup_future_usage] rechnung<2026-08-26
revolut_pay[capture_method setup_future_usage] samsung_pay[capture_method setup_future_usage] satispay[capture_method
setup_future_usage] scalapay[capture_method] sepa_debit[mandate_options[reference_prefix] setup_future_usage
target_date] sequra[capture_method setup_future_usage] shopeepay<2026-08-26[setup_future_usage]
sofort[preferred_language setup_future_usage] stripe_balance<2026-08-26[setup_future_usage] sunbit[capture_method
setup_future_usage] swish[reference setup_future_usage] twint[setup_future_usage] upi[mandate_options[amount amount_type
description end_date] setup_future_usage] us_bank_account[financial_connections[filters[account_subcategories
institution<2026-08-26] manual_entry<2026-08-26[mode] permissions prefetch return_url]
mandate_options[collection_method] networks[requested] preferred_settlement_speed<2026-02-25 setup_future_usage
target_date transaction_purpose verification_method] wechat_pay[app_id client setup_future_usage]
wero[setup_future_usage] zip[setup_future_usage]] payment_method_types<2026-08-26 receipt_email
save_payment_method<2020-03-02 setup_future_usage shipping[address[city country line1 line2 postal_code state] carrier
name phone tracking_number] source<2020-03-02 statement_descriptor statement_descriptor_suffix transfer_data[amount
description metadata[*] payment_data[description metadata[*]]] transfer_group
""",
    "payment_method attach": """
customer customer_account expand
""",
    "payment_method detach": """
expand
""",
    "payment_method list": """
allow_redisplay customer customer_account ending_before expand limit starting_after type
""",
    "payment_method retrieve": """
expand
""",
    "payment_method update": """
acss_debit<2022-11-15 affirm<2022-11-15 allow_redisplay au_becs_debit<2022-11-15 bacs_debit<2022-11-15
billing_details[address[city country line1 line2 postal_code state] email name phone tax_id] blik<2022-11-15
card[exp_month exp_year networks[preferred]] cashapp<2022-11-15 expand link<2025-08-27 metadata[*]
naver_pay<2025-02-24[funding] pay_by_bank<2025-08-27 payto<2026-08-26[account_number bsb_number pay_id]
sepa_debit<2022-11-15 us_bank_account[account_holder_type account_type] zip<2022-11-15
""",
    "price create": """
active billing_scheme currency currency_options[*[custom_unit_amount[enabled maximum minimum preset] tax_behavior
tiers[flat_amount flat_amount_decimal unit_amount unit_amount_decimal up_to] unit_amount unit_amount_decimal]]
custom_unit_amount[enabled maximum minimum preset] expand lookup_key metadata[*] nickname product product_data[active id
metadata[*] name statement_descriptor tax_code tax_details[performance_location tax_code] unit_label]
recurring[aggregate_usage<2025-02-24 interval interval_count meter trial_period_days usage_type] tax_behavior
tiers[flat_amount flat_amount_decimal unit_amount unit_amount_decimal up_to] tiers_mode transfer_lookup_key
transform_quantity[divide_by round] unit_amount unit_amount_decimal
""",
    "price list": """
active created[gt gte lt lte] currency ending_before expand limit lookup_keys product recurring[interval meter
usage_type] starting_after type
""",
    "price retrieve": """
expand
""",
    "price update": """
active currency_options[*[custom_unit_amount[enabled maximum minimum preset] tax_behavior tiers[flat_amount
flat_amount_decimal unit_amount unit_amount_decimal up_to] unit_amount unit_amount_decimal]] expand lookup_key
metadata[*] migrate_to<2026-08-26[behavior effective_after price] nickname recurring<2022-11-15[trial_period_days]
tax_behavior transfer_lookup_key
""",
    "product create": """
active attributes<2022-11-15 caption<2022-11-15 deactivate_on<2022-11-15 default_price_data[currency
currency_options[*[custom_unit_amount[enabled maximum minimum preset] tax_behavior tiers[flat_amount flat_amount_decimal
unit_amount unit_amount_decimal up_to] unit_amount unit_amount_decimal]] custom_unit_amount[enabled maximum minimum
preset] metadata[*] recurring[interval interval_count] tax_behavior unit_amount unit_amount_decimal] description expand
features<2023-10-16[name] id images marketing_features[loss_message name] metadata[*] name package_dimensions[height
length weight width] shippable statement_descriptor tax_code tax_details[performance_location tax_code] type unit_label
url
""",
    "product list": """
active created[gt gte lt lte] ending_before expand ids limit shippable starting_after type url
""",
    "product retrieve": """
expand
""",
    "product update": """
active attributes<2022-11-15 caption<2022-11-15 deactivate_on<2022-11-15 default_price description expand
features<2023-10-16[name] images marketing_features[loss_message name] metadata[*] name package_dimensions[height length
weight width] shippable statement_descriptor tax_code tax_details[performance_location tax_code] unit_label url
""",
    "promotion_code create": """
active code coupon<2025-08-27 customer customer_account expand expires_at max_redemptions metadata[*] promotion[coupon
type] restrictions[currency_options[*[minimum_amount]] first_time_transaction minimum_amount minimum_amount_currency]
""",
    "promotion_code list": """
active code coupon created[gt gte lt lte] customer customer_account ending_before expand limit starting_after
""",
    "promotion_code retrieve": """
expand
""",
    "promotion_code update": """
active expand metadata[*] restrictions[currency_options[*[minimum_amount]]]
""",
    "refund create": """
amount charge currency customer expand instructions_email metadata[*] origin payment_intent reason
refund_application_fee reverse_transfer
""",
    "refund list": """
charge created[gt gte lt lte] ending_before expand limit payment_intent starting_after
""",
    "refund retrieve": """
expand
""",
    "refund update": """
expand metadata[*]
""",
    "setup_intent cancel": """
cancellation_reason expand
""",
    "setup_intent confirm": """
allowed_payment_method_types confirmation_token expand mandate_data[customer_acceptance[accepted_at offline
online[ip_address user_agent] type]] payment_method payment_method_data[acss_debit[account_number institution_number
transit_number] affirm afterpay_clearpay alipay allow_redisplay alma amazon_pay au_becs_debit[account_number bsb_number]
bacs_debit[account_number sort_code] bancontact billie billing_details[address[city country line1 line2 postal_code
state] email name phone tax_id] bizum blik boleto[tax_id] cashapp crypto customer_balance eps[bank]
fpx[account_holder_type bank] giropay gopay<2026-08-26 grabpay id_bank_transfer<2026-08-26[bank] ideal[bank]
interac_present kakao_pay klarna[dob[day month year]] konbini kr_card link mb_way metadata[*] mobilepay multibanco
naver_pay[funding] nz_bank_account[account_holder_name account_number bank_code branch_code reference suffix] oxxo
p24[bank] pay_by_bank payco paynow paypal paypay payto[account_number bsb_number pay_id] pix promptpay qris<2026-08-26
radar_options[session] rechnung<2026-08-26[dob[day month year]] revolut_pay samsung_pay satispay scalapay
sepa_debit[iban] sequra shared_payment_granted_token<2026-08-26 shopeepay<2026-08-26 sofort[country]
stripe_balance<2026-08-26[account] sunbit swish twint type upi[mandate_options[amount amount_type description end_date]]
us_bank_account[account_holder_type account_number account_type financial_connections_account routing_number token]
wechat_pay wero zip] payment_method_options[acss_debit[currency mandate_options[custom_mandate_url default_for
interval_description payment_schedule transaction_type] verification_method] amazon_pay
bacs_debit[mandate_options[reference_prefix]] bizum blik[code mandate_options[expires_at]] card[mandate_options[amount
amount_type currency description end_date interval interval_count reference start_date supported_types] moto network
request_three_d_secure setup_credential_usage three_d_secure[ares_trans_status cryptogram electronic_commerce_indicator
network_options[cartes_bancaires[cb_avalgo cb_exemption cb_score]] requestor_challenge_indicator transaction_id
version]] card_present klarna[currency on_demand[average_amount maximum_amount minimum_amount purchase_interval
purchase_interval_count] preferred_locale subscriptions[interval interval_count name next_billing[amount date]
reference]] link[persistent_token] paypal[billing_agreement_id currency<2026-08-26 subsellers<2026-08-26]
payto[mandate_options[amount amount_type end_date payment_schedule payments_per_period purpose start_date]]
pix[mandate_options[amount amount_includes_iof amount_type currency end_date payment_schedule reference start_date]]
sepa_debit[mandate_options[reference_prefix]] upi[mandate_options[amount amount_type description end_date]
setup_future_usage] us_bank_account[financial_connections[filters[account_subcategories institution<2026-08-26]
manual_entry<2026-08-26[mode] permissions prefetch return_url] mandate_options[collection_method] networks[requested]
verification_method]] radar_options[is_free_trial] return_url use_stripe_sdk
""",
    "setup_intent create": """
allowed_payment_method_types attach_to_self automatic_payment_methods[allow_redirects enabled] confirm
confirmation_token customer customer_account description excluded_payment_method_types expand flow_directions
mandate_data[customer_acceptance[accepted_at offline online[ip_address user_agent] type]] metadata[*] on_behalf_of
payment_method payment_method_configuration payment_method_data[acss_debit[account_number institution_number
transit_number] affirm afterpay_clearpay alipay allow_redisplay alma amazon_pay au_becs_debit[account_number bsb_number]
bacs_debit[account_number sort_code] bancontact billie billing_details[address[city country line1 line2 postal_code
state] email name phone tax_id] bizum blik boleto[tax_id] cashapp crypto customer_balance eps[bank]
fpx[account_holder_type bank] giropay gopay<2026-08-26 grabpay id_bank_transfer<2026-08-26[bank] ideal[bank]
interac_present kakao_pay klarna[dob[day month year]] konbini kr_card link mb_way metadata[*] mobilepay multibanco
naver_pay[funding] nz_bank_account[account_holder_name account_number bank_code branch_code reference suffix] oxxo
p24[bank] pay_by_bank payco paynow paypal paypay payto[account_number bsb_number pay_id] pix promptpay qris<2026-08-26
radar_options[session] rechnung<2026-08-26[dob[day month year]] revolut_pay samsung_pay satispay scalapay
sepa_debit[iban] sequra shared_payment_granted_token<2026-08-26 shopeepay<2026-08-26 sofort[country]
stripe_balance<2026-08-26[account] sunbit swish twint type upi[mandate_options[amount amount_type description end_date]]
us_bank_account[account_holder_type account_number account_type financial_connections_account routing_number token]
wechat_pay wero zip] payment_method_options[acss_debit[currency mandate_options[custom_mandate_url default_for
interval_description payment_schedule transaction_type] verification_method] amazon_pay
bacs_debit[mandate_options[reference_prefix]] bizum blik[code mandate_options[expires_at]] card[mandate_options[amount
amount_type currency description end_date interval interval_count reference start_date supported_types] moto network
request_three_d_secure setup_credential_usage three_d_secure[ares_trans_status cryptogram electronic_commerce_indicator
network_options[cartes_bancaires[cb_avalgo cb_exemption cb_score]] requestor_challenge_indicator transaction_id
version]] card_present klarna[currency on_demand[average_amount maximum_amount minimum_amount purchase_interval
purchase_interval_count] preferred_locale subscriptions[interval interval_count name next_billing[amount date]
reference]] link[persistent_token] paypal[billing_agreement_id currency<2026-08-26 subsellers<2026-08-26]
payto[mandate_options[amount amount_type end_date payment_schedule payments_per_period purpose start_date]]
pix[mandate_options[amount amount_includes_iof amount_type currency end_date payment_schedule reference start_date]]
sepa_debit[mandate_options[reference_prefix]] upi[mandate_options[amount amount_type description end_date]
setup_future_usage] us_bank_account[financial_connections[filters[account_subcategories institution<2026-08-26]
manual_entry<2026-08-26[mode] permissions prefetch return_url] mandate_options[collection_method] networks[requested]
verification_method]] payment_method_types<2026-08-26 radar_options[is_free_trial] return_url single_use[amount
currency] usage use_stripe_sdk
""",
    "setup_intent list": """
attach_to_self created[gt gte lt lte] customer customer_account ending_before expand limit payment_method starting_after
""",
    "setup_intent retrieve": """
client_secret expand
""",
    "setup_intent update": """
allowed_payment_method_types attach_to_self customer customer_account description excluded_payment_method_types expand
flow_directions metadata[*] payment_method payment_method_configuration payment_method_data[acss_debit[account_number
institution_number transit_number] affirm afterpay_clearpay alipay allow_redisplay alma amazon_pay
au_becs_debit[account_number bsb_number] bacs_debit[account_number sort_code] bancontact billie
billing_details[address[city country line1 line2 postal_code state] email name phone tax_id] bizum blik boleto[tax_id]
cashapp crypto customer_balance eps[bank] fpx[account_holder_type bank] giropay gopay<2026-08-26 grabpay
id_bank_transfer<2026-08-26[bank] ideal[bank] interac_present kakao_pay klarna[dob[day month year]] konbini kr_card link
mb_way metadata[*] mobilepay multibanco naver_pay[funding] nz_bank_account[account_holder_name account_number bank_code
branch_code reference suffix] oxxo p24[bank] pay_by_bank payco paynow paypal paypay payto[account_number bsb_number
pay_id] pix promptpay qris<2026-08-26 radar_options[session] rechnung<2026-08-26[dob[day month year]] revolut_pay
samsung_pay satispay scalapay sepa_debit[iban] sequra shared_payment_granted_token<2026-08-26 shopeepay<2026-08-26
sofort[country] stripe_balance<2026-08-26[account] sunbit swish twint type upi[mandate_options[amount amount_type
description end_date]] us_bank_account[account_holder_type account_number account_type financial_connections_account
routing_number token] wechat_pay wero zip] payment_method_options[acss_debit[currency mandate_options[custom_mandate_url
default_for interval_description payment_schedule transaction_type] verification_method] amazon_pay
bacs_debit[mandate_options[reference_prefix]] bizum blik[code mandate_options[expires_at]] card[mandate_options[amount
amount_type currency description end_date interval interval_count reference start_date supported_types] moto network
request_three_d_secure setup_credential_usage three_d_secure[ares_trans_status cryptogram electronic_commerce_indicator
network_options[cartes_bancaires[cb_avalgo cb_exemption cb_score]] requestor_challenge_indicator transaction_id
version]] card_present klarna[currency on_demand[average_amount maximum_amount minimum_amount purchase_interval
purchase_interval_count] preferred_locale subscriptions[interval interval_count name next_billing[amount date]
reference]] link[persistent_token] paypal[billing_agreement_id currency<2026-08-26 subsellers<2026-08-26]
payto[mandate_options[amount amount_type end_date payment_schedule payments_per_period purpose start_date]]
pix[mandate_options[amount amount_includes_iof amount_type currency end_date payment_schedule reference start_date]]
sepa_debit[mandate_options[reference_prefix]] upi[mandate_options[amount amount_type description end_date]
setup_future_usage] us_bank_account[financial_connections[filters[account_subcategories institution<2026-08-26]
manual_entry<2026-08-26[mode] permissions prefetch return_url] mandate_options[collection_method] networks[requested]
verification_method]] payment_method_types<2026-08-26
""",
    "subscription cancel": """
cancellation_details[comment feedback feedback_option] expand invoice_now prorate
""",
    "subscription create": """
add_invoice_items[discountable discounts[coupon discount discount_end<2026-08-26[duration[interval interval_count]
timestamp type] promotion_code] metadata[*] period[end[timestamp type] start[timestamp type]] price price_data[currency
product tax_behavior unit_amount unit_amount_decimal] quantity tax_rates] application_fee_percent automatic_tax[enabled
liability[account type]] backdate_start_date billing_cycle_anchor billing_cycle_anchor_config[day_of_month hour minute
month second] billing_mode[flexible[proration_discounts] type] billing_schedules[applies_to[price type]
bill_until[duration[interval interval_count] timestamp type] key] billing_thresholds[amount_gte
reset_billing_cycle_anchor] cancel_at cancel_at_period_end collection_method coupon<2025-02-24 currency customer
customer_account days_until_due default_payment_method default_source default_tax_rates description discounts[coupon
discount discount_end<2026-08-26[duration[interval interval_count] timestamp type] promotion_code] expand
invoice_settings[account_tax_ids custom_fields[name value] description footer issuer[account type]]
items[billing_thresholds[usage_gte] current_trial[trial_end<2026-08-26 trial_offer] discounts[coupon discount
discount_end<2026-08-26[duration[interval interval_count] timestamp type] promotion_code] metadata[*] plan price
price_data[currency product recurring[interval interval_count] tax_behavior unit_amount unit_amount_decimal] quantity
tax_rates trial<2026-08-26[converts_to type]] metadata[*] off_session on_behalf_of payment_behavior
payment_settings[payment_method_options[acss_debit[mandate_options[transaction_type] verification_method]
bancontact[preferred_language] billie[company_details[registered_address[city country line1 line2 postal_code state]
registered_name registration_number registration_type vat]] blik[mandate_options[expires_after<2026-08-26 expires_at]]
card[mandate_options[amount amount_type description] network request_three_d_secure]
customer_balance[bank_transfer[eu_bank_transfer[country] type] funding_type] id_bank_transfer<2026-08-26 konbini
payto[mandate_options[amount purpose]] pix[expires_after_seconds mandate_options[amount amount_includes_iof end_date
payment_schedule]] sepa_debit upi[mandate_options[amount amount_type description end_date]]
us_bank_account[financial_connections[filters[account_subcategories institution<2026-08-26] permissions prefetch]
verification_method]] payment_method_types save_default_payment_method] pending_invoice_item_interval[interval
interval_count] prebilling<2026-08-26[iterations update_behavior] promotion_code<2025-02-24 prorate<2020-03-02
proration_behavior tax_percent<2020-03-02 transfer_data[amount_percent destination] trial_end trial_from_plan
trial_period_days trial_settings[end_behavior[billing_cycle_anchor missing_payment_method]]
""",
    "subscription list": """
automatic_tax[enabled] collection_method created[gt gte lt lte] current_period_end[gt gte lt lte]
current_period_start[gt gte lt lte] customer customer_account ending_before expand limit plan price starting_after
status test_clock
""",
    "subscription retrieve": """
expand
""",
    "subscription update": """
add_invoice_items[discountable discounts[coupon discount discount_end<2026-08-26[duration[interval interval_count]
timestamp type] promotion_code] metadata[*] period[end[timestamp type] start[timestamp type]] price price_data[currency
product tax_behavior unit_amount unit_amount_decimal] quantity tax_rates] application_fee_percent automatic_tax[enabled
liability[account type]] billing_cycle_anchor[type] billing_schedules[applies_to[price type]
bill_until[duration[interval interval_count] timestamp type] key] billing_thresholds[amount_gte
reset_billing_cycle_anchor] cancel_at cancel_at_period_end cancellation_details[comment feedback feedback_option]
collection_method coupon<2025-02-24 days_until_due default_payment_method default_source default_tax_rates description
discounts[coupon discount discount_end<2026-08-26[duration[interval interval_count] timestamp type] promotion_code]
expand invoice_settings[account_tax_ids custom_fields[name value] description footer issuer[account type]]
items[billing_thresholds[usage_gte] clear_usage current_trial[trial_end<2026-08-26 trial_offer] deleted discounts[coupon
discount discount_end<2026-08-26[duration[interval interval_count] timestamp type] promotion_code] id metadata[*] plan
price price_data[currency product recurring[interval interval_count] tax_behavior unit_amount unit_amount_decimal]
quantity tax_rates] metadata[*] off_session on_behalf_of pause_collection[behavior resumes_at] payment_behavior
payment_settings[payment_method_options[acss_debit[mandate_options[transaction_type] verification_method]
bancontact[preferred_language] billie[company_details[registered_address[city country line1 line2 postal_code state]
registered_name registration_number registration_type vat]] blik[mandate_options[expires_after<2026-08-26 expires_at]]
card[mandate_options[amount amount_type description] network request_three_d_secure]
customer_balance[bank_transfer[eu_bank_transfer[country] type] funding_type] id_bank_transfer<2026-08-26 konbini
payto[mandate_options[amount purpose]] pix[expires_after_seconds mandate_options[amount amount_includes_iof end_date
payment_schedule]] sepa_debit upi[mandate_options[amount amount_type description end_date]]
us_bank_account[financial_connections[filters[account_subcategories institution<2026-08-26] permissions prefetch]
verification_method]] payment_method_types save_default_payment_method] pending_invoice_item_interval[interval
interval_count] prebilling<2026-08-26[iterations update_behavior] promotion_code<2025-02-24 prorate<2020-03-02
proration_behavior proration_date tax_percent<2020-03-02 transfer_data[amount_percent destination] trial_end
trial_from_plan trial_settings[end_behavior[billing_cycle_anchor missing_payment_method]]
""",
    "subscription_item list": """
ending_before expand limit starting_after subscription
""",
    "subscription_item retrieve": """
expand
""",
    "subscription_item update": """
billing_thresholds[usage_gte] current_trial[trial_end<2026-08-26 trial_offer] discounts[coupon discount
discount_end<2026-08-26[duration[interval interval_count] timestamp type] promotion_code] expand metadata[*] off_session
payment_behavior plan price price_data[currency product recurring[interval interval_count] tax_behavior unit_amount
unit_amount_decimal] prorate<2020-03-02 proration_behavior proration_date quantity tax_rates
""",
    "webhook_endpoint create": """
api_version connect description enabled_events expand metadata[*] url
""",
    "webhook_endpoint delete": """

""",
    "webhook_endpoint list": """
ending_before expand limit starting_after
""",
    "webhook_endpoint retrieve": """
expand
""",
    "webhook_endpoint update": """
description disabled enabled_events expand metadata[*] url
""",
}
