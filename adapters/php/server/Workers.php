<?php

declare(strict_types=1);

namespace Tillproof\Server;

/** One `php -S` for each request in progress. Its own workers may give two requests to one process. */
final class Workers
{
    private const FIRST_PORT = 9100;

    /** @var array<int, resource> by port */
    private array $processes = [];
    /** @var array<int, true> */
    private array $busy = [];

    public function __construct(private readonly string $docroot)
    {
    }

    /** @return array{int, resource} an idle worker's port, and a connection to it */
    public function take(): array
    {
        $port = self::FIRST_PORT;
        while (isset($this->busy[$port])) {
            $port++;
        }
        $options = stream_context_create(['socket' => ['tcp_nodelay' => true]]);
        while (!$connection = @stream_socket_client("tcp://127.0.0.1:$port", context: $options)) {
            if (!isset($this->processes[$port]) || !proc_get_status($this->processes[$port])['running']) {
                $argv = [PHP_BINARY, '-q', '-S', "127.0.0.1:$port", '-t', $this->docroot, __DIR__ . '/router.php'];
                $this->processes[$port] = proc_open($argv, [], $pipes) ?: throw new \RuntimeException('Cannot run PHP');
            }
            usleep(1000);
        }
        $this->busy[$port] = true;
        return [$port, $connection];
    }

    public function free(int $port): void
    {
        unset($this->busy[$port]);
    }
}
