"""Which package manager a shop gets."""

import json
from pathlib import Path

import pytest

from tillproof.errors import BadInput
from tillproof.targets import managers
from tillproof.targets.schema import Shop


def package(**keys):
    return {"package.json": json.dumps(keys)}


def installs(folder, command, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    adapter = "python" if "pyproject.toml" in files else "node"
    return [one.install for one in managers.needed(adapter, Shop(install=command), folder, list(map(Path, files)))]


@pytest.mark.parametrize(
    ("command", "files", "expected"),
    [
        ("pnpm install", {}, " pnpm@10"),
        ("pnpm i", {"pnpm-lock.yaml": "lockfileVersion: '6.0'", **package(engines={"pnpm": ">=7"})}, " pnpm@8"),
        ("pnpm i", package(engines={"pnpm": "^9"}), "pnpm@^9"),
        ("make", package(packageManager="pnpm@9.1.0+sha512.abc"), " pnpm@9.1.0"),
        (
            "cd api && pnpm i",
            {"api/pnpm-lock.yaml": "", "api/package.json": '{"packageManager": "pnpm@9.1.0"}'},
            "@9.1.0",
        ),
        ("npm ci", package(packageManager="npm@11.0.0"), " npm@11.0.0"),
        ("yarn", {"yarn.lock": "# yarn lockfile v1"}, " yarn@1"),
        ("yarn", {"yarn.lock": "__metadata:\n  version: 6\n"}, "cli-dist@3"),
        ("yarn", {".yarnrc.yml": ""}, "cli-dist@4"),
        ("yarn", package(volta={"yarn": "1.22.19"}), " yarn@1.22.19"),
        ("bun install", package(packageManager="bun@1.2.3"), " bun@1.2.3"),
        ("uv sync", {"pyproject.toml": '[tool.uv]\nrequired-version = "0.9.5"'}, " uv==0.9.5 "),
        ("poetry install", {"pyproject.toml": '[tool.poetry]\nrequires-poetry = "^2.1"'}, "poetry>=2.1,<3.0"),
    ],
)
def test_its_version_is_the_projects(tmp_path, command, files, expected):
    (install,) = installs(tmp_path, command, files)
    assert expected in install


def test_a_shop_that_names_none_gets_none(tmp_path):
    assert installs(tmp_path, "npm ci", {"yarn.lock": "", **package()}) == []
    assert installs(tmp_path, "pip install uvicorn poetry-core", {"pyproject.toml": ""}) == []


def test_a_package_manager_comes_only_from_the_registry(tmp_path):
    with pytest.raises(BadInput, match="must be an exact one"):
        installs(tmp_path, "yarn", package(packageManager="yarn@file:./yarn.js"))
