<?php

/**
 * Names steps and makes waiting virtual. It never holds a step or reports a fact: the engine does both.
 */

declare(strict_types=1);

namespace Tillproof\Preload;

require __DIR__ . '/Context.php';
require __DIR__ . '/Timer.php';
require __DIR__ . '/Lines.php';
require __DIR__ . '/Rewriter.php';
require __DIR__ . '/Files.php';
require __DIR__ . '/Arguments.php';
require __DIR__ . '/Curl.php';
require __DIR__ . '/Mail.php';
require __DIR__ . '/Redis.php';
require __DIR__ . '/Pdo.php';
require __DIR__ . '/Statement.php';
require __DIR__ . '/functions.php';
if (extension_loaded('mysqli')) {
    require __DIR__ . '/Mysqli.php';
}

Context::claim();
Files::install();
