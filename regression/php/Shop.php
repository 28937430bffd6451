<?php

declare(strict_types=1);

namespace PaymentTests;

/**
 * Runs the shop on a throwaway database, with a stub for its provider, and can hold it at one step.
 * It needs the openssl and setsid commands. Each connection is served in a fiber, which runs whenever the test waits.
 */
final class Shop
{
    /** @var list<array{paid: bool, wasCharged: bool}> What the buyer was told. */
    public array $answers = [];
    /** Mails and calls to other hosts, by their idempotency key. */
    private array $sent = [];
    private array $values = ['buyer.email' => 'buyer@example.com', 'buyer.name' => 'Test Buyer', 'buyer.id' => 'b1'];
    private array $replicas = [];
    private array $cookies = [];
    private array $traps = [];
    private array $fibers = [];
    private array $env = [];
    private ?array $last = null;
    private int $serving = 0;
    private int $kills = 0;
    private bool $isDeaf = false;
    private readonly array $config;
    private string $name;
    private string $folder;
    private Postgres|MariaDB $db;

    /** @param class-string<Postgres|MariaDB> $database */
    public function __construct(array $config, public readonly object $provider, private readonly string $database)
    {
        $this->config = self::withSecrets($config);
        $this->name = 'payment_test_' . bin2hex(random_bytes(4));
        $this->folder = sys_get_temp_dir() . "/$this->name";
    }

    public function start(): void
    {
        $this->db = new $this->database($this->name);
        $this->redirect();
        [$user, $password] = [$this->db->user, $this->db->password];
        $port = $this->listen($this->relay(...));
        $this->values += $this->provider->settings + [
            'db.url' => "{$this->db->scheme}://$user:" . rawurlencode($password) . "@127.0.0.1:$port/$this->name",
            'db.host' => '127.0.0.1', 'db.port' => $port, 'db.name' => $this->name, 'db.user' => $user,
            'db.password' => $password, 'smtp.host' => '127.0.0.1', 'smtp.port' => $this->listen($this->takeMail(...)),
        ];
        array_map($this->finish(...), $this->config['setup']);
        $this->boot();
        array_map($this->db->pdo->exec(...), $this->config['watch']);
    }

    public function stop(): void
    {
        $this->kill();
        $this->db->drop();
        array_map('unlink', glob("$this->folder/*"));
        rmdir($this->folder);
    }

    // What a test does

    /** Runs one of the buyer's flows, and says whether it went through. */
    public function run(string $flow): bool
    {
        [$port, $back] = [$this->port(), $flow === 'pay' ? $this->provider->returnUrl() : null];
        foreach ($this->config['flows'][$flow] ?? ($back ? [['method' => 'GET', 'path' => $back]] : []) as $request) {
            $reply = $this->visit($port, $this->fill($request), $flow === 'pay');
            if (!$reply['status'] || $reply['status'] >= 400) {
                return false;
            }
            foreach ($request['save'] ?? [] as $name => $place) {
                $this->values[$name] = $this->read($reply, $place);
            }
        }
        $this->values = ($flow === 'begin' ? $this->provider->values() : []) + $this->values;
        return true;
    }

    public function approve(): void
    {
        $this->provider->approve();
        $this->run('review');
    }

    /** A buyer who has not been told "paid" tries the last request again. */
    public function repeat(): void
    {
        if ($this->last && !$this->wasToldPaid()) {
            $this->visit($this->port(), $this->last, true);
        }
    }

    public function startAgain(): void
    {
        if (!$this->wasToldPaid() && $this->run('begin')) {
            $this->approve();
            $this->run('pay');
        }
    }

    /** Delivers the latest webhook of each type. */
    public function deliver(string ...$types): void
    {
        [$port, $latest] = [$this->port(), array_column($this->provider->events, null, 'type')];
        foreach (array_intersect($types, array_keys($latest)) as $type) {
            $this->post($port, $latest[$type]);
        }
    }

    public function fail(array $point, string $how): void
    {
        $this->traps[] = (object) ($point + ['how' => $how]);
    }

    /** Holds $first at a point, until $second has finished or waits for it. */
    public function race(callable $first, array $point, callable $second): void
    {
        $held = $this->hold($first, $point);
        $this->serving = 1;
        $other = $this->begin($second);
        $this->until(fn () => $other->isTerminated() || $this->db->hasWaiter(), 5);
        [$this->traps, $this->serving] = [[], 0];
        $this->until(fn () => $held->isTerminated() && $other->isTerminated());
    }

    /** Kills the shop when $work comes to a point, and starts it again. */
    public function crash(callable $work, array $point): void
    {
        $this->isDeaf = ($point['answer'] ?? '') === 'lost';
        $held = $this->hold($work, $point);
        $this->kill();
        $this->until($held->isTerminated(...));
        [$this->traps, $this->isDeaf] = [[], false];
        $this->boot();
    }

    /** Gives the shop every chance: webhooks come until acknowledged, jobs run, and the buyer may try again. */
    public function settle(bool $persists): void
    {
        $this->provider->resolve(true);
        foreach ([1, 2, 3] as $round) {
            if ($persists && $round === 2) {
                $this->repeat();
            } elseif ($persists && $round === 3 && !$this->provider->charges()) {
                $this->startAgain();
            }
            for ($n = 0; $event = $this->provider->events[$n] ?? null; $n++) {
                if (empty($event->isAcknowledged) && in_array($event->type, $this->config['events'], true)) {
                    $this->post($this->port(), $event);
                }
            }
            array_map($this->finish(...), $this->config['jobs']);
        }
    }

    /** The shop's rows for the stub's payments, each with the amount `charged` for it. */
    public function orders(): array
    {
        $orders = [];
        foreach ($this->db->pdo->query($this->config['orders'], \PDO::FETCH_ASSOC) as $row) {
            if ($payment = $this->provider->find((string) $row['payment'])) {
                $isPaid = in_array((string) $row['status'], $this->config['paid'], true);
                $orders[] = $row + ['isPaid' => $isPaid, 'charged' => $payment->charged];
            }
        }
        return $orders;
    }

    /** How often a fulfilment has happened. */
    public function count(string $name): int
    {
        $pdo = $this->db->pdo;
        $rows = $pdo->query('SELECT 1 FROM payment_test_effects WHERE name = ' . $pdo->quote($name));
        $sign = $this->config['sends'][$name] ?? null;
        $texts = [...array_values($this->sent), ...array_map('file_get_contents', glob("$this->folder/mail*"))];
        return $rows->rowCount() + count(array_filter($texts, fn ($text) => $sign && str_contains($text, $sign)));
    }

    private function wasToldPaid(): bool
    {
        return in_array(true, array_column($this->answers, 'paid'), true);
    }

    // The shop's processes

    private function port(): int
    {
        return array_keys($this->replicas)[$this->serving % count($this->replicas)];
    }

    /** Sends the shop's HTTPS calls to the stub, and its mail() to files. */
    private function redirect(): void
    {
        mkdir($at = $this->folder);
        $names = implode(',DNS:', [...$this->provider->hosts, ...array_keys($this->config['hosts'])]);
        exec("cd $at && openssl req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
            . "-subj /CN=stub -keyout key -out certificate -addext subjectAltName=DNS:$names 2>&1");
        $wrapper = var_export(__DIR__ . '/StreamThroughCurl.php', true);
        file_put_contents("$at/first.php", "<?php require_once $wrapper; stream_wrapper_unregister('https');"
            . "stream_wrapper_register('https', PaymentTests\\StreamThroughCurl::class);");
        file_put_contents("$at/stub.ini", "openssl.cafile=$at/certificate\nauto_prepend_file=$at/first.php\n"
            . "session.save_path=$at\nsendmail_path='cat >\$(mktemp $at/mailXXXXXX)'\n");
        $this->env = [
            'https_proxy' => 'http://127.0.0.1:' . $this->listen($this->stub(...)),
            'PHP_INI_SCAN_DIR' => getenv('PHP_INI_SCAN_DIR') . ":$at",
            'PATH' => getenv('PATH'),
        ];
    }

    /** @return resource */
    private function spawn(string $command, int $port = 0)
    {
        $values = ['port' => $port, 'shop.url' => "http://localhost:$port"] + $this->values;
        $env = $this->env + array_map('strval', $this->fill($this->config['env'], $values));
        $argv = ['setsid', 'sh', '-c', $this->fill($command, $values)];
        return proc_open($argv, [1 => STDERR], $pipes, dirname(__DIR__), $env);
    }

    private function finish(string $command): void
    {
        $process = $this->spawn($command);
        $this->until(function () use ($process, &$status): bool {
            return !($status = proc_get_status($process))['running'];
        }, 600);
        $status['exitcode'] === 0 || throw new \RuntimeException("$command failed");
    }

    private function boot(): void
    {
        while (count($this->replicas) < $this->config['replicas']) {
            $port = self::portOf(stream_socket_server('tcp://127.0.0.1:0'));
            $this->replicas[$port] = $this->spawn($this->config['start'], $port);
            $this->until(fn () => @fsockopen('127.0.0.1', $port)) || throw new \RuntimeException('No shop started');
        }
    }

    private function kill(): void
    {
        foreach ($this->replicas as $process) {
            posix_kill(-proc_get_status($process)['pid'], 9);
            proc_close($process);
        }
        [$this->replicas, $this->kills] = [[], $this->kills + 1];
    }

    // Holding a step

    private function until(callable $isSo, float $seconds = 60): mixed
    {
        for ($end = microtime(true) + $seconds; !($result = $isSo()) && microtime(true) < $end;) {
            if (\Fiber::getCurrent()) {
                \Fiber::suspend();
                continue;
            }
            array_map(fn ($fiber) => $fiber->isSuspended() && $fiber->resume(), $this->fibers);
            usleep(200);
        }
        return $result;
    }

    private function begin(callable $work, mixed ...$arguments): \Fiber
    {
        ($this->fibers[] = $fiber = new \Fiber($work))->start(...$arguments);
        return $fiber;
    }

    private function hold(callable $work, array $point): \Fiber
    {
        $this->traps[] = $trap = (object) $point;
        $fiber = $this->begin($work);
        $this->until(fn () => isset($trap->reached) || $fiber->isTerminated());
        return $fiber;
    }

    /** Waits while this step is held. Gives how it should fail, if it should. */
    private function waitAt(string $kind, string $text): ?string
    {
        $kills = $this->kills;
        foreach ($this->traps as $trap) {
            $isHere = !isset($trap->reached) && isset($trap->$kind) && str_contains($text, $trap->$kind);
            if ($isHere && !($trap->nth = ($trap->nth ?? 1) - 1)) {
                $trap->reached = true;
                $this->until(fn () => isset($trap->how) || !in_array($trap, $this->traps, true));
                return $kills === $this->kills ? $trap->how ?? null : 'lost';
            }
        }
        return null;
    }

    /** @param resource $server */
    private static function portOf($server): int
    {
        return (int) explode(':', stream_socket_get_name($server, false))[1];
    }

    private function listen(callable $serve): int
    {
        $tls = ['local_cert' => "$this->folder/certificate", 'local_pk' => "$this->folder/key"];
        $context = stream_context_create(['ssl' => $tls, 'socket' => ['tcp_nodelay' => true]]);
        $server = stream_socket_server('tcp://127.0.0.1:0', context: $context);
        $this->begin(function () use ($server, $serve): void {
            while ($connection = $this->until(fn () => @stream_socket_accept($server, 0), INF)) {
                stream_set_blocking($connection, false);
                // The shop's processes inherit our sockets, so closing one is not enough to end it.
                $this->begin(fn () => [$serve($connection), @stream_socket_shutdown($connection, STREAM_SHUT_RDWR)]);
            }
        });
        return self::portOf($server);
    }

    /**
     * Reads until the text matches, or the connection ends.
     * @param resource $socket
     */
    private function receive($socket, callable $isWhole, string $text = ''): string
    {
        $this->until(function () use ($socket, $isWhole, &$text): bool {
            return $isWhole($text .= @fread($socket, 65536)) || feof($socket);
        }, INF);
        return $text;
    }

    /**
     * Passes the shop's statements on to the database. A request for TLS, which Postgres's clients make, is refused.
     * @param resource $shop
     */
    private function relay($shop): void
    {
        $server = stream_socket_client($this->db->address);
        stream_set_blocking($server, false);
        $this->begin(function () use ($shop, $server): void {
            while (($chunk = $this->receive($server, 'strlen')) !== '') {
                @fwrite($shop, $chunk);
            }
        });
        while (($chunk = $this->receive($shop, 'strlen')) !== '') {
            if ($this->waitAt('statement', preg_replace('/\s+/', ' ', $chunk))) {
                break;
            }
            str_starts_with($chunk, "\0\0\0\x08\x04\xd2\x16") ? fwrite($shop, 'N') : @fwrite($server, $chunk);
        }
        stream_socket_shutdown($server, STREAM_SHUT_RDWR);
    }

    /**
     * Answers a proxy's CONNECT, and then the call inside it.
     * @param resource $socket
     */
    private function stub($socket): void
    {
        $hasHead = fn (string $text) => str_contains($text, "\r\n\r\n");
        $this->receive($socket, $hasHead);
        fwrite($socket, "HTTP/1.1 200 OK\r\n\r\n");
        $this->until(fn () => @stream_socket_enable_crypto($socket, true, STREAM_CRYPTO_METHOD_TLS_SERVER) !== 0);
        [$line, $headers, $body] = self::parsed($this->receive($socket, $hasHead));
        $body = $this->receive($socket, fn ($text) => strlen($text) >= ($headers['content-length'] ?? 0), $body);
        [$method, $target] = explode(' ', "$line ");
        $other = $this->config['hosts'][$host = $headers['host'] ?? ''] ?? null;
        $route = preg_replace('~/(?!v\d/|oauth2)[^/]*\d[^/]*~', '/{id}', explode('?', $target)[0]);
        $call = "$method " . ($other ? $host : '') . "$route.";
        if (!($how = $this->waitAt('call', $call))) {
            $this->sent += $other ? [$headers['idempotency-key'] ?? uniqid() => $host] : [];
            [$status, $reply] = $other ?? $this->provider->answer($method, $target, $headers, $body);
            $text = $reply === null ? '' : json_encode((object) $reply);
            $how = $this->waitAt('reply', $call);
        }
        if ($how !== 'lost') {
            [$status, $text] = $how ? [$how, '{}'] : [$status, $text];
            $head = "HTTP/1.1 $status OK\r\nContent-Type: application/json\r\nConnection: close\r\nContent-Length: ";
            @fwrite($socket, $head . strlen($text) . "\r\n\r\n$text");
        }
    }

    /** @param resource $socket */
    private function takeMail($socket): void
    {
        for ($code = 220; @fwrite($socket, "$code ok\r\n");) {
            $text = $this->receive($socket, fn ($text) => str_ends_with($text, $code === 354 ? "\r\n.\r\n" : "\n"));
            if ($text === '') {
                return;
            }
            $this->sent += $code === 354 ? [uniqid() => $text] : [];
            $codes = $code === 354 ? [] : ['DATA' => 354, 'AUTH' => 235, 'QUIT' => 221];
            $code = $codes[strtoupper(substr($text, 0, 4))] ?? 250;
        }
    }

    // Requests to the shop

    private function post(int $port, object $event): void
    {
        $request = ['method' => 'POST', 'path' => $this->config['webhook'], 'body' => $event->body];
        $status = $this->send($port, $request + ['headers' => $this->provider->sign($event->body)])['status'];
        $event->isAcknowledged = !empty($event->isAcknowledged) || ($status >= 200 && $status < 300);
    }

    /** Follows redirects within the shop, and notes what the buyer is told. */
    private function visit(int $port, array $request, bool $isPaying): array
    {
        $this->last = $isPaying ? $request : $this->last;
        $reply = $this->send($port, $request);
        $location = $reply['headers']['location'] ?? '';
        foreach ($isPaying && $reply['status'] ? ['notPaidAnswers', 'paidAnswers'] : [] as $paid => $signs) {
            foreach ($this->fill($this->config[$signs]) as $sign) {
                $sign += ['status' => $reply['status'], 'contains' => '', 'location' => ''];
                $says = str_contains($reply['text'], $sign['contains']) && str_contains($location, $sign['location']);
                if ($says && $sign['status'] === $reply['status']) {
                    $this->answers[] = ['paid' => (bool) $paid, 'wasCharged' => (bool) $this->provider->charges()];
                }
            }
        }
        $follows = preg_match('~^(/|https?://(localhost|127\.0\.0\.1)\b)~', $location) && ($request['follow'] ?? true);
        return $follows ? $this->visit($port, ['method' => 'GET', 'path' => $location], $isPaying) : $reply;
    }

    private function send(int $port, array $request): array
    {
        $body = $request['body'] ?? (isset($request['json']) ? json_encode($request['json']) : '');
        $body = isset($request['form']) ? http_build_query($request['form']) : $body;
        $headers = ($request['headers'] ?? []) + [
            'Host' => "localhost:$port",
            'Content-Type' => isset($request['form']) ? 'application/x-www-form-urlencoded' : 'application/json',
            'Content-Length' => strlen($body),
            'Cookie' => implode('; ', $this->cookies),
        ];
        $head = implode(array_map(fn ($name) => "$name: $headers[$name]\r\n", array_keys($headers)));
        $target = preg_replace('~^https?://[^/]*~', '', $request['path']);
        fwrite($socket = fsockopen('127.0.0.1', $port), "$request[method] $target HTTP/1.0\r\n$head\r\n$body");
        stream_set_blocking($socket, false);
        [$line, $headers, $text] = self::parsed($whole = $this->receive($socket, fn () => false));
        preg_match_all('/^set-cookie: (([^=]+)=[^;\r]*)/im', $whole, $found);
        $this->cookies = array_combine($found[2], $found[1]) + $this->cookies;
        $reply = ['status' => (int) substr($line, 9, 3), 'headers' => $headers, 'text' => $text];
        return $this->isDeaf ? ['status' => 0] : $reply;
    }

    /** An HTTP message's first line, headers and body. */
    private static function parsed(string $message): array
    {
        [$head, $body] = explode("\r\n\r\n", $message, 2) + [1 => ''];
        preg_match_all('/^([\w-]+): *([^\r]*)/m', $head, $found);
        return [explode("\r", $head)[0], array_change_key_case(array_combine($found[1], $found[2])), $body];
    }

    private function read(array $reply, array $place): mixed
    {
        $text = "$reply[text] " . ($reply['headers']['location'] ?? '');
        return match (key($place)) {
            'json' => array_reduce($place['json'], fn ($at, $key) => $at[$key], json_decode($reply['text'], true)),
            'regex' => preg_match("\1$place[regex]\1", $text, $found) ? $found[1] ?? $found[0] : null,
            'header' => $reply['headers'][strtolower($place['header'])],
            'cookie' => urldecode(explode('=', $this->cookies[$place['cookie']], 2)[1]),
        };
    }

    /** Puts values in place of {names}. */
    /** The settings hold no secret, only `{env.NAME}`. Most shops are content with any value. */
    private static function withSecrets(array $config): array
    {
        $values = [];
        foreach (array_keys($config['secrets']) as $name) {
            if (($value = getenv($name)) === false) {
                fwrite(STDERR, "$name is not set, so a value is made up.\n");
                $value = str_pad("made-up-for-this-test-$name", 40, '0');
            }
            $values["{env.$name}"] = $value;
        }
        array_walk_recursive($config, function (mixed &$item) use ($values): void {
            $item = is_string($item) ? strtr($item, $values) : $item;
        });
        return $config;
    }

    private function fill(mixed $template, ?array $values = null): mixed
    {
        $values ??= $this->values;
        if (!is_string($template)) {
            return is_array($template) ? array_map(fn ($item) => $this->fill($item, $values), $template) : $template;
        }
        $filled = preg_replace_callback('/\{([\w.]+)\}/', fn ($found) => $values[$found[1]] ?? $found[0], $template);
        return str_starts_with($template, '{') ? $values[substr($template, 1, -1)] ?? $filled : $filled;
    }
}
