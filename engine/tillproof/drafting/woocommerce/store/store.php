<?php

use Automattic\WooCommerce\Internal\DataStores\Orders\DataSynchronizer;

if (!in_array(getenv('ORDERS_IN'), ['tables', 'posts'], true)) {
    fwrite(STDERR, "ORDERS_IN must be tables or posts.\n");
    exit(1);
}
// observe.orders reads both places, so the tables must be there either way.
wc_get_container()->get(DataSynchronizer::class)->create_database_tables();
$options = [
    'woocommerce_custom_orders_table_enabled' => getenv('ORDERS_IN') === 'tables' ? 'yes' : 'no',
    'woocommerce_custom_orders_table_data_sync_enabled' => 'no',
    'woocommerce_coming_soon' => 'no',
    'woocommerce_currency' => 'USD',
    'woocommerce_default_country' => 'US:CA',
    'woocommerce_enable_guest_checkout' => 'yes',
    'woocommerce_manage_stock' => 'yes',
    'woocommerce_email_from_address' => 'store@example.com',
];
foreach ($options as $name => $value) {
    update_option($name, $value);
}

$id = wp_insert_post(['import_id' => 1000, 'post_type' => 'product', 'post_title' => 'Mug']);
$product = new WC_Product_Simple($id);
$product->set_props([
    'status' => 'publish',
    'sku' => 'mug',
    'regular_price' => '24.00',
    'manage_stock' => true,
    'stock_quantity' => 500,
]);
$product->save();
