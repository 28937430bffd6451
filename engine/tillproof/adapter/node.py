"""How the Node adapter gets into a sandbox."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from tillproof.machine import paths
from tillproof.sandbox import installs
from tillproof.sandbox.interface import Limits, Mount, Sandbox

_HOME = "/opt/tillproof"
_MANIFESTS = (Path("package.json"), Path("package-lock.json"))


@dataclass(frozen=True)
class Adapter:
    mounts: tuple[Mount, ...]
    program: tuple[str, ...]

    def argv(self, engine_socket: str) -> tuple[str, ...]:
        return (*self.program, engine_socket, f"{_HOME}/proto/tillproof/adapter/adapter.proto")


def prepare(sandbox: Sandbox, folder: Path) -> Adapter:
    source = paths.bundled("adapters", "node")

    def fill(into: Path) -> None:
        for name in _MANIFESTS:
            shutil.copyfile(source / name, into / name)

    digest = installs.digest_of(source, _MANIFESTS)
    libraries = installs.install(sandbox, "node-adapter", digest, fill, ["npm ci --ignore-scripts"], Limits())
    # Copied, because the sandbox's user may not be allowed to read a checkout.
    for part in (source / "host", source / "preload", paths.bundled("proto")):
        shutil.copytree(part, folder / part.name)
    (folder / "node_modules").mkdir()
    sandbox.hand_over(folder)
    mounts = (Mount(folder, _HOME), Mount(libraries.layers[0] / "node_modules", f"{_HOME}/node_modules"))
    return Adapter(mounts, ("node", f"{_HOME}/host/main.js"))
