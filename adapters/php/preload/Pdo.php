<?php

declare(strict_types=1);

namespace Tillproof\Preload;

/** What `new PDO` makes. It has no return types of its own, so that the shop's subclasses fit as they fit PDO. */
class Pdo extends \PDO
{
    /** For PDO::connect. */
    public static function tillproofConnect(mixed ...$arguments): self
    {
        return new self(...$arguments);
    }

    /** @return int|false */
    #[\ReturnTypeWillChange]
    public function exec(string $statement)
    {
        Context::tagStatement($this->tillproofBackend());
        return parent::exec($statement);
    }

    /** @return \PDOStatement|false */
    #[\ReturnTypeWillChange]
    public function query(string $query, ?int $fetchMode = null, mixed ...$fetchModeArgs)
    {
        Context::tagStatement($this->tillproofBackend());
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
            $options += [self::ATTR_STATEMENT_CLASS => [Statement::class, [$this->tillproofBackend()]]];
        } else {
            Context::tagStatement($this->tillproofBackend());
        }
        return parent::prepare($query, $options);
    }

    /** @return bool */
    #[\ReturnTypeWillChange]
    public function beginTransaction()
    {
        Context::tagStatement($this->tillproofBackend());
        return parent::beginTransaction();
    }

    /** @return bool */
    #[\ReturnTypeWillChange]
    public function commit()
    {
        Context::tagStatement($this->tillproofBackend());
        return parent::commit();
    }

    /** @return bool */
    #[\ReturnTypeWillChange]
    public function rollBack()
    {
        Context::tagStatement($this->tillproofBackend());
        return parent::rollBack();
    }

    private function tillproofBackend(): ?int
    {
        // PHP 8.5 deprecates the method, and the shop's own handler must not hear of that.
        set_error_handler(static fn (): bool => true);
        try {
            return parent::getAttribute(self::ATTR_DRIVER_NAME) === 'pgsql' ? $this->pgsqlGetPid() : null;
        } finally {
            restore_error_handler();
        }
    }
}
