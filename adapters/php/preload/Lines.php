<?php

declare(strict_types=1);

namespace Tillproof\Preload;

/** Tells which of a patch's lines run. In memory, a call is put before each statement that begins on one. */
final class Lines
{
    private const OPENINGS = [
        T_VARIABLE, T_STRING, T_NAME_QUALIFIED, T_NAME_FULLY_QUALIFIED, T_IF, T_RETURN, T_THROW, T_FOREACH, T_FOR,
        T_TRY, T_ECHO, T_EXIT, T_CONTINUE, T_BREAK, T_SWITCH, T_UNSET, T_DO,
    ];
    private const HEADS = [T_IF, T_ELSEIF, T_FOREACH, T_FOR, T_WHILE];
    private const NOT_BLOCKS = [T_CLASS, T_INTERFACE, T_TRAIT, T_ENUM, T_MATCH];

    public static function marked(string $file, string $code): string
    {
        static $files = null;
        $asked = getenv('TILLPROOF_LINES');
        $files ??= $asked ? json_decode((string) file_get_contents($asked), true) : [];
        $lines = $files[$file] ?? [];
        if (!$lines || stripos($code, '__halt_compiler')) {
            return $code;
        }
        self::tell('loaded', reset($lines));
        $tokens = \PhpToken::tokenize($code);
        foreach (self::statements($tokens) as $word) {
            if (isset($lines[$word->line])) {
                self::tell('can', $number = $lines[$word->line]);
                // It leaves one statement, so it also fits a body that has no braces.
                $word->text = 'if (\\' . self::class . "::tell('ran', $number)) {} else $word->text";
            }
        }
        return implode(array_column($tokens, 'text'));
    }

    public static function tell(string $event, int $number): bool
    {
        static $told = [];
        // This writes past any stream wrapper, and so leaves PHP's cache of file states alone.
        $told["$event $number"] ??= error_log("$event $number\n", 3, (string) getenv('TILLPROOF_LINES_TOLD'));
        return false;
    }

    /**
     * The first word of each statement in a block. A class's body or a `match` is none.
     * @param array<\PhpToken> $tokens
     * @return \Generator<\PhpToken>
     */
    private static function statements(array $tokens): \Generator
    {
        $words = array_values(array_filter($tokens, static fn (\PhpToken $token) => !$token->isIgnorable()));
        // For each open bracket: whether it holds statements, whether the next `{` inside it will, and whether one
        // follows it.
        [$open, $begins, $first] = [[[true, true, false]], true, $words[0]];
        foreach ($words as $at => $word) {
            [$top, $last, $began, $begins] = [count($open) - 1, $words[max($at - 1, 0)], $begins, false];
            $first = $began ? $word : $first;
            $isLabel = ($words[$at + 1] ?? $word)->is(ord(':'));
            if ($began && $open[$top][0] && $word->is(self::OPENINGS) && !$isLabel) {
                yield $word;
            }
            if ($word->is([...self::NOT_BLOCKS, T_FUNCTION]) && !$last->is([T_DOUBLE_COLON, T_FUNCTION])) {
                $open[$top][1] = $word->is(T_FUNCTION);
            } elseif ($word->is(ord('{'))) {
                $begins = $open[$top][1] && !$last->is([T_NS_SEPARATOR, T_OBJECT_OPERATOR, T_DOUBLE_COLON, ord('$')]);
                $open[$top][1] = $open[$top][0];
                $open[] = [$begins, $begins, $begins];
            } elseif ($word->is([ord('('), ord('['), T_ATTRIBUTE, T_CURLY_OPEN, T_DOLLAR_OPEN_CURLY_BRACES])) {
                $open[] = [false, false, $last === $first && $last->is(self::HEADS)];
            } elseif ($word->is([ord(')'), ord(']'), ord('}')]) && $top > 0) {
                $begins = array_pop($open)[2];
            } elseif ($word->is([ord(';'), T_CLOSE_TAG, T_INLINE_HTML])) {
                [$open[$top][1], $begins] = [$open[$top][0], true];
            } elseif ($word->is(ord(':'))) {
                $begins = $began || ($open[$top][0] && $first->is([T_CASE, T_DEFAULT]));
            } else {
                $begins = $began && $word->is([T_ELSE, T_DO]);
            }
        }
    }
}
