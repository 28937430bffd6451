<?php

declare(strict_types=1);

namespace Tillproof\Host;

use Tillproof\Adapter\V1\Command;
use Tillproof\Adapter\V1\Report;

/** A unary gRPC client on curl's HTTP/2, since few PHPs have the grpc extension. */
final class Engine
{
    private const PREFIX_BYTES = 5;

    public function __construct(private readonly string $socket)
    {
    }

    /** Null unless the call ends with the status OK. */
    public function next(Report $report): ?Command
    {
        $message = $report->serializeToString();
        $isOk = false;
        // A new handle each time: libcurl 7.88 fails on a second request with prior knowledge.
        $call = curl_init('http://engine/tillproof.adapter.v1.Engine/Next');
        curl_setopt_array($call, [
            CURLOPT_UNIX_SOCKET_PATH => $this->socket,
            CURLOPT_HTTP_VERSION => CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE,
            CURLOPT_HTTPHEADER => ['content-type: application/grpc', 'te: trailers'],
            CURLOPT_POSTFIELDS => pack('CN', 0, strlen($message)) . $message,
            CURLOPT_RETURNTRANSFER => true,
            CURLOPT_HEADERFUNCTION => static function (\CurlHandle $_, string $line) use (&$isOk): int {
                $isOk = $isOk || trim($line) === 'grpc-status: 0';
                return strlen($line);
            },
        ]);
        $reply = curl_exec($call);
        if (!is_string($reply) || !$isOk) {
            return null;
        }
        $command = new Command();
        $command->mergeFromString(substr($reply, self::PREFIX_BYTES));
        return $command;
    }
}
