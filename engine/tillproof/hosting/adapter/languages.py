"""How each language's adapter gets into a sandbox."""

import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from tillproof.hosting.adapter import adapter_pb2
from tillproof.machine import paths
from tillproof.sandbox import installs
from tillproof.sandbox.interface import PHP_LIBRARIES, SHOP, VENV, Mount, Runtime, Sandbox

_HOME = "/opt/tillproof"
NEXT_ACTIONS = f"{_HOME}/next/actions.js"


@dataclass(frozen=True)
class _Language:
    host: str
    """A shell command, which is given the engine's socket."""
    manifests: tuple[str, ...] = ()
    install: tuple[str, ...] = ()
    libraries: str = ""
    """The folder that `install` fills, for the host alone."""


_LANGUAGES = {
    Runtime.NODE: _Language(
        f'node {_HOME}/host/main.js "$0" {_HOME}/proto/tillproof/adapter/adapter.proto',
        ("package.json", "package-lock.json"),
        ("npm ci --ignore-scripts",),
        "node_modules",
    ),
    Runtime.PYTHON: _Language(
        f'env PYTHONPATH={_HOME}/libraries:{_HOME} "$TILLPROOF_PYTHON" -S {_HOME}/host/main.py "$0"',
        ("requirements.txt",),
        (
            installs.NEW_VENV,
            f"pip install -q --only-binary :all: --target libraries -r requirements.txt && rm -r {VENV}",
        ),
        "libraries",
    ),
    Runtime.PHP: _Language(f'php -d include_path={PHP_LIBRARIES}:{_HOME}/generated {_HOME}/host/main.php "$0"'),
}


@dataclass(frozen=True)
class Adapter:
    runtime: Runtime
    mounts: tuple[Mount, ...]

    def argv(self, engine_socket: str) -> tuple[str, ...]:
        return ("sh", "-c", f"exec {_LANGUAGES[self.runtime].host}", engine_socket)


def prepare(sandbox: Sandbox, runtime: Runtime, folder: Path) -> Adapter:
    language, source = _LANGUAGES[runtime], paths.bundled("adapters", runtime)
    # Copied, because the sandbox's user may not be allowed to read a checkout.
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("node_modules", "__pycache__"))
    shutil.copytree(paths.bundled("proto"), folder / "proto")
    mounts = [Mount(folder, _HOME)]
    if runtime is Runtime.PYTHON:
        shutil.copyfile(adapter_pb2.__file__, folder / "host" / "adapter_pb2.py")
    if language.install:
        stage = installs.Stage(f"{runtime}-adapter", language.install, source, list(map(Path, language.manifests)))
        installed = installs.install(sandbox, runtime, stage)
        (folder / language.libraries).mkdir()
        mounts.append(Mount(installed.folder / language.libraries, f"{_HOME}/{language.libraries}"))
    sandbox.hand_over(folder)
    return Adapter(runtime, tuple(mounts))


def for_building(runtime: Runtime, command: str) -> str:
    """Under Node, with what lets Next.js build with no network, and write source maps."""
    if runtime is not Runtime.NODE:
        return command
    settings = (
        f'TILLPROOF_SHOP={SHOP} TILLPROOF_NODE="$(command -v node)" PATH="{_HOME}/next/bin:$PATH" '
        f'NODE_OPTIONS="--require {_HOME}/next/build.js $NODE_OPTIONS"'
    )
    return f"export {settings}; {command}"


def function_server(runtime: Runtime, port: int, file: str) -> str:
    """Hosts a single function in place of a shop."""
    node = f"node --disallow-code-generation-from-strings --max-old-space-size=512 {_HOME}/function/main.js"
    python = f'"$TILLPROOF_PYTHON" -B {_HOME}/function/function_server.py'
    return f"exec {node if runtime is Runtime.NODE else python} {port} {shlex.quote(file)}"


def php_server(port: int, docroot: str | None, router: str | None) -> str:
    """PHP shops have no start command of their own."""
    return shlex.join(["exec", "php", f"{_HOME}/server/main.php", str(port), docroot or ".", router or ""])
