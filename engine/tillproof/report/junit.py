"""JUnit XML: a test for each scenario and invariant. UNKNOWN is an error, since a skip would pass a build."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree

from tillproof.core import story
from tillproof.core.results import Search
from tillproof.core.wording import printable
from tillproof.report.results import Results

_Case = tuple[str, str, str, str, str]
"""Its group, its name, the element that it holds if it did not pass, that one's message, and its text."""
_KINDS = {"PROVEN": "", "UNKNOWN": "error"}


def document(results: Results) -> bytes:
    cases: list[_Case] = []
    if results.is_proof:
        reasons = "\n".join(results.document["reasons"])
        cases.append(("proof", "the patch is proven", _KINDS.get(results.word, "failure"), results.word, reasons))
    if search := results.latest:
        cases += _cases(results, search)
    counts = {
        name: str(sum(case[2] == kind for case in cases))
        for name, kind in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped"))
    }
    top = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        top, "testsuite", name=_text(f"tillproof {results.document['target']}"), tests=str(len(cases)), attrib=counts
    )
    ElementTree.SubElement(
        ElementTree.SubElement(suite, "properties"), "property", name="bound", value=_text(results.bound)
    )
    for group, name, kind, message, text in cases:
        element = ElementTree.SubElement(suite, "testcase", classname=_text(group), name=_text(name))
        if kind:
            ElementTree.SubElement(element, kind, message=_text(message)).text = _text(text)
    ElementTree.indent(top)
    return bytes(ElementTree.tostring(top, "utf-8", xml_declaration=True))


def _cases(results: Results, search: Search) -> Iterator[_Case]:
    for doubt in search.unknown:
        yield doubt.scenario, "the evidence is whole", "error", f"UNKNOWN: {doubt.why}", ""
    for entry in search.not_applicable:
        yield entry.scenario, "it applies", "skipped", entry.why, ""
    for finding in search.findings:
        name = f"{finding.verdict.invariant}{finding.id.added} {search.invariants[finding.verdict.invariant].name}"
        kind = "skipped" if results.is_excused(finding.id) else "failure"
        yield finding.run.case.scenario, name, kind, finding.verdict.summary, "\n".join(story.tell(finding))
    broken = {(finding.run.case.scenario, finding.verdict.invariant) for finding in search.findings}
    held = {(run.case.scenario, verdict.invariant) for run in search.runs for verdict in run.verdicts if verdict.held}
    whys = {check.invariant: check.why for check in search.not_exercised}
    doubted = {doubt.scenario for doubt in search.unknown}
    for scenario in (name for name in search.bound.scenarios if search.bound.finished and not doubted & {name, "all"}):
        for rule in (rule for rule in search.invariants.values() if (scenario, rule.id) not in broken):
            if (scenario, rule.id) in held:
                yield scenario, f"{rule.id} {rule.name}", "", "", ""
            else:
                why = whys.get(rule.id, f"no run of this scenario {rule.needs}")
                yield scenario, f"{rule.id} {rule.name}", "skipped", f"not exercised: {why}", ""


def _text(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "?", printable(text))
