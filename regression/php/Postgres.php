<?php

declare(strict_types=1);

namespace PaymentTests;

/** A throwaway database in the Postgres that PGHOST, PGPORT, PGUSER and PGPASSWORD name. */
final class Postgres
{
    public readonly string $scheme;
    public readonly string $user;
    public readonly string $password;
    public readonly string $address;
    public readonly \PDO $pdo;

    public function __construct(public readonly string $name)
    {
        [$host, $port] = [getenv('PGHOST') ?: '127.0.0.1', getenv('PGPORT') ?: 5432];
        $this->address = $host[0] === '/' ? "unix://$host/.s.PGSQL.$port" : "tcp://$host:$port";
        $this->scheme = 'postgresql';
        [$this->user, $this->password] = [getenv('PGUSER') ?: 'postgres', (string) getenv('PGPASSWORD')];
        $this->connect('postgres')->exec("CREATE DATABASE $name");
        $this->pdo = $this->connect($name);
    }

    public function drop(): void
    {
        $this->connect('postgres')->exec("DROP DATABASE IF EXISTS $this->name WITH (FORCE)");
    }

    public function hasWaiter(): bool
    {
        return $this->pdo->query('SELECT FROM pg_locks WHERE NOT granted')->rowCount() > 0;
    }

    private function connect(string $database): \PDO
    {
        $host = getenv('PGHOST') ?: '127.0.0.1';
        return new \PDO("pgsql:host=$host;dbname=$database", $this->user);
    }
}
