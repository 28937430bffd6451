<?php

update_option('woocommerce_stripe_settings', [
    'enabled' => 'yes',
    'testmode' => 'yes',
    'test_publishable_key' => getenv('STRIPE_PUBLISHABLE_KEY'),
    'test_secret_key' => getenv('STRIPE_SECRET_KEY'),
    'test_webhook_secret' => getenv('STRIPE_WEBHOOK_SECRET'),
    'capture' => 'yes',
    'upe_checkout_experience_enabled' => 'yes',
    'upe_checkout_experience_accepted_payments' => ['card'],
    // The methods are listed here, and not read from a configuration on Stripe's dashboard.
    'pmc_enabled' => 'no',
    'optimized_checkout_element' => 'no',
    'express_checkout' => 'no',
] + get_option('woocommerce_stripe_settings', []));

// What the gateway notes once Stripe has told it that the account takes no level 3 data.
set_transient('wc_stripe_level3_not_allowed', true);
