"""The Docker backend. The engine must be local and share our user ids, since sockets and files pass between us."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

import docker
from docker.errors import DockerException
from docker.models.containers import Container
from docker.types import DriverConfig, LogConfig, Mount
from testcontainers.core.config import testcontainers_config
from testcontainers.core.container import DockerContainer

from tillproof.errors import MachineUnfit
from tillproof.machine import paths
from tillproof.machine.cache import Cache
from tillproof.sandbox import contents
from tillproof.sandbox.contents import NOBODY, TMP_BYTES
from tillproof.sandbox.copies import Copies, mounts_overlays
from tillproof.sandbox.docker import images
from tillproof.sandbox.docker.box import DockerBox
from tillproof.sandbox.interface import OUTSIDE_ADDRESS, SHOP, TOOLS_PYTHON, Runtime, Spec, Toolchain, Tree

_INIT, _CONTROL = "/run/tillproof/init.py", "/run/tillproof/control"
_PYTHON = "/usr/bin/python3"
_API_SECONDS = 600
_TMP = {"/tmp": f"rw,exec,mode=1777,size={TMP_BYTES}"}
_ROOTS_HOME = "/root"


class Docker(Copies):
    def __init__(self, scratch: Path, cache: Cache) -> None:
        self.cache = cache
        self.toolchains: defaultdict[Runtime | None, Toolchain] = defaultdict(Toolchain)
        try:
            self._client = docker.from_env(timeout=_API_SECONDS)
            options = " ".join(self._client.info().get("SecurityOptions") or ())
        except (DockerException, OSError) as error:
            remedy = "Install it (Debian: docker.io), start it, and join the docker group, or set DOCKER_HOST."
            raise MachineUnfit(f"No Docker engine answers. {remedy}", str(error)) from None
        if "rootless" in options or "userns" in options or not self._client.api.base_url.startswith("http+docker"):
            raise MachineUnfit("tillproof needs a Docker engine on this machine that is neither rootless nor remapped.")
        self._folders = (scratch / f"c{number}" for number in count())
        self._images: dict[Runtime | None, str] = {}
        self._works: set[Path] = set()
        self._user = (NOBODY, NOBODY) if contents.is_root() else (os.geteuid(), os.getegid())
        self._image(None)
        self.overlays = mounts_overlays(self, scratch / "probe")

    def close(self) -> None:
        """The engine's overlays leave files of root's in their work folders, which only a container can remove."""
        left = [_bind(work, f"/left/{n}", writable=True) for n, work in enumerate(self._works) if work.is_dir()]
        if left and not contents.is_root():
            with suppress(DockerException, OSError):
                self._client.containers.run(
                    self._image(None),
                    ["sh", "-c", "rm -rf /left/*/work"],
                    mounts=left,
                    network="none",
                    cap_drop=["ALL"],
                    cap_add=["DAC_OVERRIDE"],
                    remove=True,
                )
        self._client.close()

    def fingerprint(self, runtime: Runtime) -> str:
        return self._image(runtime) + self.toolchains[runtime].fingerprint

    def start(self, spec: Spec) -> DockerBox:
        spec = self.toolchains[spec.runtime].added_to(spec)
        image, folder = self._image(spec.runtime), next(self._folders)
        if spec.tree and len(spec.tree.layers) > 1:
            self._works.add(spec.tree.layers[-1].with_name("work"))

        def launch(control: Path) -> Container:
            argv = [_PYTHON, "-I", "-S", _INIT, _CONTROL, *contents.command(spec)]
            options = self._options(spec, [*self._mounts(spec, folder), _bind(control, _CONTROL)])
            with _explained():
                if spec.runtime in (Runtime.POSTGRES, Runtime.MARIADB):
                    return _database(image, argv, options)
                container = self._client.containers.create(image, argv, tmpfs=_TMP, **options)
                container.start()
                if spec.hosts and not spec.online:
                    self._add_outside_address(container)
                return container

        return DockerBox(folder, spec, launch)

    def _add_outside_address(self, container: Container) -> None:
        """Its first process is still waiting for our word, so nothing of the shop's runs beside this."""
        script = paths.bundled("sandboxes", "docker", "address.py").read_text("utf-8")
        self._client.containers.run(
            self._image(None),
            [_PYTHON, "-I", "-S", "-c", script, OUTSIDE_ADDRESS],
            network_mode=f"container:{container.id}",
            cap_drop=["ALL"],
            cap_add=["NET_ADMIN"],
            read_only=True,
            remove=True,
        )

    def _image(self, runtime: Runtime | None) -> str:
        if runtime not in self._images:
            with _explained():
                self._images[runtime] = images.provide(self._client, runtime)
        return self._images[runtime]

    def _options(self, spec: Spec, mounts: list[Mount]) -> dict[str, Any]:
        # Above the watchdog's limit, since the kernel's kill of one process would look like the shop's own crash.
        memory = (spec.limits.memory_mb << 20) * 2
        return {
            "network": "host" if spec.online else "none",
            "sysctls": {} if spec.online else {"net.ipv4.ip_unprivileged_port_start": "0"},
            "user": f"{self._user[0]}:{self._user[1]}",
            "hostname": None if spec.online else "localhost",
            "cap_drop": ["ALL"],
            "security_opt": ["no-new-privileges"],
            "read_only": True,
            "mem_limit": memory,
            "memswap_limit": memory,
            "pids_limit": spec.limits.processes,
            "shm_size": TMP_BYTES,
            "mounts": mounts,
            "init": False,
            "auto_remove": True,
            "log_config": LogConfig(type="none"),
        }

    def _mounts(self, spec: Spec, folder: Path) -> Iterator[Mount]:
        env = {"TILLPROOF_PYTHON": _PYTHON, **({TOOLS_PYTHON: _PYTHON} if spec.tools else {})}
        files = contents.files(spec, self._user, ["/opt/runtime/bin"], env)
        files[_INIT] = paths.bundled("sandboxes", "docker", "init.py").read_bytes()
        for number, (name, content) in enumerate(files.items()):
            file = folder / str(number)
            file.write_bytes(content)
            file.chmod(0o444)
            yield _bind(file, name)
        if spec.tree:
            yield _tree(spec.tree)
        # A runtime in root's cache is mounted at its own path, and the image's /root is closed to the shop.
        if hidden := [Path(mount.at) for mount in spec.mounts if mount.at.startswith(f"{_ROOTS_HOME}/")]:
            for at in hidden:
                (folder / "home" / at.relative_to(_ROOTS_HOME)).mkdir(parents=True)
            self.hand_over(folder / "home")
            yield _bind(folder / "home", _ROOTS_HOME)
        for mount in spec.mounts:
            yield _bind(mount.source, mount.at, writable=mount.writable)


def _database(image: str, argv: list[str], options: dict[str, Any]) -> Container:
    # Ryuk would be pulled. Our containers end by themselves when the engine does.
    testcontainers_config.ryuk_disabled = True
    database = DockerContainer(image).with_command(argv).with_kwargs(**options)
    database.image, database.tmpfs = image, _TMP  # with no registry's prefix, which would make it pull
    return database.start().get_wrapped_container()


def _bind(source: Path, at: str, *, writable: bool = False) -> Mount:
    return Mount(at, str(source), type="bind", read_only=not writable)


def _tree(tree: Tree) -> Mount:
    *lower, upper = tree.layers
    if not lower:
        return _bind(upper, SHOP, writable=True)
    layers = f"lowerdir={':'.join(map(str, reversed(lower)))},upperdir={upper},workdir={upper.with_name('work')}"
    overlay = DriverConfig("local", {"type": "overlay", "device": "overlay", "o": layers})
    return Mount(SHOP, None, no_copy=True, driver_config=overlay)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (DockerException, OSError) as error:
        raise MachineUnfit("Docker failed to hold the shop. Check that its engine is running.", str(error)) from None
