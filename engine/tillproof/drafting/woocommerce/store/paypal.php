<?php

$merchant = ['merchant_id' => 'TESTMERCHANT1', 'merchant_email' => 'merchant@example.com'];
$login = ['client_id' => getenv('PAYPAL_CLIENT_ID'), 'client_secret' => getenv('PAYPAL_SECRET')];

update_option('woocommerce-ppcp-data-common', $merchant + $login + [
    'merchant_connected' => true,
    'merchant_country' => 'US',
    'sandbox_merchant' => true,
    'seller_type' => 'business',
    'use_sandbox' => true,
]);
update_option('woocommerce-ppcp-data-onboarding', ['completed' => true, 'setup_done' => true]);
update_option('woocommerce_ppcp-gateway_settings', ['enabled' => 'yes']);
update_option('ppcp-webhook', [
    'id' => getenv('PAYPAL_WEBHOOK_ID'),
    'url' => rest_url('paypal/v1/incoming'),
    'event_types' => [['name' => '*']],
]);

// What the gateway notes once PayPal has told it that the account has nothing but the plain checkout.
$products = ['apple', 'dcc', 'googlepay', 'installments', 'local_apms', 'pui', 'pwc'];
$lacking = array_fill_keys(array_map(fn ($name) => "products_{$name}_enabled", $products), 'no');
$settings = get_option('woocommerce-ppcp-settings', []);
update_option('woocommerce-ppcp-settings', ['enabled' => true] + $lacking + $settings);
set_transient('ppcp-reference-transaction-status-cache' . 'ppcp_reference_transaction_enabled', 0);
