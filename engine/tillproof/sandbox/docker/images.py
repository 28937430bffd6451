"""Builds the images from sandboxes/docker, once. Nothing is ever pulled unasked but the default base."""

import hashlib
import io
import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import structlog
from docker import DockerClient
from docker.errors import APIError, BuildError, ImageNotFound

from tillproof.errors import MachineUnfit
from tillproof.machine import paths, programs
from tillproof.sandbox.contents import is_root
from tillproof.sandbox.interface import Runtime

log = structlog.get_logger()

BASE_SETTING = "TILLPROOF_DOCKER_BASE"
LOCAL_BASE = "tillproof-base:trixie"
_PUBLIC_BASE = "debian:trixie-slim"
_PROXIES = ("http_proxy", "https_proxy", "no_proxy")


def provide(client: DockerClient, runtime: Runtime | None) -> str:
    """The name of an image that the engine has. It changes with the Dockerfile and the base."""
    with paths.locked(paths.cache(f"image-{runtime or 'common'}.lock")):
        base = provide(client, None) if runtime else _base(client)
        dockerfile = paths.bundled("sandboxes", "docker", f"{runtime or 'common'}.Dockerfile").read_bytes()
        digest = hashlib.sha256(dockerfile + str(client.images.get(base).id).encode()).hexdigest()[:16]
        name = f"tillproof-{runtime or 'common'}:{digest}"
        if not has(client, name):
            _build(client, dockerfile, base, name)
    return name


def has(client: DockerClient, name: str) -> bool:
    with suppress(ImageNotFound):
        client.images.get(name)
        return True
    return False


def make_base(client: DockerClient) -> None:
    """From Debian's packages, for a machine that reaches no image registry. It takes root."""
    log.info("progress", doing=f"Making the image {LOCAL_BASE} (once)")
    with tempfile.TemporaryDirectory() as folder:
        root, archive = Path(folder, "root"), Path(folder, "root.tar")
        for command in (
            (programs.need(programs.DEBOOTSTRAP), "--variant=minbase", "trixie", root),
            ("tar", "-C", root, "--exclude=./var/cache/apt/archives/*.deb", "-cf", archive, "."),
        ):
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode:
                raise MachineUnfit(f"Could not make {LOCAL_BASE}.", (done.stdout + done.stderr)[-2000:])
        client.api.import_image_from_file(str(archive), *LOCAL_BASE.split(":"))


def _base(client: DockerClient) -> str:
    if chosen := os.environ.get(BASE_SETTING):
        if not has(client, chosen):
            raise MachineUnfit(f"{BASE_SETTING} names the image {chosen}, which Docker does not have. Pull or load it.")
        return chosen
    if present := next((name for name in (_PUBLIC_BASE, LOCAL_BASE) if has(client, name)), None):
        return present
    if not (is_root() and programs.find(programs.DEBOOTSTRAP)):
        log.info("progress", doing=f"Pulling the image {_PUBLIC_BASE} (once)")
        try:
            client.images.pull(_PUBLIC_BASE)
            return _PUBLIC_BASE
        except APIError as error:
            if not is_root():
                remedy = f"Load a Debian 13 image, and set {BASE_SETTING} to its name."
                raise MachineUnfit(f"Docker could not pull {_PUBLIC_BASE}. {remedy}", str(error)) from None
    make_base(client)
    return LOCAL_BASE


def _build(client: DockerClient, dockerfile: bytes, base: str, name: str) -> None:
    log.info("progress", doing=f"Building the image {name} (once)")
    arguments = {"BASE": base} | {key: os.environ[key] for key in _PROXIES if key in os.environ}
    try:
        client.images.build(
            fileobj=io.BytesIO(dockerfile), tag=name, buildargs=arguments, network_mode="host", rm=True, forcerm=True
        )
    except BuildError as error:
        printed = "".join(str(entry.get("stream", "")) for entry in error.build_log)
        raise MachineUnfit(f"Docker could not build {name}. It needs Debian's packages.", printed[-2000:]) from None
