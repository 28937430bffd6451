<?php

// Makes a new store, with one product. Each step is a process of its own, since plugins load as WordPress does.
// phpcs:disable PSR1.Files.SideEffects -- WordPress is told by a constant that it is being installed

$step = $argv[1];
if ($step === 'wordpress') {
    define('WP_INSTALLING', true);
}
$_SERVER['HTTP_HOST'] = explode('://', getenv('SITE_URL'))[1];
require getenv('WORDPRESS_IN') . '/wp-load.php';
require_once ABSPATH . 'wp-admin/includes/upgrade.php';
add_filter('pre_wp_mail', '__return_true');

if ($step === 'wordpress') {
    add_filter('pre_http_request', fn () => new WP_Error('installing'));
    wp_install('Test store', 'owner', 'owner@example.com', false);
} elseif ($step === 'plugin') {
    $error = activate_plugin($argv[2]);
    if (is_wp_error($error) && $error->get_error_code() !== 'unexpected_output') {
        fwrite(STDERR, "$argv[2]: {$error->get_error_message()}\n");
        exit(1);
    }
} else {
    require __DIR__ . "/$step.php";
}
