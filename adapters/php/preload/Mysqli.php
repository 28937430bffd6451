<?php

// phpcs:disable PSR1.Methods.CamelCapsMethodName -- the names are mysqli's

declare(strict_types=1);

namespace Tillproof\Preload;

/** What `new mysqli` makes. A prepared statement goes by the last tag, which is mostly that of its `prepare`. */
class Mysqli extends \mysqli
{
    public static function tillproofTag(\mysqli $link): void
    {
        try {
            Context::tagStatement((int) $link->thread_id, isMysql: true);
        } catch (\Error) {
            // The driver itself says what is wrong with a closed connection.
        }
    }

    /** @return \mysqli_result|bool */
    #[\ReturnTypeWillChange]
    public function query(string $query, int $result_mode = MYSQLI_STORE_RESULT)
    {
        self::tillproofTag($this);
        return parent::query($query, $result_mode);
    }

    /** @return bool */
    #[\ReturnTypeWillChange]
    public function real_query(string $query)
    {
        self::tillproofTag($this);
        return parent::real_query($query);
    }

    /** @return bool */
    #[\ReturnTypeWillChange]
    public function multi_query(string $query)
    {
        self::tillproofTag($this);
        return parent::multi_query($query);
    }

    /** @param array<mixed>|null $params */
    public function execute_query(string $query, ?array $params = null): \mysqli_result|bool
    {
        self::tillproofTag($this);
        return parent::execute_query($query, $params);
    }

    /** @return \mysqli_stmt|false */
    #[\ReturnTypeWillChange]
    public function prepare(string $query)
    {
        self::tillproofTag($this);
        return parent::prepare($query);
    }

    /** @return bool */
    #[\ReturnTypeWillChange]
    public function autocommit(bool $enable)
    {
        self::tillproofTag($this);
        return parent::autocommit($enable);
    }

    /** @return bool */
    #[\ReturnTypeWillChange]
    public function begin_transaction(int $flags = 0, ?string $name = null)
    {
        self::tillproofTag($this);
        return parent::begin_transaction($flags, $name);
    }

    /** @return bool */
    #[\ReturnTypeWillChange]
    public function commit(int $flags = 0, ?string $name = null)
    {
        self::tillproofTag($this);
        return parent::commit($flags, $name);
    }

    /** @return bool */
    #[\ReturnTypeWillChange]
    public function rollback(int $flags = 0, ?string $name = null)
    {
        self::tillproofTag($this);
        return parent::rollback($flags, $name);
    }
}
