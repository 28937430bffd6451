"""CSS selectors: tags, ids, classes and attributes, each inside the one before it or, after `>`, right inside it."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

_TEST = re.compile(
    r"""(?P<tag>^[\w-]+)|\#(?P<id>[\w-]+)|\.(?P<class>[\w-]+)"""
    r"""|\[(?P<name>[\w-]+)(?:(?P<how>[*^$]?)=(?P<value>'[^']*'|"[^"]*"|[\w-]+))?\]"""
)
_EMPTY = ("area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr")


def tests_of(selector: str) -> list[list[re.Match[str]]]:
    """For each element, the outermost first, and none for a `>`. Raises ValueError for what is not read here."""
    parts = re.findall(r">|(?:\[[^\]]*\]|[^\s>])+", selector)
    tests = [list(_TEST.finditer(part)) for part in parts]
    if ["".join(test[0] for test in own) or ">" for own in tests] != parts:
        raise ValueError(selector)
    return tests


@dataclass
class Node:
    tag: str
    attributes: dict[str, str | None]
    above: tuple["Node", ...]
    texts: list[str] = field(default_factory=list)

    def text(self) -> str:
        return "".join(self.texts)

    def is_picked(self, tests: list[list[re.Match[str]]]) -> bool:
        *outer, own = tests
        if not all(map(self.passes, own)):
            return False
        if outer and not outer[-1]:
            return any(parent.is_picked(outer[:-1]) for parent in self.above[-1:])
        return not outer or any(one.is_picked(outer) for one in self.above)

    def passes(self, test: re.Match[str]) -> bool:
        if test["tag"] or test["id"]:
            return self.tag == test["tag"].lower() if test["tag"] else self.attributes.get("id") == test["id"]
        if test["class"]:
            return test["class"] in (self.attributes.get("class") or "").split()
        if test["name"] not in self.attributes or test["value"] is None:
            return test["name"] in self.attributes
        own, wanted = self.attributes[test["name"]] or "", test["value"].strip("'\"")
        ways = {"": own == wanted, "*": wanted in own, "^": own.startswith(wanted), "$": own.endswith(wanted)}
        return ways[test["how"]]


class LexborHTMLParser(HTMLParser):
    def __init__(self, page: str) -> None:
        super().__init__()
        self._nodes: list[Node] = []
        self._open: list[Node] = []
        self._texts: list[tuple[str, str]] = []
        self.feed(page)
        self.close()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._nodes.append(node := Node(tag, dict(attrs), tuple(self._open)))
        if tag not in _EMPTY:
            self._open.append(node)

    def handle_endtag(self, tag: str) -> None:
        if depths := [depth for depth, node in enumerate(self._open) if node.tag == tag]:
            del self._open[depths[-1] :]

    def handle_data(self, data: str) -> None:
        self._texts.append((self._open[-1].tag if self._open else "", data))
        for node in self._open:
            node.texts.append(data)

    def strip_tags(self, tags: list[str]) -> None:
        self._texts = [(tag, text) for tag, text in self._texts if tag not in tags]

    def text(self, separator: str) -> str:
        return separator.join(text for _, text in self._texts)

    def css(self, selector: str) -> list[Node]:
        tests = tests_of(selector)
        return [node for node in self._nodes if node.is_picked(tests)]
