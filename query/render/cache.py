"""The folder for thumbnails that were given no other place."""

import contextlib
import os
import threading
from pathlib import Path

from gtpsearch.gtp.files import delete_unless_open, thumbnails_folder

MAX_BYTES = 1024 * 2**20


class ThumbnailCache:
    """Drops the least recently used files. Pruning lists the folder, so it is done seldom."""

    def __init__(self) -> None:
        self.folder = thumbnails_folder()
        self._room = 0
        self._lock = threading.Lock()

    def note(self, path: Path) -> Path:
        """Mark a file in the folder as just used."""
        os.utime(path)
        with self._lock:
            self._room -= path.stat().st_size
            if self._room < 0:
                self._prune(spare=path)
        return path

    def _prune(self, spare: Path) -> None:
        entries = []
        for entry in os.scandir(self.folder):
            with contextlib.suppress(FileNotFoundError):  # Another process is pruning too.
                entries.append((entry.stat().st_mtime_ns, entry.stat().st_size, Path(entry)))
        self._room = MAX_BYTES - sum(size for _, size, _ in entries)
        for _, size, path in sorted(entries):
            if self._room >= MAX_BYTES // 10:
                break
            if path != spare and delete_unless_open(path):
                self._room += size
