<?php

declare(strict_types=1);

namespace Tillproof\Preload;

// phpcs:disable PSR1.Methods.CamelCapsMethodName -- PHP names a stream wrapper's methods

/** Stands in for file://, to show the rewriter each file that is included. All else goes straight to PHP's own. */
final class Files
{
    private const FOR_INCLUDE = 128;

    /** @var resource|null */
    public $context;
    /** @var resource */
    private $handle;

    public static function install(): void
    {
        stream_wrapper_unregister('file');
        stream_wrapper_register('file', self::class);
    }

    public function stream_open(string $path, string $mode, int $options, ?string &$openedPath): bool
    {
        $handle = self::plainly(fn () => fopen($path, $mode, (bool) ($options & STREAM_USE_PATH)));
        if ($handle && $options & self::FOR_INCLUDE) {
            $openedPath = realpath(stream_get_meta_data($handle)['uri']) ?: null;
            $code = Rewriter::rewritten(Lines::marked((string) $openedPath, (string) stream_get_contents($handle)));
            $handle = fopen('php://memory', 'w+');
            fwrite($handle, $code);
            rewind($handle);
        }
        return (bool) $this->handle = $handle;
    }

    public function stream_read(int $count): string|false
    {
        return fread($this->handle, $count);
    }

    public function stream_write(string $data): int|false
    {
        return fwrite($this->handle, $data);
    }

    public function stream_eof(): bool
    {
        return feof($this->handle);
    }

    public function stream_seek(int $offset, int $whence): bool
    {
        return fseek($this->handle, $offset, $whence) === 0;
    }

    public function stream_tell(): int
    {
        return (int) ftell($this->handle);
    }

    public function stream_flush(): bool
    {
        return fflush($this->handle);
    }

    public function stream_truncate(int $size): bool
    {
        return ftruncate($this->handle, $size);
    }

    /** With 0, PHP only asks whether there are locks. */
    public function stream_lock(int $operation): bool
    {
        return $operation === 0 || flock($this->handle, $operation);
    }

    /** @return array<int|string, int>|false */
    public function stream_stat(): array|false
    {
        return fstat($this->handle);
    }

    public function stream_set_option(int $option, int $value, ?int $_): bool
    {
        return $option === STREAM_OPTION_BLOCKING && stream_set_blocking($this->handle, (bool) $value);
    }

    /** @return resource */
    public function stream_cast(int $_)
    {
        return $this->handle;
    }

    public function stream_close(): void
    {
        fclose($this->handle);
    }

    public function stream_metadata(string $path, int $option, mixed $value): bool
    {
        return self::plainly(fn () => match ($option) {
            STREAM_META_TOUCH => touch($path, ...$value),
            STREAM_META_ACCESS => chmod($path, $value),
            STREAM_META_OWNER, STREAM_META_OWNER_NAME => chown($path, $value),
            default => chgrp($path, $value),
        });
    }

    /** @return array<int|string, int>|false */
    public function url_stat(string $path, int $flags): array|false
    {
        // PHP's own file_exists is never answered from its cache, and ours must not be.
        clearstatcache();
        return self::plainly(fn () => $flags & STREAM_URL_STAT_LINK ? lstat($path) : stat($path));
    }

    public function unlink(string $path): bool
    {
        return self::plainly(fn () => unlink($path));
    }

    public function rename(string $from, string $to): bool
    {
        return self::plainly(fn () => rename($from, $to));
    }

    public function mkdir(string $path, int $mode, int $options): bool
    {
        return self::plainly(fn () => mkdir($path, $mode, (bool) ($options & STREAM_MKDIR_RECURSIVE)));
    }

    public function rmdir(string $path, int $_): bool
    {
        return self::plainly(fn () => rmdir($path));
    }

    public function dir_opendir(string $path, int $_): bool
    {
        return (bool) $this->handle = self::plainly(fn () => opendir($path));
    }

    public function dir_readdir(): string|false
    {
        return readdir($this->handle);
    }

    public function dir_rewinddir(): bool
    {
        rewinddir($this->handle);
        return true;
    }

    public function dir_closedir(): bool
    {
        closedir($this->handle);
        return true;
    }

    /** Warnings are kept from the shop's handler. Where one is due, PHP gives its own when we fail. */
    private static function plainly(\Closure $work): mixed
    {
        stream_wrapper_restore('file');
        set_error_handler(static fn (): bool => true);
        try {
            return $work();
        } finally {
            restore_error_handler();
            self::install();
        }
    }
}
