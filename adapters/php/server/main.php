<?php

/**
 * The web server of a PHP shop. Arguments: port, docroot, and router script or nothing.
 */

declare(strict_types=1);

namespace Tillproof\Server;

require __DIR__ . '/Workers.php';
require __DIR__ . '/Dispatcher.php';

[, $port, $docroot, $router] = $_SERVER['argv'];
foreach (array_filter(['docroot' => $docroot, 'router' => $router]) as $key => $path) {
    if (!file_exists($path)) {
        fwrite(STDERR, "shop.$key is $path, which is not in the shop's source.\n");
        exit(1);
    }
}
putenv('TILLPROOF_ROUTER=' . ($router ? realpath($router) : ''));
putenv("TILLPROOF_PORT=$port");
(new Dispatcher((int) $port, new Workers($docroot)))->serve();
