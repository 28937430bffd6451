"""The tests that the page offers. Each zip begins with the same large stand-in, which the page holds once."""

import base64
import io
import zipfile
from collections.abc import Mapping

from tillproof.export import bundle


class Zips:
    def __init__(self) -> None:
        self.parts: list[str] = []

    def add(self, files: Mapping[str, bytes]) -> list[int]:
        """Gives the numbers of its parts, in order."""
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for name in sorted(files, key=lambda name: not name.endswith(bundle.FILE)):
                entry = zipfile.ZipInfo(name)
                entry.external_attr = 0o644 << 16
                archive.writestr(entry, files[name], zipfile.ZIP_DEFLATED)
            cut = sum(entry.header_offset for entry in archive.infolist()[1:2])
        return [self._numbered(part) for part in (packed.getvalue()[:cut], packed.getvalue()[cut:])]

    def _numbered(self, part: bytes) -> int:
        if (text := base64.b64encode(part).decode()) not in self.parts:
            self.parts.append(text)
        return self.parts.index(text)
