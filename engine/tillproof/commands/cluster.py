"""Runs a batch on a dask.distributed cluster. Workers share no disk with us, so source and results travel as bytes."""

import io
import json
import os
import tarfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from tillproof.commands import batch
from tillproof.commands.batch import Ended, Errand, Json
from tillproof.errors import BadInput, Explained, MachineUnfit
from tillproof.machine import paths
from tillproof.targets import load, source


def on_cluster(errands: Sequence[Errand], address: str) -> Ended:
    try:
        distributed = import_module("distributed")
    except ImportError:
        raise MachineUnfit(
            "--scheduler needs Dask. Run `pip install 'tillproof[dask]'`, here and on the workers."
        ) from None
    try:
        client = distributed.Client(address, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BadInput(f"No Dask scheduler answers at {address} ({error}). Write it as tcp://HOST:8786.") from None
    with client:
        futures = {}
        for errand in errands:
            try:
                futures[client.submit(_scan, errand, _source_of(errand), version("tillproof"), pure=False)] = errand
            except Explained as error:
                yield errand, {"error": error.message}
        for future in distributed.as_completed(list(futures), loop=client.loop):
            errand = futures.pop(future)
            try:
                document, results = future.result()
                paths.remove(errand.out)
                _unpack(results, errand.out)
            except Exception as error:  # whatever a worker raised, or that it kept dying
                document = {"error": f"The cluster could not run it: {error!r}"}
            yield errand, document


def _source_of(errand: Errand) -> bytes:
    """With whole paths, so that the target file finds its source where it says. A worker has the bundled ones."""
    if not Path(errand.given).is_absolute():
        return b""
    target = load.load(errand.given)
    folder = Path(os.path.normpath(target.file.parent / target.spec.source.path))
    if Path(target.spec.source.path).is_absolute():
        raise BadInput("For a cluster, source.path must be relative to the target file.")
    own = [] if target.spec.source.git else source.files_of(target, source.locate(target, folder))
    return _packed(Path("/"), [target.file, *(folder / name for name in own)])


def _scan(errand: Errand, packed: bytes, wanted: str) -> tuple[Json, bytes]:
    """Runs on a worker."""
    if version("tillproof") != wanted:
        raise MachineUnfit(f"A worker has tillproof {version('tillproof')}. Install {wanted} on it.")
    with paths.scratch() as scratch:
        root, out = scratch / "root", scratch / "out"
        out.mkdir()
        if packed:
            _unpack(packed, root)
        document = batch.scan(replace(errand, given=f"{root}{errand.given}" if packed else errand.given, out=out))

        def at_home(text: str) -> str:
            return text.replace(str(out), json.dumps(str(errand.out))[1:-1]).replace(str(root), "")

        for file in (*out.glob("*.json"), *out.glob("findings/*.json"), *out.glob("regression/*/*.json")):
            file.write_text(at_home(file.read_text("utf-8")), "utf-8")
        return json.loads(at_home(json.dumps(document))), _packed(out, out.rglob("*"))


def _packed(top: Path, files: Iterable[Path]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for file in files:
            archive.add(file, str(file.relative_to(top)), recursive=False)
    return packed.getvalue()


def _unpack(packed: bytes, into: Path) -> None:
    if not hasattr(tarfile, "data_filter"):
        raise MachineUnfit("A cluster needs Python 3.11.4 or newer, which can unpack an archive safely.")
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        archive.extractall(into, filter="data")
