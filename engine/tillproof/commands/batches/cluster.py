"""Runs a batch on a dask.distributed cluster. Workers share no disk with us, so source and results travel as bytes."""

import io
import json
import tarfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from tillproof.commands.batches import local, payload
from tillproof.commands.batches.local import Ended, Json, ScanJob
from tillproof.errors import BadInput, Explained, MachineUnfit
from tillproof.machine import paths
from tillproof.targets import load, source


@dataclass(frozen=True)
class _Upload:
    packed: bytes
    digest: str
    """Of the real files, against which findings will be replayed."""
    altered: tuple[str, ...]


def on_cluster(scans: Sequence[ScanJob], address: str, keep: Callable[[Path, Path], None]) -> Ended:
    """`keep` copies a worker's results to their own folder."""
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
        futures, unsent = {}, []
        for job in scans:
            try:
                if (upload := _upload(job)) is None:
                    unsent.append(job)
                    continue
                futures[client.submit(_scan, job, upload, version("tillproof"), pure=False)] = job, upload.altered
            except Explained as error:
                yield job, {"error": error.message}
        for job in unsent:
            yield job, _here(job)
        for future in distributed.as_completed(list(futures), loop=client.loop):
            job, altered = futures.pop(future)
            try:
                document, results = future.result()
                if "error" not in document:
                    with paths.scratch() as scratch:
                        _unpack(results, scratch / "results")
                        keep(scratch / "results", job.out)
            except Exception as error:  # whatever a worker raised, or that it kept dying
                document = {"error": f"The cluster could not run it: {error!r}"}
            else:
                # No stand-in will do for a real key pair, or for a password whose hash is in the database.
                if altered and "error" in document:
                    document = _here(job)
            yield job, {"altered": altered} | document


def _here(job: ScanJob) -> Json:
    return local.scan(job) | {"altered": (), "kept_here": True}


def _upload(job: ScanJob) -> _Upload | None:
    """A worker has the bundled targets."""
    if not Path(job.given).is_absolute():
        return _Upload(b"", "", ())
    target = load.load(job.given)
    sent = payload.of(target)
    return None if sent is None else _Upload(_packed(Path("/"), sent.files), source.digest(target), sent.altered)


def _scan(job: ScanJob, upload: _Upload, wanted: str) -> tuple[Json, bytes]:
    """Runs on a worker."""
    if version("tillproof") != wanted:
        raise MachineUnfit(f"A worker has tillproof {version('tillproof')}. Install {wanted} on it.")
    with paths.scratch() as scratch:
        root, out = scratch / "root", scratch / "out"
        out.mkdir()
        given, digest = job.given, ""
        if upload.packed:
            _unpack(upload.packed, root)
            given = f"{root}{job.given}"
            with suppress(Explained):  # the scan will say what is wrong
                digest = source.digest(load.load(given))
        document = local.scan(replace(job, given=given, out=out))

        def at_home(text: str) -> str:
            text = text.replace(digest, upload.digest) if digest else text
            return text.replace(str(out), json.dumps(str(job.out))[1:-1]).replace(str(root), "")

        for file in (*out.glob("*.json"), *out.glob("findings/*.json"), *out.glob("regression/*/*.json")):
            file.write_text(at_home(file.read_text("utf-8")), "utf-8")
        return json.loads(at_home(json.dumps(document))), _packed(out, dict.fromkeys(out.rglob("*")))


def _packed(top: Path, files: Mapping[Path, bytes | None]) -> bytes:
    """A file with no content given goes as it is."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for file, content in files.items():
            name = str(file.relative_to(top))
            if content is None:
                archive.add(file, name, recursive=False)
                continue
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(content), file.stat().st_mode & 0o777
            archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


def _unpack(packed: bytes, into: Path) -> None:
    if not hasattr(tarfile, "data_filter"):
        raise MachineUnfit("A cluster needs Python 3.11.4 or newer, which can unpack an archive safely.")
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        archive.extractall(into, filter="data")
