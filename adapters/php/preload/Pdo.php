<?php

declare(strict_types=1);

namespace Tillproof\Preload;

/** What `new PDO` makes. It has no return types of its own, so that the shop's subclasses fit as they fit PDO. */
class Pdo extends \PDO
{
    private ?int $tillproofThread = null;

    /** For PDO::connect. */
    public static function tillproofConnect(mixed ...$arguments): self
    {
        return new self(...$arguments);
    }

    /** @return int|false */
    #[\ReturnTypeWillChange]
    public function exec(string $statement)
    {
        Context::tagStatement(...$this->tillproofBackend());
        return parent::exec($statement);
    }

    /** @return \PDOStatement|false */
    #[\ReturnTypeWillChange]
    public function query(string $query, ?int $fetchMode = null, mixed ...$fetchModeArgs)
    {
        Context::tagStatement(...$this->tillproofBackend());
        return parent::query($query, $fetchMode, ...$fetchModeArgs);
    }

    /**
     * @param array<int, mixed> $options
     * @return \PDOStatement|false
     */
    #[\ReturnTypeWillChange]
    public function prepare(string $query, array $options = [])
    {
        if (parent::getAttribute(self::ATTR_STATEMENT_CLASS) === [\PDOStatement::class]) {
            $options += [self::ATTR_STATEMENT_CLASS => [Statement::class, $this->tillproofBackend()]];
        } else {
            Context::tagStatement(...$this->tillproofBackend());
        }
        return parent::prepare($query, $options);
    }

    /** @return bool */
    #[\ReturnTypeWillChange]
    public function beginTransaction()
    {
        Context::tagStatement(...$this->tillproofBackend());
        return parent::beginTransaction();
    }

    /** @return bool */
    #[\ReturnTypeWillChange]
    public function commit()
    {
        Context::tagStatement(...$this->tillproofBackend());
        return parent::commit();
    }

    /** @return bool */
    #[\ReturnTypeWillChange]
    public function rollBack()
    {
        Context::tagStatement(...$this->tillproofBackend());
        return parent::rollBack();
    }

    /** @return array{?int, bool} the server's number for the connection, and whether it is MySQL's */
    private function tillproofBackend(): array
    {
        $driver = parent::getAttribute(self::ATTR_DRIVER_NAME);
        if ($driver === 'mysql') {
            // Asked before the shop's first statement, whose insert id or row count it would otherwise spoil.
            $asked = $this->tillproofThread === null ? parent::query('SELECT CONNECTION_ID()') : false;
            return [$this->tillproofThread ??= (int) ($asked ? $asked->fetchAll(self::FETCH_COLUMN)[0] : 0), true];
        }
        // PHP 8.5 deprecates the method, and the shop's own handler must not hear of that.
        set_error_handler(static fn (): bool => true);
        try {
            return [$driver === 'pgsql' ? $this->pgsqlGetPid() : null, false];
        } finally {
            restore_error_handler();
        }
    }
}
