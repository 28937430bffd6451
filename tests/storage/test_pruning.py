"""What the cache removes, and what it must not."""

import os
import subprocess
import sys
import time
from contextlib import closing

import pytest

from tillproof.errors import BadInput
from tillproof.machine.cache import Cache


@pytest.fixture(autouse=True)
def entries(tmp_path, monkeypatch):
    monkeypatch.setenv("TILLPROOF_CACHE", str(tmp_path))
    monkeypatch.setenv("TILLPROOF_CACHE_MB", "5")
    return tmp_path / "entries"


def two_megabytes(folder):
    (folder / "file").write_bytes(os.urandom(2 << 20))


def used(name):
    with closing(Cache()) as cache:
        return cache.made_once(name, two_megabytes)


def age(entry, days):
    os.utime(entry.folder.with_name(".tillproof-entry"), (time.time() - days * 86_400,) * 2)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_what_was_used_longest_ago_goes_first(entries):
    first, second = used("first"), used("second")
    age(first, 2)
    age(second, 1)
    assert used("first") == first
    used("third")
    assert names(entries) == ["first", "third"]
    assert used("second").edition != second.edition


def test_what_is_unused_for_a_month_goes_though_there_is_room(entries):
    age(used("old"), 31)
    used("new")
    assert names(entries) == ["new"]


def test_what_another_process_is_using_stays_until_it_ends(entries, monkeypatch):
    monkeypatch.setenv("TILLPROOF_CACHE_MB", "0")
    script = "from tillproof.machine.cache import Cache; c = Cache(); c.made_once('theirs', print); input()"
    with subprocess.Popen([sys.executable, "-uc", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        used("first")
        assert names(entries) == ["first", "theirs"]
        other.kill()
    used("second")
    assert names(entries) == ["second"]


def test_nothing_that_is_not_ours_is_removed(entries, tmp_path, monkeypatch):
    moved = used("moved").folder.parent.rename(tmp_path / "elsewhere")
    (entries / "link").symlink_to(moved)
    (entries / "mine" / "content").mkdir(parents=True)
    ours = used("ours").folder
    (ours / "link").symlink_to(moved)
    ours.with_name("note").touch()
    monkeypatch.setenv("TILLPROOF_CACHE_MB", "0")
    used("last")
    left = {name: names(entries / name) for name in ("link/content", "mine", "ours")}
    assert left == {"link/content": ["file"], "mine": ["content"], "ours": ["note"]}


def test_what_failed_to_be_made_is_not_kept(entries):
    with closing(Cache()) as cache, pytest.raises(ZeroDivisionError):
        cache.made_once("failed", lambda folder: two_megabytes(folder) or 1 / 0)
    used("next")
    assert names(entries) == ["next"]


def test_a_size_that_is_no_number_is_explained(monkeypatch):
    monkeypatch.setenv("TILLPROOF_CACHE_MB", "5 GB")
    with pytest.raises(BadInput, match="whole number of megabytes"):
        Cache()
