<?php

/**
 * Every request starts here, since PHP may prepend no file to a router script.
 */

declare(strict_types=1);

require_once __DIR__ . '/../preload/install.php';

$_SERVER['SERVER_PORT'] = getenv('TILLPROOF_PORT');
if (!getenv('TILLPROOF_ROUTER')) {
    return false;
}
if ($_SERVER['SCRIPT_FILENAME'] === __FILE__) {
    $_SERVER['SCRIPT_FILENAME'] = getenv('TILLPROOF_ROUTER');
}
return require getenv('TILLPROOF_ROUTER');
