"""A store's files: proxy videos and heads, in a folder or at an address."""

import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from gtpsearch.gtp.errors import ProxyVideoError, StoreError
from gtpsearch.gtp.files import delete_unless_open, folder_bytes, replacing
from gtpsearch.indexer.layout import PROXIES_FOLDER, PROXY_VIDEO_NAME, proxy_video_name
from gtpsearch.indexer.sources.files import pieces_of
from gtpsearch.indexer.sources.locations import Location, Place, as_os_errors
from gtpsearch.indexer.sources.objects import objects_under

if TYPE_CHECKING:
    from av.container import InputContainer
    from upath import UPath


_DAMAGED = "it is damaged"
_BLOCK_BYTES = 2**18  # A clip is about 30 kB. fsspec would read 50 MB ahead.
# A proxy video has no edits, and its index times every packet. So it opens four times as fast.
_PACKETS_ONLY = {
    "ignore_editlist": "1",
    "codec_whitelist": "none",
    "probesize": "32",
    "fflags": "noparse+nofillin",
}


def state_of(proxy_video: Location) -> str:
    """Its size and its checksum."""
    size = checksum = 0
    for piece in pieces_of(proxy_video):
        size, checksum = size + len(piece), zlib.crc32(piece, checksum)
    return f"{size} {checksum}"


class Blobs:
    def __init__(self, root: Place) -> None:
        self.root = root

    @property
    def is_shared(self) -> bool:
        """Whether every node can reach it. A plain path may be on this machine alone."""
        return not isinstance(self.root, Path)

    def put(self, name: str, file: Path, *, keep: bool = False) -> None:
        """Readers learn of a blob only after this has returned. Unless to `keep`, `file` may go."""
        target = self.root / name
        with self._explained("write", name):
            if not isinstance(target, Path):
                _make_parent(target)
                if target.fs.async_impl:  # An object store shows a file only once it is whole.
                    target.fs.put_file(str(file), target.path)
                else:
                    target.fs.put_file(str(file), f"{target.path}.partial")
                    target.fs.mv(f"{target.path}.partial", target.path)
                return
            with replacing(target) as partial:
                (shutil.copyfile if keep else shutil.move)(file, partial)
                with partial.open("r+b") as written:
                    os.fsync(written.fileno())

    def move(self, name: str, new_name: str) -> None:
        """In a shared store. No byte passes through this process, and `name` may remain."""
        source, target = self.root / name, self.root / new_name
        assert not isinstance(source, Path)
        assert not isinstance(target, Path)
        with self._explained("write", new_name):
            _make_parent(target)
            # Object stores have no renaming, but copy on the server.
            move = target.fs.cp_file if target.fs.async_impl else target.fs.mv
            move(source.path, target.path)

    def local(self, name: str, copy: Path) -> Path:
        """The blob's own path, or else `copy`, fetched unless it is there."""
        source = self.root / name
        if isinstance(source, Path):
            return source
        if not copy.exists():
            self.get(name, copy)
        return copy

    def get(self, name: str, copy: Path) -> None:
        source = self.root / name
        with self._explained("read", name), replacing(copy) as partial:
            if isinstance(source, Path):
                shutil.copyfile(source, partial)
            else:
                source.fs.get_file(source.path, str(partial))

    def sizes_in(self, name: str) -> dict[str, int]:
        """By name, of the files in a folder that has no others in it."""
        folder = self.root / name
        with self._explained("list", name):
            if isinstance(folder, Path):
                sizes = {}
                for file in folder.glob("*"):
                    with suppress(FileNotFoundError):  # It has just been renamed or deleted.
                        sizes[file.name] = file.stat().st_size
            else:
                sizes = {path: info["size"] for path, info in objects_under(folder)}
        return {path.rpartition("/")[2]: size for path, size in sizes.items()}

    def delete(self, name: str) -> None:
        with self._explained("delete", name):
            if isinstance(path := self.root / name, Path):
                delete_unless_open(path)  # The next prune removes a stray proxy video.
            else:
                path.unlink(missing_ok=True)

    def empty(self, name: str) -> None:
        """Delete the files in a folder of a shared store."""
        folder = self.root / name
        assert not isinstance(folder, Path)
        with self._explained("empty", name):
            for file in folder.fs.find(folder.path):
                folder.fs.rm_file(file)

    def proxy_video_sizes(self) -> dict[str, int]:
        """By the id of the video."""
        return dict(self.proxy_videos())

    def proxy_videos(self) -> Iterator[tuple[str, int]]:
        """The id and the size of each, in order of id."""
        folder = self.root / PROXIES_FOLDER
        with self._explained("list", PROXIES_FOLDER):
            if isinstance(folder, Path):
                sizes = _sizes_under(folder)
            else:
                sizes = ((name, info["size"]) for name, info in objects_under(folder))
            for name, size in sizes:
                if found := PROXY_VIDEO_NAME.search(name):
                    yield found[2], size

    def size_bytes(self) -> int:
        with self._explained("list", ""):
            if isinstance(self.root, Path):
                return folder_bytes(self.root)
            return int(self.root.fs.du(self.root.path))

    @contextmanager
    def open_proxy_video(self, video_id: str) -> Iterator["InputContainer"]:
        import av

        path = self.root / proxy_video_name(video_id)
        with ExitStack() as stack:
            try:
                with as_os_errors():
                    source = (
                        f"file:{path}"
                        if isinstance(path, Path)
                        else stack.enter_context(path.fs.open(path.path, block_size=_BLOCK_BYTES))
                    )
                    container = stack.enter_context(
                        av.open(source, "r", "mp4", container_options=_PACKETS_ONLY)
                    )
            except OSError as error:
                damaged = isinstance(error.__cause__, av.FFmpegError)
                raise ProxyVideoError(path, _DAMAGED if damaged else error.strerror) from error
            if not (container.streams.video and container.streams.video[0].index_entries):
                raise ProxyVideoError(path, _DAMAGED)
            try:
                yield container
            except (av.InvalidDataError, av.EOFError) as error:
                raise ProxyVideoError(path, _DAMAGED) from error

    @contextmanager
    def _explained(self, action: str, name: str) -> Iterator[None]:
        try:
            with as_os_errors():
                yield
        except OSError as error:
            raise StoreError(f"Cannot {action} {self.root / name}: {error.strerror}.") from error


def _sizes_under(folder: Path) -> Iterator[tuple[str, int]]:
    for inner in sorted(folder.glob("*/")):
        for name in sorted(path.as_posix() for path in inner.glob("*.mp4")):
            with suppress(FileNotFoundError):  # It has just been pruned.
                yield name, os.path.getsize(name)  # noqa: PTH202


def _make_parent(path: "UPath") -> None:
    if "s3" not in path.protocol:  # There it would try to make the bucket.
        path.parent.mkdir(parents=True, exist_ok=True)
