"""A job's files, on their way from a worker to the store through the blob store.

Each attempt at a job writes under a name of its own, and only the writer gives a proxy video its
final name. So a worker that was given up for lost, and finishes late, can replace nothing.
"""

import uuid
import zipfile
from collections.abc import Set
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from gtpsearch.gtp.errors import StoreError
from gtpsearch.indexer.layout import UPLOADS_FOLDER
from gtpsearch.indexer.outputs import PROXY_VIDEO_FILE
from gtpsearch.indexer.store.blobs import Blobs, state_of

ROWS_FILE = "rows.zip"
"""All of a job's files but the proxy video, so that the writer needs one request for them."""


@dataclass(frozen=True)
class Upload:
    """`proxy_state` is the size and checksum of the proxy video, if there is one."""

    blobs: Blobs
    id: str
    proxy_state: str | None

    @classmethod
    def send(cls, blobs: Blobs, folder: Path, names: Set[str]) -> Self:
        proxy = folder / PROXY_VIDEO_FILE
        upload = cls(blobs, uuid.uuid4().hex, state_of(proxy) if proxy.name in names else None)
        with zipfile.ZipFile(
            folder / ROWS_FILE, "w", zipfile.ZIP_DEFLATED, compresslevel=1
        ) as rows:
            for name in names - {proxy.name}:
                rows.write(folder / name, name)
        if upload.proxy_state:
            blobs.put(upload._proxy, proxy)
        blobs.put(upload._rows, folder / ROWS_FILE)
        return upload

    def fetch_rows(self, folder: Path) -> None:
        """Puts all the files but the proxy video in `folder`."""
        try:
            with zipfile.ZipFile(self.blobs.local(self._rows, folder / self.id)) as rows:
                rows.extractall(folder)
        except zipfile.BadZipFile as error:
            raise StoreError(f"{self.blobs.root / self._rows} arrived damaged.") from error

    def move_proxy_video(self, name: str) -> None:
        self.blobs.move(self._proxy, name)

    def discard(self) -> None:
        self.blobs.delete(self._rows)
        if self.proxy_state:
            self.blobs.delete(self._proxy)

    @property
    def _rows(self) -> str:
        return f"{UPLOADS_FOLDER}/{self.id}.rows"

    @property
    def _proxy(self) -> str:
        return (
            f"{UPLOADS_FOLDER}/{self.id}.proxy"  # With ".mp4", a scan would take it for a source.
        )
