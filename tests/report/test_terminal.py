from dataclasses import replace

from rich.console import Console

from histories import Tale, searched
from tillproof.core.ids import FindingId
from tillproof.core.proof import Evidence, Proof, Status
from tillproof.report import terminal


def test_an_old_id_with_a_new_cause_is_introduced_and_not_said_to_be_still_there():
    search, console = searched(Tale().sale()), Console(record=True, width=200)
    old, new = FindingId("race/I3"), FindingId("race/I6")
    proof = Proof(Status.REJECTED, (), remaining=(old, new), introduced=(new,))
    terminal.show_proof(console, "shop", proof, search.bound, Evidence(("race/I2",), search, search))
    assert console.export_text().endswith("not claimed, and still there: race/I3\n")


def test_a_note_that_is_also_a_caution_is_told_once():
    search, console = replace(searched(Tale().sale()), notes=("Thinned.", "Refused.")), Console(record=True)
    evidence = Evidence(("race/I2",), search, search, cautions=("Thinned.",))
    terminal.show_proof(console, "shop", Proof(Status.PROVEN, ()), search.bound, evidence)
    told = [line for line in console.export_text().splitlines() if line.startswith(("Note", "Caution"))]
    assert told == ["Note: Refused.", "Caution: Thinned."]
