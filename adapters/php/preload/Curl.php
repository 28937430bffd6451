<?php

declare(strict_types=1);

namespace Tillproof\Preload;

/** Tags curl's calls, and puts their timeouts on virtual time. curl cannot be asked its options, so we keep them. */
final class Curl
{
    /** Longer than the waits that the engine takes for work in progress. */
    private const POLL_SECONDS = 0.06;

    /** @var \WeakMap<\CurlHandle, self> */
    private static \WeakMap $known;

    /** @var array<string> */
    private array $headers = [];
    private float $timeout = 0;
    /** Kept for the handle's next call, since it holds the open connections. */
    private ?\CurlMultiHandle $transfers = null;

    /** @param array<mixed> $options */
    public static function note(\CurlHandle $handle, array $options): void
    {
        $kept = self::of($handle);
        foreach ($options as $option => $value) {
            match ($option) {
                CURLOPT_HTTPHEADER => $kept->headers = (array) $value,
                CURLOPT_TIMEOUT => $kept->timeout = (int) $value,
                CURLOPT_TIMEOUT_MS => $kept->timeout = (int) $value / 1000,
                default => null,
            };
        }
    }

    public static function copy(\CurlHandle $handle): \CurlHandle|false
    {
        if ($copy = \curl_copy_handle($handle)) {
            self::of($copy)->headers = self::of($handle)->headers;
            self::of($copy)->timeout = self::of($handle)->timeout;
        }
        return $copy;
    }

    public static function tag(\CurlHandle $handle): void
    {
        curl_setopt_array($handle, [
            CURLOPT_HTTPHEADER => [
                ...array_values(self::of($handle)->headers),
                Context::header(curl_getinfo($handle, CURLINFO_EFFECTIVE_URL)),
            ],
            CURLOPT_TIMEOUT_MS => 0,
            // Some libraries trust only a list of authorities that they bring with them.
            CURLOPT_CAINFO => (string) getenv('TILLPROOF_CA'),
        ]);
    }

    public static function execute(\CurlHandle $handle): string|bool
    {
        self::tag($handle);
        $kept = self::of($handle);
        $timer = $kept->timeout > 0 ? new Timer($kept->timeout) : null;
        $transfers = $kept->transfers ??= curl_multi_init();
        curl_multi_add_handle($transfers, $handle);
        try {
            while (curl_multi_exec($transfers, $running) === CURLM_OK && $running) {
                curl_multi_select($transfers, self::POLL_SECONDS);
                if ($timer?->hasFired()) {
                    $timer = null;
                    // So that curl itself gives up, with its own error.
                    curl_setopt($handle, CURLOPT_TIMEOUT_MS, 1);
                    curl_pause($handle, CURLPAUSE_ALL);
                    curl_pause($handle, CURLPAUSE_CONT);
                }
            }
            $failed = (curl_multi_info_read($transfers) ?: ['result' => true])['result'];
            return $failed ? false : curl_multi_getcontent($handle) ?? true;
        } finally {
            curl_multi_remove_handle($transfers, $handle);
        }
    }

    private static function of(\CurlHandle $handle): self
    {
        self::$known ??= new \WeakMap();
        return self::$known[$handle] ??= new self();
    }
}
