"""Debian's WordPress, whose safe requests refuse a private address and trust only its own list of authorities."""

import json

import pytest

from support import FIXTURES, QUICK, only, tillproof

FIX = FIXTURES / "wordpress" / "patches" / "fix.diff"


@pytest.mark.parametrize("depth", ["quick", pytest.param("standard", marks=pytest.mark.full)])
def test_the_plugins_race_is_found_at_its_own_line_and_the_fix_is_proven(depth, tmp_path):
    search = ("--depth", depth, "--seeds", "1", *only("race"), "--fixes", "race/I2")
    ran = tillproof("prove", "wordpress", "--patch", FIX, *search, "--json", "--out", tmp_path)
    assert (ran.code, ran.json["status"]) == (0, "PROVEN"), ran.stdout
    original = json.loads((tmp_path / "original" / "result.json").read_text())
    race = next(finding for finding in original["findings"] if finding["id"] == "race/I2")
    assert {place["file"] for place in race["locations"]} == {"wp-content/plugins/box-office/orders.php"}


@pytest.mark.full
def test_a_package_that_debian_lacks_is_named(lab):
    lab.edit("[shop]\n", '[source]\ndebian = ["wordpres"]\n\n[shop]\n')
    ran = tillproof("scan", lab.folder, *QUICK)
    assert (ran.code, "source.debian names wordpres" in ran.stderr) == (2, True)
