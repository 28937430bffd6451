<?php

declare(strict_types=1);

namespace Tillproof\Server;

/** Passes bytes between each client and its worker. A worker is busy until it closes, which may be after its answer. */
final class Dispatcher
{
    /** @var resource */
    private $listener;
    /** @var array<int, resource> */
    private array $reading = [];
    /** @var array<int, resource> the other end of each */
    private array $peers = [];
    /** @var array<int, int> for connections to workers */
    private array $ports = [];

    public function __construct(int $port, private readonly Workers $workers)
    {
        $options = stream_context_create(['socket' => ['backlog' => 512, 'tcp_nodelay' => true]]);
        $this->listener = stream_socket_server("tcp://127.0.0.1:$port", context: $options)
            ?: throw new \RuntimeException("Cannot listen on port $port");
    }

    public function serve(): never
    {
        while (true) {
            [$ready, $none] = [[$this->listener, ...$this->reading], null];
            foreach (@stream_select($ready, $none, $none, null) ? $ready : [] as $stream) {
                if ($stream === $this->listener) {
                    $this->watch(stream_socket_accept($this->listener));
                } elseif (isset($this->reading[(int) $stream])) {
                    $this->pass($stream);
                }
            }
        }
    }

    /** @param resource|false $stream */
    private function watch($stream): void
    {
        if ($stream) {
            stream_set_read_buffer($stream, 0);
            $this->reading[(int) $stream] = $stream;
        }
    }

    /** @param resource $from */
    private function pass($from): void
    {
        $id = (int) $from;
        $data = (string) @fread($from, 1 << 16);
        if ($data === '') {
            $this->end($from);
            return;
        }
        if (!isset($this->peers[$id])) {
            [$port, $worker] = $this->workers->take();
            $this->watch($worker);
            [$this->peers[$id], $this->peers[(int) $worker], $this->ports[(int) $worker]] = [$worker, $from, $port];
        }
        @fwrite($this->peers[$id], $data);
    }

    /** @param resource $stream */
    private function end($stream): void
    {
        $id = (int) $stream;
        if (isset($this->ports[$id])) {
            $this->workers->free($this->ports[$id]);
            // Workers that were started since have copies of it, so closing would not be enough.
            @stream_socket_shutdown($this->peers[$id], STREAM_SHUT_RDWR);
        }
        unset($this->reading[$id], $this->peers[$id], $this->ports[$id]);
    }
}
