<?php

declare(strict_types=1);

namespace Tillproof\Preload;

/** Tags the commands of clients that are written in PHP, such as Predis. The gate removes our command again. */
final class Redis
{
    public static function tag(mixed $stream, mixed $data): void
    {
        if (
            is_resource($stream) && is_string($data) && preg_match('/^\*\d+\r\n\$\d+\r\n[A-Za-z_]+\r\n/', $data)
            && str_ends_with((string) stream_socket_get_name($stream, true), ':' . getenv('TILLPROOF_REDIS_PORT'))
        ) {
            $tag = Context::tag();
            fwrite($stream, "*2\r\n\$13\r\nTILLPROOF.TAG\r\n\$" . strlen($tag) . "\r\n$tag\r\n");
        }
    }
}
