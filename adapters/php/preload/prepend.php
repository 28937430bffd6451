<?php

/**
 * PHP runs this before each of the shop's scripts.
 */

declare(strict_types=1);

if (!str_starts_with($_SERVER['SCRIPT_FILENAME'], dirname(__DIR__))) {
    require_once __DIR__ . '/install.php';

    // On the command line PHP has opened the script already, so only loading it again brings it past the rewriter.
    if (PHP_SAPI === 'cli' && Tillproof\Preload\Rewriter::changes($_SERVER['SCRIPT_FILENAME'])) {
        require realpath($_SERVER['SCRIPT_FILENAME']);
        exit;
    }
}
