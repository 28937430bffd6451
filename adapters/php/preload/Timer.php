<?php

declare(strict_types=1);

namespace Tillproof\Preload;

/** A timer that fires only when the engine says so. It is a connection to the host, readable once it has fired. */
final class Timer
{
    /** @var resource */
    private $host;

    public function __construct(float $seconds)
    {
        $frames = Context::frames();
        $this->host = stream_socket_client((string) getenv('TILLPROOF_HOST'))
            ?: throw new \RuntimeException('The adapter has gone');
        fwrite($this->host, Context::encode([
            'due' => round(microtime(true) * 1000) + max(ceil($seconds * 1000), 1),
            'actor' => Context::$actor,
            'site' => implode(':', $frames[0] ?? ['php']),
            'stack' => Context::own(array_slice($frames, 0, 1)) ? Context::own($frames) : [],
        ]) . "\n");
    }

    public function __destruct()
    {
        stream_socket_shutdown($this->host, STREAM_SHUT_RDWR);
    }

    public static function sleep(float $seconds): void
    {
        if ($seconds > 0) {
            (new self($seconds))->hasFired(wait: true);
        }
    }

    public function hasFired(bool $wait = false): bool
    {
        [$ready, $none] = [[$this->host], null];
        return (bool) @stream_select($ready, $none, $none, $wait ? null : 0);
    }
}
