<?php

declare(strict_types=1);

namespace Tillproof\Preload;

/** Mail goes to the sink over SMTP, with a line of our own ahead of MAIL FROM. */
final class Mail
{
    private const OPENING = 'MAIL FROM:';

    /** For mail libraries, which speak SMTP themselves. */
    public static function tag(mixed $stream, mixed $data): void
    {
        if (
            is_resource($stream) && is_string($data) && !strncasecmp($data, self::OPENING, strlen(self::OPENING))
            && str_ends_with((string) stream_socket_get_name($stream, true), ':' . getenv('TILLPROOF_SMTP_PORT'))
        ) {
            fwrite($stream, 'XTAG ' . Context::tag() . "\r\n");
        }
    }

    /** @param string|array<string, string|list<string>> $headers */
    public static function send(string $to, string $subject, string $body, string|array $headers): bool
    {
        $lines = ["To: $to", "Subject: $subject"];
        foreach (is_array($headers) ? $headers : [] as $name => $values) {
            $lines[] = "$name: " . implode(', ', (array) $values);
        }
        $head = rtrim(implode("\r\n", [...$lines, is_string($headers) ? $headers : '']));
        preg_match_all('/^(?:to|cc|bcc):.*/mi', $head, $addressed);
        preg_match_all('/[^\s<>,:]+@[^\s<>,]+/', implode(' ', $addressed[0]), $recipients);
        $commands = [
            'HELO localhost',
            'XTAG ' . Context::tag() . "\r\n" . self::OPENING . '<shop@localhost>',
            ...array_map(static fn (string $address): string => "RCPT TO:<$address>", $recipients[0]),
            'DATA',
            preg_replace('/^\./m', '..', "$head\r\n\r\n$body") . "\r\n.",
        ];
        $sink = @stream_socket_client('tcp://127.0.0.1:' . getenv('TILLPROOF_SMTP_PORT'));
        if (!$sink || !stream_set_timeout($sink, 86_400) || !fgets($sink)) {
            return false;
        }
        foreach ($commands as $command) {
            if (!@fwrite($sink, "$command\r\n") || !preg_match('/^[23]/', (string) fgets($sink))) {
                return false;
            }
        }
        return true;
    }
}
