<?php

declare(strict_types=1);

namespace Tillproof\Preload;

/**
 * Without an extension, PHP cannot wrap a built-in function or class. So calls to a few of them are pointed at ours as
 * a file is loaded. That happens in memory, and keeps every line where it was.
 */
final class Rewriter
{
    private const REPLACED = [
        'sleep', 'usleep', 'time_nanosleep', 'time_sleep_until', 'hrtime', 'uniqid',
        'mail', 'curl_exec', 'curl_copy_handle', 'getallheaders', 'mysqli_init', 'mysqli_connect',
    ];
    private const NOT_CALLS = [
        T_OBJECT_OPERATOR, T_NULLSAFE_OBJECT_OPERATOR, T_DOUBLE_COLON, T_FUNCTION, T_NEW, T_ATTRIBUTE,
        T_AMPERSAND_NOT_FOLLOWED_BY_VAR_OR_VARARG,
    ];
    private const OURS = '\\' . __NAMESPACE__;

    private string $namespace = '';
    /** @var list<\PhpToken> those that are neither space nor comment */
    private array $words;

    /** @param array<\PhpToken> $tokens */
    private function __construct(private readonly string $code, array $tokens)
    {
        $this->words = array_values(array_filter($tokens, static fn (\PhpToken $token) => !$token->isIgnorable()));
    }

    public static function changes(string $file): bool
    {
        $code = is_file($file) ? (string) file_get_contents($file) : '';
        return self::rewritten(Lines::marked((string) realpath($file), $code)) !== $code;
    }

    public static function rewritten(string $code): string
    {
        $names = implode('|', [...self::REPLACED, ...Arguments::functions()]);
        // What follows __halt_compiler is found by its offset.
        if (!preg_match("/\\b(?:$names)\\s*\\(|\\b(?:PDO|mysqli)\\b/i", $code) || stripos($code, '__halt_compiler')) {
            return $code;
        }
        $tokens = \PhpToken::tokenize($code);
        $rewriter = new self($code, $tokens);
        foreach ($rewriter->words as $at => $word) {
            if ($word->is(T_NAMESPACE)) {
                $rewriter->namespace = trim($rewriter->text($at + 1), '{');
            } elseif ($word->is([T_STRING, T_NAME_FULLY_QUALIFIED])) {
                $rewriter->name($at);
            }
        }
        return implode(array_column($tokens, 'text'));
    }

    private function name(int $at): void
    {
        $word = $this->words[$at];
        $name = strtolower(ltrim($word->text, '\\'));
        $isGlobal = $word->is(T_NAME_FULLY_QUALIFIED) || !$this->namespace;
        if ($name === 'pdo' || ($name === 'mysqli' && extension_loaded($name))) {
            if ($isGlobal || preg_match('/\buse\s+\\\\?' . $name . '\s*[;,]/i', $this->code)) {
                $this->connection($at, ucfirst($name));
            }
        } elseif ($this->text($at + 1) !== '(' || $this->words[max($at - 1, 0)]->is(self::NOT_CALLS)) {
            return;
        } elseif (in_array($name, Arguments::functions(), true)) {
            $this->showArguments($name, $at + 1);
        } elseif (in_array($name, self::REPLACED, true) && ($word->text[0] === '\\' || !$this->imports($name))) {
            [$own, $ours] = ["'$this->namespace\\$name'", self::OURS . "\\$name"];
            $word->text = $isGlobal ? $ours : "(\\function_exists($own) ? $own : '$ours')";
        }
    }

    private function connection(int $at, string $class): void
    {
        if ($this->words[max($at - 1, 0)]->is([T_NEW, T_EXTENDS])) {
            $this->words[$at]->text = self::OURS . "\\$class";
        } elseif ($class === 'Pdo' && $this->text($at + 1) === '::' && strtolower($this->text($at + 2)) === 'connect') {
            [$this->words[$at]->text, $this->words[$at + 2]->text] = [self::OURS . '\Pdo', 'tillproofConnect'];
        }
    }

    private function showArguments(string $name, int $opening): void
    {
        // The id, since a string's own text may be a bracket.
        for ($at = $opening, $depth = 0; isset($this->words[$at]); $at++) {
            $depth += [ord('(') => 1, ord(')') => -1][$this->words[$at]->id] ?? 0;
            if ($depth === 0) {
                if ($this->text($at - 1) !== '...') {
                    $this->words[$opening]->text .= '...' . self::OURS . "\\Arguments::of('$name', ";
                    $this->words[$at]->text .= ')';
                }
                return;
            }
        }
    }

    /** True if the name stands for some namespace's function. */
    private function imports(string $name): bool
    {
        $import = "/\\buse\\s+function\\s[^;]*(?:\\w\\\\(?:\\{[^;]*)?|\\bas\\s+)\\b$name\\b/i";
        return (bool) preg_match($import, $this->code);
    }

    private function text(int $at): string
    {
        return $this->words[$at]->text ?? '';
    }
}
