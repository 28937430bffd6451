<?php

/**
 * The adapter's host: the only process that speaks gRPC, apart from the shop.
 */

declare(strict_types=1);

namespace Tillproof\Host;

use Tillproof\Adapter\V1\Report;

// The protobuf library is older than some PHPs.
error_reporting(E_ALL & ~E_DEPRECATED);
spl_autoload_register(static function (string $class): void {
    $ours = str_starts_with($class, __NAMESPACE__);
    $file = $ours ? __DIR__ . substr($class, strlen(__NAMESPACE__)) : $class;
    if ($found = stream_resolve_include_path(strtr($file, '\\', '/') . '.php')) {
        require $found;
    }
});

$engine = new Engine($_SERVER['argv'][1]);
$timers = new Timers();
$commands = new Commands();
while ($command = $engine->next(new Report(['timers' => $timers->armed(), 'exits' => $commands->exits()]))) {
    if ($start = $command->getStart()) {
        $commands->start($start);
    } elseif ($fire = $command->getFire()) {
        $timers->fire($fire->getTimer());
    } elseif ($command->hasKill()) {
        $commands->killAll();
    }
}
fwrite(STDERR, "tillproof adapter: the engine has gone\n");
exit(1);
