"""Only files that tillproof wrote, and that nobody has changed, are deleted or overwritten."""

import json
import shutil

import pytest
from typer import Exit

from support import ROOT, SMALL, tillproof
from tillproof.cli.session import Session
from tillproof.core.results import Search
from tillproof.errors import BadInput
from tillproof.redaction.redactor import Redactor
from tillproof.report import exports, results
from tillproof.storage import archive, files, ownership
from tillproof.storage.folder import Folder
from tillproof.targets import load
from tillproof.targets.source import FILE_INDEX, SET_ASIDE

STORED = ROOT / "tests" / "formats" / "1"
MINE = "My own words."


def scan_into(out, **changes):
    """All that a scan does to its folder."""
    saved = archive.read_search(STORED)
    session = Session(Folder(out, "a"), Redactor(), True, target=load.load(str(SMALL / "confirmations.toml")))
    with session.working():
        pass
    with pytest.raises(Exit):
        session.end_scan(saved.origin, Search(**{"bound": saved.search.bound, "runs": saved.search.runs, **changes}))
    return session.folder.path


def holding(folder, text):
    return sorted(
        str(file.relative_to(folder)) for file in folder.rglob("*") if file.is_file() and text in file.read_text()
    )


def test_a_second_scan_replaces_its_own_files_and_keeps_nothing(tmp_path):
    scan_into(tmp_path)
    scan_into(tmp_path, runs=())
    assert sorted(path.name for path in tmp_path.iterdir() if path.is_dir()) == []


@pytest.mark.parametrize("runs", [{}, {"runs": ()}], ids=["found again", "fixed"])
def test_edited_and_added_files_stay_where_they_are(tmp_path, runs):
    scan_into(tmp_path)
    names = ["findings/mine.json", "regression/race-I2/issue.md", "result.partial", "runs/notes.json"]
    for name in names:
        (tmp_path / name).write_text(MINE)
    for _ in range(2):
        scan_into(tmp_path, **runs)
    assert holding(tmp_path, MINE) == names
    assert (tmp_path / "regression/race-I2/issue.md.new").exists() == (not runs)
    assert len(results.read(tmp_path).latest.runs) == (0 if runs else 1)


@pytest.mark.parametrize("name", ["report.html", "log.jsonl", "findings/race-I2.json", "runs/000001-race.json"])
def test_an_edited_file_whose_name_is_needed_is_moved_aside(tmp_path, name, capsys):
    scan_into(tmp_path)
    (tmp_path / name).write_text(MINE)
    scan_into(tmp_path)
    (kept,) = holding(tmp_path, MINE)
    assert (kept.startswith(SET_ASIDE), kept.endswith(name), (tmp_path / name).is_file()) == (True, True, True)
    assert f"Moved to {tmp_path / SET_ASIDE}" in capsys.readouterr().err


def test_a_folder_with_no_ledger_is_used_again_and_loses_nothing(tmp_path):
    scan_into(tmp_path)
    (tmp_path / FILE_INDEX).unlink()
    before = {file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    scan_into(tmp_path, runs=())
    assert before <= {file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    assert len(results.read(tmp_path).latest.runs) == 0


def test_a_link_is_not_followed_to_delete_or_to_overwrite(tmp_path):
    out = scan_into(tmp_path / "out")
    (out / "findings").rename(tmp_path / "elsewhere")
    (out / "findings").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "page").write_text(MINE)
    (out / "report.html").unlink()
    (out / "report.html").symlink_to(tmp_path / "page")
    scan_into(out, runs=())
    assert ((tmp_path / "page").read_text(), (tmp_path / "elsewhere" / "race-I2.json").is_file()) == (MINE, True)


def test_rebuilding_a_report_keeps_an_edited_summary(tmp_path):
    (scan_into(tmp_path) / "summary.md").write_text(MINE)
    assert (tillproof("report", tmp_path).code, holding(tmp_path, MINE)) == (0, [f"{SET_ASIDE}/1/summary.md"])


def test_an_export_keeps_an_edited_text_and_an_edited_test(tmp_path):
    saved, spec = archive.read_search(STORED), load.load(str(SMALL / "confirmations.toml")).spec
    exported = exports._draft(spec, saved.search.causes[0], Redactor())
    ownership.begin(tmp_path)
    exports.save(tmp_path, exported, tmp_path)
    for name in ("issue.md", "payment-tests/race_i2.test.cjs"):
        (tmp_path / name).write_text(MINE)
    assert "issue.md.new" in exports.save(tmp_path, exported, tmp_path)["files"]
    assert holding(tmp_path, MINE) == [f"{SET_ASIDE}/1/payment-tests/race_i2.test.cjs", "issue.md"]


@pytest.mark.parametrize(("command", "inner"), [(("batch", "nowhere"), "targets"), (("eval", "write"), "trials")])
def test_a_users_index_page_is_never_overwritten(tmp_path, command, inner):
    (tmp_path / inner).mkdir()
    (tmp_path / "index.html").write_text(MINE)
    ran = tillproof(*command, "--out", tmp_path)
    assert (ran.code, "would be replaced" in ran.stderr, holding(tmp_path, MINE)) == (2, True, ["index.html"])


def test_a_batch_keeps_its_page_once_it_has_been_edited(tmp_path):
    tillproof("batch", "nowhere", "--out", tmp_path)
    (tmp_path / "index.html").write_text(MINE)
    assert (tillproof("batch", "nowhere", "--out", tmp_path).code, holding(tmp_path, MINE)) == (
        3,
        [f"{SET_ASIDE}/1/index.html"],
    )


def test_the_cache_prunes_only_results_that_nobody_has_touched(tmp_path, monkeypatch):
    monkeypatch.setenv("TILLPROOF_CACHE", str(tmp_path))
    untouched, edited, added = (scan_into(tmp_path / "results" / f"0-{name}") for name in "abc")
    (edited / "regression/race-I2/issue.md").write_text(MINE)
    (added / "notes.txt").write_text(MINE)
    for _ in range(21):
        files.write(Folder(None, "a").path / "result.json", {})
    assert [folder.exists() for folder in (untouched, edited, added)] == [False, True, True]


@pytest.fixture(params=["counted in search.json", "counted only in result.json"])
def scanned(request, tmp_path):
    """A scan of three runs."""
    run = archive.read_search(STORED).search.runs[0]
    out = scan_into(tmp_path / "out", runs=[run] * 3)
    if request.param.endswith("result.json"):
        document = json.loads((out / "search.json").read_text())
        del document["runs"]
        (out / "search.json").write_text(json.dumps(document))
    return out


@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_search_with_a_missing_run_is_not_judged(scanned, number):
    assert archive.read_search(scanned).search.doubts == ()
    (scanned / "runs" / f"00000{number}-race.json").unlink()
    ran = tillproof("rejudge", scanned, "--json")
    assert (ran.code, f"run {number} is missing" in ran.json["error"]) == (2, True)


def test_a_search_with_all_its_runs_missing_gets_no_report(scanned):
    shutil.rmtree(scanned / "runs")
    with pytest.raises(BadInput, match="has 0 runs where the search made 3"):
        results.read(scanned)


def test_a_search_that_does_not_say_how_many_runs_it_made_is_in_doubt(scanned):
    is_counted = "runs" in json.loads((scanned / "search.json").read_text())
    (scanned / "result.json").unlink()
    doubts = [doubt.why.partition(":")[0] for doubt in archive.read_search(scanned).search.doubts]
    assert doubts == ([] if is_counted else ["Runs may be missing"])
