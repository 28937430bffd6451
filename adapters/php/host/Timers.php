<?php

declare(strict_types=1);

namespace Tillproof\Host;

use Tillproof\Adapter\V1\Location;
use Tillproof\Adapter\V1\Timer;

/** The shop's timers. Each is a connection: it opens with one line of JSON, and whichever side closes it ends it. */
final class Timers
{
    public const ADDRESS = 'unix:///tmp/.tillproof-timers';

    /** @var resource */
    private $listener;
    /** @var array<int, resource> */
    private array $connections = [];
    /** @var array<int, string> */
    private array $lines = [];
    private int $count = 0;

    public function __construct()
    {
        $options = stream_context_create(['socket' => ['backlog' => 4096]]);
        $this->listener = stream_socket_server(self::ADDRESS, context: $options)
            ?: throw new \RuntimeException('Cannot listen for timers');
    }

    /** @return list<Timer> */
    public function armed(): array
    {
        while ($connection = @stream_socket_accept($this->listener, 0)) {
            stream_set_blocking($connection, false);
            $this->connections[++$this->count] = $connection;
            $this->lines[$this->count] = '';
        }
        $timers = [];
        foreach ($this->connections as $id => $connection) {
            $this->lines[$id] .= stream_get_contents($connection);
            if (feof($connection)) {
                $this->forget($id);
            } elseif (str_ends_with($this->lines[$id], "\n")) {
                // Not through the library's own JSON reader, which needs the bcmath extension.
                $timer = json_decode($this->lines[$id], true);
                $stack = array_map(static fn (array $frame): Location => new Location($frame), $timer['stack']);
                $timers[] = new Timer(['id' => $id, 'stack' => $stack] + $timer);
            }
        }
        return $timers;
    }

    /** Returns once its owner has noticed, which takes one that waits for curl a moment. */
    public function fire(int $id): void
    {
        if ($connection = $this->connections[$id] ?? null) {
            stream_socket_shutdown($connection, STREAM_SHUT_WR);
            stream_set_blocking($connection, true);
            fread($connection, 1);
            $this->forget($id);
        }
    }

    private function forget(int $id): void
    {
        fclose($this->connections[$id]);
        unset($this->connections[$id], $this->lines[$id]);
    }
}
