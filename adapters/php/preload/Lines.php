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
                $word->text = '\\' . self::class . "::tell('ran', $number); $word->text";
            }
        }
        return implode(array_column($tokens, 'text'));
    }

    public static function tell(string $event, int $number): void
    {
        static $told = [];
        // This writes past any stream wrapper, and so leaves PHP's cache of file states alone.
        $told["$event $number"] ??= error_log("$event $number\n", 3, (string) getenv('TILLPROOF_LINES_TOLD'));
    }

    /**
     * The first word of each statement in a block. A class's body or a `match` is none.
     * @param array<\PhpToken> $tokens
     * @return \Generator<\PhpToken>
     */
    private static function statements(array $tokens): \Generator
    {
        // For each open bracket: whether it holds statements, and whether the next `{` inside it will.
        [$open, $last] = [[[true, true]], new \PhpToken(ord(';'), ';')];
        foreach (array_filter($tokens, static fn (\PhpToken $token) => !$token->isIgnorable()) as $word) {
            $top = count($open) - 1;
            $sign = $word->id < 256 ? chr($word->id) : '';
            if ($open[$top][0] && in_array($last->id, array_map('ord', [';', '{', '}'])) && $word->is(self::OPENINGS)) {
                yield $word;
            }
            if ($word->is([...self::NOT_BLOCKS, T_FUNCTION]) && !$last->is(T_DOUBLE_COLON)) {
                $open[$top][1] = $word->is(T_FUNCTION);
            } elseif ($sign === '{') {
                $isBlock = $open[$top][1] && !$last->is([T_NS_SEPARATOR, T_OBJECT_OPERATOR, T_DOUBLE_COLON, ord('$')]);
                $open[$top][1] = $open[$top][0];
                $open[] = [$isBlock, $isBlock];
            } elseif ($word->is([ord('('), ord('['), T_ATTRIBUTE, T_CURLY_OPEN, T_DOLLAR_OPEN_CURLY_BRACES])) {
                $open[] = [false, false];
            } elseif (in_array($sign, [')', ']', '}'], true) && $top > 0) {
                $wasBlock = array_pop($open)[0];
                // What follows any other bracket may be the rest of an expression or of a string.
                $word = $wasBlock ? $word : new \PhpToken(ord(')'), ')');
            } elseif ($sign === ';') {
                $open[$top][1] = $open[$top][0];
            }
            $last = $word;
        }
    }
}
