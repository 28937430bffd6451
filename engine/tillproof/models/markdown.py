"""Finds the code in a model's reply."""

from collections.abc import Iterator

from markdown_it import MarkdownIt

# With HTML off, a tag around a block does not hide it.
_PARSER = MarkdownIt("zero").enable(["fence", "list"])


def code_blocks(text: str, *languages: str) -> Iterator[str]:
    """In any language, if none is named. A block that is never closed may have lost its end, and is passed over."""
    for token in _PARSER.parse(text):
        if token.type == "fence" and token.map and (not languages or token.info.strip() in languages):
            start, end = token.map
            if end - start == token.content.count("\n") + 2 and token.content.endswith("\n"):
                yield token.content
