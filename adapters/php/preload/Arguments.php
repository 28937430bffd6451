<?php

declare(strict_types=1);

namespace Tillproof\Preload;

/**
 * Sees the arguments of some of PHP's functions on their way in. The shop's own line still makes the call, so
 * $http_response_header lands in the shop's scope.
 */
final class Arguments
{
    /** Where each takes its stream context. */
    private const OPENERS = ['file_get_contents' => 2, 'fopen' => 3, 'file' => 2, 'readfile' => 2];
    private const STATEMENTS = [
        'pg_query', 'pg_exec', 'pg_query_params', 'pg_execute', 'pg_send_query', 'pg_send_query_params',
        'pg_send_execute', 'pg_insert', 'pg_update', 'pg_delete', 'pg_select', 'pg_copy_from', 'pg_copy_to',
        'mysqli_query', 'mysqli_real_query', 'mysqli_multi_query', 'mysqli_execute_query', 'mysqli_prepare',
        'mysqli_autocommit', 'mysqli_begin_transaction', 'mysqli_commit', 'mysqli_rollback', 'mysqli_stmt_init',
    ];
    private const CURL = ['curl_setopt', 'curl_setopt_array', 'curl_reset', 'curl_multi_add_handle'];

    /** @return list<string> */
    public static function functions(): array
    {
        return [...array_keys(self::OPENERS), ...self::STATEMENTS, ...self::CURL, 'fwrite', 'fputs'];
    }

    /** @return array<mixed> */
    public static function of(string $calling, mixed ...$arguments): array
    {
        [$first, $second, $third] = array_pad(array_values($arguments), 3, null);
        if (isset(self::OPENERS[$calling]) && is_string($first) && preg_match('~^https?://~i', $first)) {
            $key = array_key_exists(self::OPENERS[$calling], $arguments) ? self::OPENERS[$calling] : 'context';
            $arguments[$key] = self::tagged($first, $arguments[$key] ?? stream_context_get_default());
        } elseif ($first instanceof \PgSql\Connection) {
            Context::tagStatement(pg_get_pid($first));
        } elseif ($first instanceof \mysqli) {
            Mysqli::tillproofTag($first);
        } elseif ($first instanceof \CurlHandle) {
            Curl::note($first, match ($calling) {
                'curl_setopt' => [(int) $second => $third],
                'curl_reset' => [CURLOPT_HTTPHEADER => [], CURLOPT_TIMEOUT => 0],
                default => (array) $second,
            });
        } elseif ($second instanceof \CurlHandle) {
            Curl::tag($second);
        } else {
            Mail::tag($first, $second);
            Redis::tag($first, $second);
        }
        return $arguments;
    }

    /**
     * @param resource $context
     * @return resource
     */
    private static function tagged(string $url, $context)
    {
        $options = stream_context_get_options($context);
        $headers = array_filter(array_map(rtrim(...), (array) ($options['http']['header'] ?? [])));
        $options['http']['header'] = implode("\r\n", [...array_values($headers), Context::header($url)]);
        // A real timeout would fire while the engine holds the reply.
        $options['http']['timeout'] = 86_400;
        $options['ssl']['cafile'] = getenv('TILLPROOF_CA');
        return stream_context_create($options);
    }
}
