"""Keeps each round of `fix`: what was sent, what came back, the patch and its proof."""

from itertools import count

from tillproof.commands.fix import Round
from tillproof.core.results import Bound
from tillproof.models.client import Json, Reply
from tillproof.redaction import records
from tillproof.redaction.redactor import Redactor
from tillproof.report import documents
from tillproof.storage import archive, files, format1, origins, ownership
from tillproof.storage.archive import RESULT_FILE, Origin
from tillproof.storage.files import FORMAT, Document
from tillproof.storage.folder import Folder
from tillproof.targets.patches import Patch
from tillproof.targets.source import ROUNDS


class Rounds:
    def __init__(self, folder: Folder, origin: Origin, bound: Bound, redactor: Redactor) -> None:
        """Rounds were paid for, so those of an earlier command are never replaced."""
        names = (folder.path / (ROUNDS if number == 1 else f"{ROUNDS}-{number}") for number in count(1))
        self.path = next(path for path in names if not path.exists())
        self.summaries: list[Document] = []
        self._redactor, self._origin, self._bound = redactor, origin, bound
        self._exchanges = count(1)

    def exchange(self, number: int, sent: Json, reply: Reply) -> None:
        turn = next(self._exchanges)
        files.write(self.path / str(number) / f"request-{turn}.json", {"format": FORMAT, "request": sent}, indent=2)
        files.write_record(self.path / str(number) / f"reply-{turn}.json", format1.Reply, reply, indent=2)

    def patch(self, number: int, diff: bytes) -> None:
        ownership.write(self.path / str(number) / "patch.diff", diff)

    def round(self, ended: Round) -> None:
        base = self.path / str(ended.number)
        evidence, ruled = records.redacted((ended.evidence, ended.proof), self._redactor)
        patched = evidence.patched
        if patched:
            origin = origins.patched(self._origin, [Patch(str(base / "patch.diff"), ended.diff)], self._redactor)
            finding_files = archive.save(base / "patched", origin, patched, all_runs=False)
            files.write(base / "patched" / RESULT_FILE, documents.of_scan(origin.target, patched, 0, finding_files), 2)
        summary = {
            "round": ended.number,
            "status": ruled.status,
            "reasons": ruled.reasons,
            "diagnosis": records.redacted([finding.model_dump() for finding in ended.diagnosis], self._redactor),
            "patch": str(base / "patch.diff") if ended.rewrites else None,
        }
        proof = documents.of_proof(self._origin.target, ruled, patched.bound if patched else self._bound, evidence, 0)
        files.write(base / "proof.json", proof | summary, 2)
        self.summaries.append(summary)
