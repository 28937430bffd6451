<?php

declare(strict_types=1);

namespace Tillproof\Preload;

/** Whose work this script is, and the tag that tells the engine so. */
final class Context
{
    public const HEADER = 'x-tillproof-tag';
    private const FRAMES_KEPT = 8;

    public static string $actor = '';
    private static int $serial = 0;
    private static int $calls = 0;

    /** Takes the tag off the request, so that the shop sees it as it would in production. */
    public static function claim(): void
    {
        $tag = json_decode($_SERVER['HTTP_X_TILLPROOF_TAG'] ?? '', true);
        unset($_SERVER['HTTP_X_TILLPROOF_TAG']);
        $script = PHP_SAPI === 'cli' ? pathinfo($_SERVER['SCRIPT_FILENAME'], PATHINFO_FILENAME) : 'server';
        $inherited = PHP_SAPI === 'cli' ? getenv('TILLPROOF_ACTOR') : '';
        self::$actor = (string) ($tag['actor'] ?? $inherited) ?: "worker:$script" . getenv('TILLPROOF_REPLICA');
        putenv('TILLPROOF_ACTOR=' . self::$actor . '/child#1');
    }

    /** A call to the shop itself is served under a name of its own, since it may run beside its caller. */
    public static function header(string $url): string
    {
        $isLocal = preg_match('~^(\w+://)?(localhost|127\.[\d.]+|\[::1\])([:/?]|$)~', $url);
        return self::HEADER . ': ' . self::tag($isLocal ? self::$actor . '/http#' . ++self::$calls : null);
    }

    /** A driver owns its connection, which may be encrypted, so the tag goes ahead in a datagram. */
    public static function tagStatement(?int $backend, bool $isMysql = false): void
    {
        $port = getenv($isMysql ? 'TILLPROOF_MYSQL_PORT' : 'TILLPROOF_DB_PORT');
        if ($backend && $gate = stream_socket_client("udp://127.0.0.1:$port")) {
            fwrite($gate, "$backend " . self::tag());
        }
    }

    public static function tag(?string $actor = null): string
    {
        $stack = self::own(self::frames());
        return self::encode(['actor' => $actor ?? self::$actor, 'stack' => $stack, 'serial' => ++self::$serial]);
    }

    /** @param array<string, mixed> $value */
    public static function encode(array $value): string
    {
        return (string) json_encode($value, JSON_INVALID_UTF8_SUBSTITUTE);
    }

    /** @return list<array{file: string, line: int}> innermost first, without our own */
    public static function frames(): array
    {
        $found = [];
        foreach (debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS) as $frame) {
            if (isset($frame['file'], $frame['line']) && !str_starts_with($frame['file'], dirname(__DIR__))) {
                $found[] = ['file' => $frame['file'], 'line' => $frame['line']];
            }
        }
        return $found;
    }

    /**
     * @param list<array{file: string, line: int}> $frames
     * @return list<array{file: string, line: int}> the shop's own, named as a patch would name them
     */
    public static function own(array $frames): array
    {
        $root = getenv('TILLPROOF_ROOTS') . '/';
        $found = [];
        foreach ($frames as $frame) {
            if (str_starts_with($frame['file'], $root) && !self::isLibrary($frame['file'])) {
                $found[] = ['file' => substr($frame['file'], strlen($root)), 'line' => $frame['line']];
            }
        }
        return array_slice($found, 0, self::FRAMES_KEPT);
    }

    private static function isLibrary(string $file): bool
    {
        static $folders;
        $folders ??= array_filter(explode(':', (string) getenv('TILLPROOF_LIBRARIES')));
        foreach ($folders as $folder) {
            if (str_starts_with($file, "$folder/")) {
                return true;
            }
        }
        return str_contains($file, '/vendor/');
    }
}
