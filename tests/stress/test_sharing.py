"""The cache, the output folder and the disk, when they are shared or full."""

import os
import subprocess
import uuid

import pytest

from engines import started
from support import COMMAND, QUICK, SMALL, only, tillproof
from tillproof.machine import paths

SHORT = (*QUICK, *only("happy-path"))


@pytest.mark.parametrize("cache", ["the usual", pytest.param("an empty", marks=pytest.mark.full)])
def test_two_scans_at_once_install_a_shop_once(cache, lab, tmp_path, monkeypatch):
    lab.edit('"npm ci --ignore-scripts"', f'"npm ci --ignore-scripts", "sleep 2; echo {uuid.uuid4()} >> installed"')
    lab.edit('"node migrate.js"', '"test $(wc -l < installed) = 1", "node migrate.js"')
    with paths.scratch() as empty:
        if cache == "an empty":
            empty.chmod(0o711)
            (empty / "programs").symlink_to(paths.cache("programs"))
            monkeypatch.setenv("TILLPROOF_CACHE", str(empty))
        scan = ("scan", lab.folder, *SHORT)
        with started(tmp_path / "one", *scan) as one, started(tmp_path / "two", *scan) as two:
            assert (one.ended(), two.ended()) == (0, 0), one.said + two.said
    assert (one.said + two.said).count(">> installed") == 1


def test_a_second_scan_is_kept_out_of_the_first_ones_folder(tmp_path):
    with started(tmp_path / "out", "scan", SMALL / "outbox.toml") as first:
        first.until(lambda: first.events)
        second = tillproof("scan", SMALL / "outbox.toml", "--out", first.out)
    assert second.code == 2
    assert "Another tillproof is writing" in second.stderr


def on_a_small_disk(folder, size, *command):
    """It is mounted for this command alone."""
    is_root = os.geteuid() == 0
    apart = ["unshare", "--mount", *([] if is_root else ["--map-current-user", "--keep-caps"])]
    plain = [] if is_root else ["setpriv", "--inh-caps=-all", "--ambient-caps=-all"]
    mount = f'mount -t tmpfs -o size={size} small "$0" && exec "$@"'
    return subprocess.run([*apart, "sh", "-c", mount, folder, *plain, *command], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("holds", "size", "remedy"),
    [
        pytest.param("results", "4k", "Make room", marks=pytest.mark.full),
        ("results", "40k", "Make room"),
        ("TILLPROOF_CACHE", "8m", "set TILLPROOF_CACHE"),
        pytest.param("TMPDIR", "8m", "set TMPDIR", marks=pytest.mark.full),
        ("TMPDIR", "36m", "set TMPDIR"),
    ],
)
def test_a_full_disk_is_a_clear_error(holds, size, remedy, tmp_path):
    with paths.scratch() as scratch:
        scratch.chmod(0o711)
        (small := scratch / "s").mkdir()
        setting, out = ([], small / "out") if holds == "results" else ([f"{holds}={small}"], tmp_path)
        scan = (*COMMAND, "scan", SMALL / "outbox.toml", *SHORT, "--out", out)
        ran = on_a_small_disk(small, size, "env", *setting, *scan)
    assert ran.returncode == 2, ran.stdout + ran.stderr
    assert remedy in " ".join(ran.stderr.split())
    assert "Traceback" not in ran.stderr
    assert not (tmp_path / "result.json").exists()


def test_scratch_space_is_removed_without_following_a_link(tmp_path):
    (tmp_path / "empty").mkdir()
    with paths.scratch() as scratch:
        (scratch / "link").symlink_to(tmp_path)
    assert (scratch.exists(), (tmp_path / "empty").exists()) == (False, True)
