<?php

declare(strict_types=1);

namespace Tillproof\Preload;

/** A prepared statement, which is tagged each time that it runs. */
final class Statement extends \PDOStatement
{
    protected function __construct(private readonly ?int $backend, private readonly bool $isMysql)
    {
    }

    /** @param array<mixed>|null $params */
    public function execute(?array $params = null): bool
    {
        Context::tagStatement($this->backend, $this->isMysql);
        return parent::execute($params);
    }
}
