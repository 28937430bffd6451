"""The package managers that do not come with a runtime: which a shop needs, in what version, and how each is set up.

Each is installed from its makers' package on npm or PyPI. corepack would fetch it again in each sandbox.
"""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import nodesemver

from tillproof.core.wording import shortened
from tillproof.errors import BadInput
from tillproof.sandbox.interface import DOWNLOADS, SHOP, VENV
from tillproof.targets import declared
from tillproof.targets.schema import Shop

_PNPM_OF_LOCK = {"5": "7", "6": "8"}
_YARN_OF_LOCK = {"4": "2", "5": "3", "6": "3"}
_USUAL_PNPM, _USUAL_YARN = "10", "4"
_PINNED = re.compile(r"(\d+\.\d+\.\d+(?:-[\w.-]+)?)(?:\+[\w.]+)?")
_OWN_VENV = '"$TILLPROOF_PYTHON" -m venv venv && mkdir bin && venv/bin/pip install -q'


@dataclass(frozen=True)
class Manager:
    name: str
    install: str
    """A command that puts it into an empty folder, from which it is then moved."""
    programs: str = "node_modules/.bin"
    env: Mapping[str, str] = field(default_factory=dict)
    online_env: Mapping[str, str] = field(default_factory=dict)
    offline_env: Mapping[str, str] = field(default_factory=dict)
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    """Commands that go around the shop's `install`."""


@dataclass(frozen=True)
class _Project:
    folder: Path
    files: Sequence[Path]

    def named(self, name: str) -> list[Path]:
        """The highest first, since the commands may begin with a `cd`."""
        return sorted((file for file in self.files if file.name == name), key=lambda file: (len(file.parts), file))

    def text(self, name: str) -> str:
        return next((declared.text(self.folder, file) for file in self.named(name)), "")

    def string(self, name: str, key: str) -> str:
        return next((declared.string(self.folder, file, key) for file in self.named(name)), "")


def needed(adapter: str, shop: Shop, folder: Path, files: Sequence[Path]) -> Iterator[Manager]:
    """Those that its commands name, and the one that `packageManager` does, which its scripts may call."""
    project = _Project(folder, files)
    commands = (*shop.install, *shop.build, *shop.migrate, *shop.setup, shop.start or "", *shop.workers, *shop.jobs)
    words = set(re.findall(r"[\w./@-]+", " ".join(commands)))
    if adapter == "node":
        words.add(project.string("package.json", "packageManager").partition("@")[0])
        if version := _pinned(project, "npm"):
            yield Manager("npm", _from_npm("npm", version))
        if words & {"pnpm", "pnpx"}:
            yield _pnpm(project)
        if words & {"yarn", "yarnpkg"}:
            yield _yarn(project)
        if words & {"bun", "bunx"}:
            yield _bun(project)
    elif adapter == "python":
        if words & {"uv", "uvx"}:
            yield _uv(project)
        if "poetry" in words:
            yield _poetry(project)


def _pinned(project: _Project, name: str) -> str:
    # In a project with no package.json at its top, that of the folder with the lock file counts.
    locks = [*project.named({"pnpm": "pnpm-lock.yaml", "yarn": "yarn.lock"}.get(name, "package-lock.json"))[:1]]
    for file in (Path("package.json"), *(lock.with_name("package.json") for lock in locks)):
        manager, _, version = declared.string(project.folder, file, "packageManager").partition("@")
        if manager == name:
            if (found := _PINNED.fullmatch(version)) is None:
                raise BadInput(
                    f"packageManager in {file} gives {name} the version {shortened(version, 60)!r}. "
                    "It must be an exact one, such as 10.4.1."
                )
            return found[1]
    return ""


def _version(project: _Project, name: str, of_lock: str) -> str:
    """An open range does not mean the newest, which may not read the lock file."""
    if exact := _pinned(project, name) or project.string("package.json", f"volta.{name}"):
        return exact if _PINNED.fullmatch(exact) else of_lock
    wanted = declared.dev_engine(project.folder, "package.json", "packageManager", name)
    wanted = wanted or project.string("package.json", f"engines.{name}")
    is_range = re.fullmatch(r"[\d\s.xX*<>=~^|-]{1,200}", wanted) and nodesemver.valid_range(wanted, loose=True)
    return wanted if is_range and not nodesemver.satisfies(f"{of_lock}.999.0", wanted, loose=True) else of_lock


def _from_npm(package: str, version: str) -> str:
    return f"npm install --engine-strict {shlex.quote(f'{package}@{version}')}"


def _pnpm(project: _Project) -> Manager:
    def settings(**values: str) -> dict[str, str]:
        """It changed its prefix in version 11."""
        return {f"{prefix}_config_{key}": value for key, value in values.items() for prefix in ("npm", "pnpm")}

    lock = re.search(r"(?m)^lockfileVersion: ['\"]?(\d+)", project.text("pnpm-lock.yaml"))
    version = _version(project, "pnpm", _PNPM_OF_LOCK.get(lock[1] if lock else "", _USUAL_PNPM))
    return Manager(
        "pnpm",
        _from_npm("pnpm", version),
        env=settings(update_notifier="false"),
        online_env=settings(store_dir=f"{SHOP}/{DOWNLOADS}/pnpm", confirm_modules_purge="false"),
        offline_env=settings(verify_deps_before_run="false"),
    )


def _yarn(project: _Project) -> Manager:
    lock = re.search(r"(?m)^__metadata:\s+version: (\d+)", project.text("yarn.lock"))
    is_modern = lock or (project.named(".yarnrc.yml") and "yarn lockfile v1" not in project.text("yarn.lock"))
    version = _version(project, "yarn", _YARN_OF_LOCK.get(lock[1] if lock else "", _USUAL_YARN) if is_modern else "1")
    if re.match(r"\D*[01](?!\d)", version):
        # It takes each package from the URL in the lock file, where npm would put in the registry that is set.
        public = r"https://registry\.(yarnpkg\.com|npmjs\.org)/"
        redirect = f'sed -i -E "${{npm_config_registry:+s#{public}#${{npm_config_registry%/}}/#}}"'
        return Manager(
            "yarn",
            _from_npm("yarn", version),
            online_env={"YARN_CACHE_FOLDER": f"{SHOP}/{DOWNLOADS}/yarn"},
            before=tuple(f"{redirect} {shlex.quote(f'./{file}')}" for file in project.named("yarn.lock")[:1]),
        )
    return Manager(
        "yarn",
        _from_npm("@yarnpkg/cli-dist", version),
        # Plug'n'Play would put its loader among the shop's own files, and hide the packages from a plain `node`.
        env={"YARN_NODE_LINKER": "node-modules", "YARN_ENABLE_TELEMETRY": "0"},
        online_env={"YARN_GLOBAL_FOLDER": f"{SHOP}/{DOWNLOADS}/yarn"},
    )


def _bun(project: _Project) -> Manager:
    return Manager(
        "bun",
        _from_npm("bun", _version(project, "bun", "1")),
        env={"DO_NOT_TRACK": "1"},
        online_env={"BUN_INSTALL_CACHE_DIR": f"{SHOP}/{DOWNLOADS}/bun"},
    )


def _uv(project: _Project) -> Manager:
    wanted = project.string("uv.toml", "required-version") or project.string(
        "pyproject.toml", "tool.uv.required-version"
    )
    venv = f"{SHOP}/{VENV}"
    return Manager(
        "uv",
        f"{_OWN_VENV} {_requirement('uv', wanted)} && mv venv/bin/uv* bin && rm -r venv",
        "bin",
        env={"UV_PROJECT_ENVIRONMENT": venv, "UV_PYTHON": f"{venv}/bin/python", "UV_PYTHON_DOWNLOADS": "never"},
        # Or each start of the shop would compile its packages again.
        online_env={"UV_CACHE_DIR": f"{SHOP}/{DOWNLOADS}/uv", "UV_COMPILE_BYTECODE": "1"},
        offline_env={"UV_NO_SYNC": "1", "UV_OFFLINE": "1"},
    )


def _poetry(project: _Project) -> Manager:
    """It installs into the active venv. Only a plugin can give it another index without a change to the lock file."""
    wanted = _requirement("poetry", project.string("pyproject.toml", "tool.poetry.requires-poetry") or ">=2,<3")
    # With -I it passes PYTHONPATH, and so the adapter, on to what it runs, and loads none of that itself.
    script = shlex.quote('#!/bin/sh\nexec "${0%/*}/../venv/bin/python" -I -m poetry "$@"')
    return Manager(
        "poetry",
        f"{_OWN_VENV} {wanted} 'poetry-plugin-pypi-mirror<1' && echo {script} >bin/poetry && chmod +x bin/poetry",
        "bin",
        env={"POETRY_KEYRING_ENABLED": "false"},
        online_env={"POETRY_CACHE_DIR": f"{SHOP}/{DOWNLOADS}/poetry"},
        after=(f"python -m compileall -qq {VENV}/lib || true",),
    )


def _requirement(name: str, wanted: str) -> str:
    from poetry.core.constraints.version import parse_constraint  # slow to load

    try:
        plain = str(parse_constraint(wanted[:200] or "*"))
    except ValueError:
        raise BadInput(
            f"The project asks for {name} {shortened(wanted, 60)!r}, which is no version. Correct it."
        ) from None
    return shlex.quote(name + ("" if plain == "*" else f"=={plain}" if plain[:1].isdigit() else plain))
