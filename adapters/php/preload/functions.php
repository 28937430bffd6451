<?php

/**
 * What the shop's calls to PHP's functions of the same names are turned into.
 */

declare(strict_types=1);

namespace Tillproof\Preload;

function sleep(int $seconds): int
{
    Timer::sleep($seconds);
    return 0;
}

function usleep(int $microseconds): void
{
    Timer::sleep($microseconds / 1e6);
}

function time_nanosleep(int $seconds, int $nanoseconds): bool
{
    Timer::sleep($seconds + $nanoseconds / 1e9);
    return true;
}

function time_sleep_until(float $timestamp): bool
{
    Timer::sleep($timestamp - microtime(true));
    return true;
}

/** @return int|array{int, int} */
function hrtime(bool $as_number = false): int|array
{
    $nanoseconds = (int) round(microtime(true) * 1000) * 1_000_000;
    return $as_number ? $nanoseconds : [intdiv($nanoseconds, 1_000_000_000), $nanoseconds % 1_000_000_000];
}

/** PHP's own waits for the clock to move, and ours stands still. */
function uniqid(string $prefix = '', bool $more_entropy = false): string
{
    $entropy = $more_entropy ? sprintf('%d.%08d', random_int(0, 9), random_int(0, 99_999_999)) : '';
    return sprintf('%s%08x%05x%s', $prefix, time(), intdiv((int) \hrtime(true), 1000) % 1_000_000, $entropy);
}

/** @param string|array<string, string|list<string>> $additional_headers */
function mail(
    string $to,
    string $subject,
    string $message,
    string|array $additional_headers = [],
    string $additional_params = '',
): bool {
    return Mail::send($to, $subject, $message, $additional_headers);
}

function curl_exec(\CurlHandle $handle): string|bool
{
    return Curl::execute($handle);
}

function curl_copy_handle(\CurlHandle $handle): \CurlHandle|false
{
    return Curl::copy($handle);
}

/** @return array<string, string> */
function getallheaders(): array
{
    return array_diff_key(\getallheaders(), [Context::HEADER => true]);
}

function mysqli_init(): \mysqli
{
    return new Mysqli();
}

function mysqli_connect(mixed ...$arguments): \mysqli|false
{
    $link = new Mysqli();
    return $link->real_connect(...$arguments) ? $link : false;
}
