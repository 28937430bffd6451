<?php

declare(strict_types=1);

namespace PaymentTests;

/** A throwaway database in the MariaDB that MYSQL_HOST, MYSQL_TCP_PORT, MYSQL_USER and MYSQL_PWD name. */
final class MariaDB
{
    public readonly string $scheme;
    public readonly string $user;
    public readonly string $password;
    public readonly string $address;
    public readonly \PDO $pdo;

    public function __construct(public readonly string $name)
    {
        [$host, $port] = [getenv('MYSQL_HOST') ?: '127.0.0.1', getenv('MYSQL_TCP_PORT') ?: 3306];
        $this->address = $host[0] === '/' ? "unix://$host" : "tcp://$host:$port";
        $this->scheme = 'mysql';
        [$this->user, $this->password] = [getenv('MYSQL_USER') ?: 'root', (string) getenv('MYSQL_PWD')];
        $dsn = $host[0] === '/' ? "mysql:unix_socket=$host" : "mysql:host=$host;port=$port";
        $this->pdo = new \PDO($dsn, $this->user, $this->password);
        $this->pdo->exec("CREATE DATABASE $name");
        $this->pdo->exec("USE $name");
    }

    public function drop(): void
    {
        $this->pdo->exec("DROP DATABASE IF EXISTS $this->name");
    }

    public function hasWaiter(): bool
    {
        return $this->pdo->query("SHOW GLOBAL STATUS LIKE 'Innodb_row_lock_current_waits'")->fetchColumn(1) > 0;
    }
}
