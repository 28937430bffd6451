<?php

// phpcs:disable PSR1.Files.SideEffects -- WordPress wants its settings and its start in this one file

// It stands in for the site's own, in the sandbox's copy only.
foreach (['DB_HOST', 'DB_NAME', 'DB_USER', 'DB_PASSWORD'] as $name) {
    define($name, getenv($name));
}
define('DB_CHARSET', 'utf8mb4');
define('WP_HOME', getenv('SITE_URL'));
define('WP_SITEURL', getenv('SITE_URL'));
define('WP_MEMORY_LIMIT', '512M');
define('DISABLE_WP_CRON', true);
$table_prefix = 'wp_';

require_once ABSPATH . 'wp-settings.php';
