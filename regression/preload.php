<?php

declare(strict_types=1);

namespace PaymentTests;

// The stand-in loads this into the shop's processes.
// phpcs:disable PSR1.Files.SideEffects

/** It sends file_get_contents("https://...") through curl, which heeds the stand-in's proxy. */
final class StreamThroughCurl
{
    /** @var resource|null */
    public $context;
    private string $body = '';

    // PHP calls these by name.
    // phpcs:disable PSR1.Methods.CamelCapsMethodName
    public function stream_open(string $url): bool
    {
        $options = $this->context ? stream_context_get_options($this->context)['http'] ?? [] : [];
        $headers = $options['header'] ?? [];
        $curl = curl_init($url);
        curl_setopt_array($curl, [
            CURLOPT_RETURNTRANSFER => true,
            CURLOPT_CUSTOMREQUEST => $options['method'] ?? 'GET',
            CURLOPT_HTTPHEADER => is_array($headers) ? $headers : preg_split('/\r?\n/', trim($headers)),
            CURLOPT_FAILONERROR => empty($options['ignore_errors']),
        ] + (isset($options['content']) ? [CURLOPT_POSTFIELDS => $options['content']] : []));
        $this->body = (string) curl_exec($curl);
        return !curl_errno($curl);
    }

    public function stream_read(int $count): string
    {
        [$part, $this->body] = [substr($this->body, 0, $count), substr($this->body, $count)];
        return $part;
    }

    public function stream_eof(): bool
    {
        return $this->body === '';
    }

    public function stream_stat(): bool
    {
        return false;
    }
}

stream_wrapper_unregister('https');
stream_wrapper_register('https', StreamThroughCurl::class);

// WordPress takes up the hooks that it finds here. Debian's copy trusts only the system's list of authorities.
$GLOBALS['wp_filter']['http_request_args'][10][] = [
    'function' => static fn (array $request): array => ['sslcertificates' => getenv('SSL_CERT_FILE')] + $request,
    'accepted_args' => 1,
];
