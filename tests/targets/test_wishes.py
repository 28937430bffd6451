"""Which runtime a shop asks for, and what it is told when that cannot be had."""

import json

import pytest

from support import SHOPS
from tillproof.errors import BadInput, MachineUnfit
from tillproof.machine import runtimes, versions
from tillproof.targets import load, wishes

OFFERED = {
    "node": "18.20.5 20.9.0 20.20.2 22.11.0 22.22.3 23.1.0 24.16.0",
    "python": "3.9.23 3.10.18 3.11.4 3.11.13 3.12.11 3.13.9",
    "php": "8.0.14 8.1.13 8.2.9 8.5.9",
}


def package(**keys):
    return {"package.json": json.dumps(keys)}


def composer(php):
    return {"composer.json": json.dumps({"require": {"php": php}})}


def asked(folder, language, files, chosen=None):
    for name, text in files.items():
        (folder / name).write_text(text)
    return wishes.of(language, chosen, folder)


@pytest.mark.parametrize(
    ("language", "files", "expected"),
    [
        ("node", package(engines={"node": ">= 22"}), "22.22.3"),
        ("node", package(engines={"node": ">=0.10"}), "20.20.2"),
        ("node", package(engines={"node": ">=23"}), "24.16.0"),
        ("node", package(engines={"node": "^18.18 || >=22.0.0-0 <23"}), "22.22.3"),
        ("node", package(engines={"node": "18.x"}), ""),
        ("node", package(volta={"node": "22.11.0"}), "22.11.0"),
        ("node", package(devEngines={"runtime": {"name": "node", "version": "^24"}}), "24.16.0"),
        (
            "node",
            package(devEngines={"runtime": [{"name": "bun", "version": "1"}, {"name": "node", "version": "22"}]}),
            "22.22.3",
        ),
        ("node", package(packageManager="pnpm@11.1.0"), "22.22.3"),
        ("node", {".nvmrc": "\ufeff# why\r\nv22.11\r\n"}, "22.11.0"),
        ("node", {".nvmrc": "lts/Jod"}, "22.22.3"),
        ("node", {".node-version": "24\n", **package(engines={"node": ">=20"})}, "24.16.0"),
        ("node", {".tool-versions": "python 3.12\nnodejs 22.11.0 20.9.0\n"}, "22.11.0"),
        ("python", {"pyproject.toml": '[project]\nrequires-python = ">=3.11, !=3.11.*, <4"'}, "3.12.11"),
        ("python", {"pyproject.toml": '[project]\nrequires-python = "~=3.9"'}, "3.10.18"),
        ("python", {"pyproject.toml": '[project]\nrequires-python = "==3.13.*"'}, "3.13.9"),
        ("python", {"pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.12"'}, "3.12.11"),
        ("python", {"pyproject.toml": '[tool.poetry.dependencies]\npython = "~3.9"'}, ""),
        ("python", {".python-version": "3.13\n3.12\n"}, "3.13.9"),
        ("python", {".python-version": "3.1"}, ""),
        ("python", {"runtime.txt": "python-3.11.4"}, "3.11.4"),
        ("php", composer("^7.4|^8.2"), "8.2.9"),
        ("php", composer("~8.3"), "8.5.9"),
        ("php", composer("~8.1.0 || ~8.2.0"), "8.1.13"),
        ("php", composer(">=8.2,<8.4@stable"), "8.2.9"),
        ("php", composer("8.5.*"), "8.5.9"),
    ],
)
def test_a_manifest_picks_the_last_release_of_the_oldest_line_that_will_do(tmp_path, language, files, expected):
    offered, oldest = (
        map(versions.found_in, OFFERED[language].split()),
        {"node": (20,), "python": (3, 10), "php": (8, 1)},
    )
    found = asked(tmp_path, language, files)
    assert found
    assert versions.dotted(versions.best(offered, found, oldest[language]) or ()) == expected


@pytest.mark.parametrize(
    "files",
    [
        {},
        {".nvmrc": "lts/*"},
        {"package.json": "{"},
        {"package.json": "[]"},
        package(engines=["node"]),
        package(engines={"node": "*"}),
    ],
)
def test_these_ask_for_nothing(tmp_path, files):
    assert asked(tmp_path, "node", files) == []


def test_a_link_out_of_the_source_is_not_read(tmp_path):
    (tmp_path / "private").write_text("22")
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop" / ".nvmrc").symlink_to(tmp_path / "private")
    assert wishes.of("node", None, tmp_path / "shop") == []


def test_the_target_file_overrules_the_manifests(tmp_path):
    found = asked(tmp_path, "node", {".nvmrc": "nonsense 18"}, "22")
    assert [versions.satisfies(version, found) for version in ((22, 1, 0), (220, 0, 0), (18, 0, 0))] == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(
    ("language", "files"),
    [
        ("node", {".nvmrc": "iojs-3"}),
        ("node", {".nvmrc": "2" * 9000}),
        ("python", {".python-version": "pypy3.10"}),
        ("php", composer("8 or so")),
    ],
)
def test_what_is_no_version_is_named(tmp_path, language, files):
    with pytest.raises(BadInput, match=f"{next(iter(files))} is .*`{language} = "):
        asked(tmp_path, language, files)


def test_a_key_for_another_language_is_a_mistake():
    file = SHOPS / "lab-node" / "tillproof.toml"
    with pytest.raises(BadInput, match=r'line 7: `shop.python` goes with adapter = "python"'):
        load.parse(file, file.read_text().replace("[shop]\n", '[shop]\npython = "3.12"\n'))


@pytest.fixture
def conda(tmp_path, monkeypatch):
    """A stand-in for micromamba, alone on the PATH. It notes its arguments, and cannot install 22.11.0."""
    builds = [{"version": version} for version in (*OFFERED["node"].split(), "26.0.0rc1")]
    script = tmp_path / "micromamba"
    script.write_text(f"""#!/bin/sh
PATH=/usr/bin:/bin
echo "$@" >>{tmp_path}/calls
[ "$1" = search ] && exec echo '{json.dumps({"result": {"pkgs": builds}})}'
mkdir "$5/bin"; printf '#!/bin/sh\\necho v1' >"$5/bin/node"; chmod +x "$5/bin/node"
[ "$9" != nodejs==22.11.0 ]
""")
    script.chmod(0o755)
    for name, value in {"PATH": tmp_path, "TILLPROOF_CACHE": tmp_path / "cache", "TILLPROOF_INSTALLS": 1}.items():
        monkeypatch.setenv(name, str(value))
    return lambda version: runtimes.provide("node", wishes.of("node", version, tmp_path), (20, 1, 0))


def test_a_runtime_is_installed_once_and_from_conda_forge_alone(conda, tmp_path, monkeypatch):
    program = conda("22")
    assert program == tmp_path / "cache/runtimes/node/22.22.3/bin/node"
    monkeypatch.delenv("TILLPROOF_INSTALLS")
    assert conda("22.22") == program
    calls = (tmp_path / "calls").read_text().splitlines()
    assert ["--override-channels -c conda-forge nodejs" in call for call in calls] == [True, True]


@pytest.mark.parametrize(
    ("version", "words"),
    [
        ("26", "no such version. It has 20, 22, 23 and 24"),
        ("18", "needs Node 20 or newer"),
        ("22.11", "could not be installed"),
    ],
)
def test_a_version_that_cannot_be_had_gives_the_cause_and_a_remedy(conda, tmp_path, version, words):
    with pytest.raises(MachineUnfit, match=f'Node {version} .shop.node.*has 20.1.0.*{words}.*`node = "20"`'):
        conda(version)
    assert not list(tmp_path.glob("cache/runtimes/node/*"))


def test_nothing_is_installed_without_consent_or_conda(conda, tmp_path, monkeypatch):
    monkeypatch.delenv("TILLPROOF_INSTALLS")
    with pytest.raises(MachineUnfit, match="Set TILLPROOF_INSTALLS=1"):
        conda("22")
    assert not (tmp_path / "calls").exists()
    monkeypatch.setenv("TILLPROOF_INSTALLS", "1")
    (tmp_path / "micromamba").unlink()
    with pytest.raises(MachineUnfit, match="Put micromamba or conda on the PATH"):
        conda("22")


@pytest.mark.parametrize(
    ("pin", "chosen", "may"), [("18", None, True), ("20.3.1", None, True), ("22.3.1", None, False), ("", "18", False)]
)
def test_the_machines_version_may_stand_in_only_for_a_manifests_older_one(tmp_path, pin, chosen, may):
    assert runtimes.may_stand_in("node", (20, 20, 2), asked(tmp_path, "node", {".nvmrc": pin}, chosen)) is may
