"""Debian's WordPress, whose safe requests refuse a private address and trust only its own list of authorities."""

import pytest

from support import FIXTURES, QUICK, only, tillproof


def test_the_plugins_race_is_found_at_its_own_lines(tmp_path):
    ran = tillproof("scan", "wordpress", *QUICK, *only("race"), "--first", "--json", "--out", tmp_path)
    assert (ran.code, ran.ids) == (1, {"race/I2"})
    folders = {place["file"].rpartition("/")[0] for place in ran.json["findings"][0]["locations"]}
    assert folders == {"wp-content/plugins/box-office"}


@pytest.mark.full
def test_its_fix_is_proven(tmp_path):
    fix = FIXTURES / "wordpress" / "patches" / "fix.diff"
    ran = tillproof("prove", "wordpress", "--patch", fix, *QUICK, *only("race"), "--json", "--out", tmp_path)
    assert (ran.code, ran.json["status"]) == (0, "PROVEN"), ran.stdout


@pytest.mark.full
def test_a_package_that_debian_lacks_is_named(lab):
    lab.edit("[shop]\n", '[source]\ndebian = ["wordpres"]\n\n[shop]\n')
    ran = tillproof("scan", lab.folder, *QUICK)
    assert (ran.code, "source.debian names wordpres" in ran.stderr) == (2, True)
