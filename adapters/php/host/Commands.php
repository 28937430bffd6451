<?php

declare(strict_types=1);

namespace Tillproof\Host;

use Tillproof\Adapter\V1\Start;

/** Starts the shop's shell commands, and remembers how they ended. */
final class Commands
{
    /** @var array<string, resource> */
    private array $running = [];
    /** @var array<string, int> */
    private array $exits = [];

    public function start(Start $command): void
    {
        $ini = dirname(__DIR__) . '/ini';
        $env = iterator_to_array($command->getEnv()) + getenv();
        // An empty first entry stands for the machine's own folder, which loads the extensions.
        $env['PHP_INI_SCAN_DIR'] = ($env['PHP_INI_SCAN_DIR'] ?? '') . ":$ini/always";
        if ($command->getControlled()) {
            $env['PHP_INI_SCAN_DIR'] .= ":$ini/controlled";
            $env = [
                'TILLPROOF_HOST' => Timers::ADDRESS,
                'TILLPROOF_ACTOR' => $command->getActor(),
                'LD_PRELOAD' => '/opt/runtime/libfaketime.so.1',
                'FAKETIME_TIMESTAMP_FILE' => getenv('TILLPROOF_CLOCK_SECONDS'),
                'FAKETIME_FMT' => '%s',
                'FAKETIME_NO_CACHE' => '1',
                'FAKETIME_DISABLE_SHM' => '1',
                'DONT_FAKE_MONOTONIC' => '1',
            ] + $env;
        }
        // Through `env`, since proc_open drops empty values. In a session of its own, so that a shop that signals its
        // process group does not take the host with it.
        $words = array_map(static fn ($name, $value) => "$name=$value", array_keys($env), $env);
        $argv = ['setsid', 'env', '-i', ...$words, '/bin/sh', '-c', $command->getShell()];
        unset($this->exits[$command->getId()]);
        $this->running[$command->getId()] = proc_open($argv, [['file', '/dev/null', 'r']], $pipes)
            ?: throw new \RuntimeException('Cannot start a shell');
    }

    /** @return array<string, int> */
    public function exits(): array
    {
        foreach ($this->running as $id => $process) {
            $status = proc_get_status($process);
            if (!$status['running']) {
                $this->exits[$id] = $status['signaled'] ? 128 + $status['termsig'] : $status['exitcode'];
                unset($this->running[$id]);
            }
        }
        return $this->exits;
    }

    public function killAll(): void
    {
        // -1 means every process that we may signal, which is only the shop in a process namespace of our own.
        if (posix_getppid() > 1) {
            throw new \RuntimeException('The host is not at the root of a sandbox.');
        }
        posix_kill(-1, 9);
    }
}
