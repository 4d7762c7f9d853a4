"""The one tool that writes, and only new files in one folder."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

from anyio import from_thread
from mcp.server.mcpserver import Context
from pydantic import Field

from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.files import absolute
from gtpsearch.indexer.store.reader import Store
from gtpsearch.integrations.mcp import answers
from gtpsearch.integrations.mcp.arguments import NewCut, Seconds, video_of
from gtpsearch.query import Cut
from gtpsearch.query.collections import Collections
from gtpsearch.query.export import FILMS, export, export_format

MAX_CUTS, MAX_ENCODED_SECONDS = 100, 600

_MAX_NAME_BYTES = 200
_NOT_IN_NAMES = re.compile(r'[<>:"/\\|?*]|^[. ]|[. ]$')
_WINDOWS_DEVICE = re.compile(r"(con(in\$|out\$)?|prn|aux|nul|(com|lpt)[\d¹²³]) *(\.|$)", re.I)


class Exporter:
    def __init__(self, store: Store, folder: Path) -> None:
        self._store, self._folder = store, absolute(folder)
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make the folder {self._folder}: {error.strerror}.") from error

    def export(
        self,
        context: Context,
        name: Annotated[str, Field(description='A new file\'s name, such as "dogs.mp4". No path.')],
        cuts: Annotated[Sequence[NewCut], Field(max_length=MAX_CUTS)] = (),
        collection: Annotated[str | None, Field(description="A name, in place of `cuts`.")] = None,
        handles: Annotated[
            Seconds, Field(le=60, description="Extra seconds at both ends of each cut.")
        ] = 0,
    ) -> answers.Exported:
        """Write `cuts`, or a `collection`, to a new file in the user's export folder.

        The ending of `name` gives the format. ".mp4" is one film with sound. ".zip", or no ending
        for a folder, holds an MP4 for each cut. These take time, and hold at most 100 cuts and 600
        seconds. ".otio", ".fcpxml" and ".edl" are timelines for a video editor, of any length.
        """
        path = self._folder / _checked(name)
        format, chosen = export_format(path), self._cuts(cuts, collection)
        if format in FILMS:
            _check_work(chosen, handles)
        with _claimed(path, is_folder=format == "cuts"):
            warnings = export(
                self._store,
                chosen,
                path,
                format,
                name=collection or path.stem,
                handles_seconds=handles,
                progress=_reporter(context),
            )
        return answers.Exported(path=str(path), cuts=len(chosen), warnings=warnings)

    def _cuts(self, cuts: Sequence[NewCut], collection: str | None) -> Sequence[Cut]:
        if bool(cuts) == (collection is not None):
            raise InputError("Give either `cuts` or a `collection`.")
        if collection is not None:
            return Collections(self._store)[collection]
        return [Cut(video_of(self._store, c.video).id, c.start, c.end, c.note) for c in cuts]


def _checked(name: str) -> str:
    """One name that is an ordinary file's on every system. So no folder or link is followed."""
    if not (name and name.isprintable()) or _NOT_IN_NAMES.search(name):
        raise InputError(
            f'{name!r:.100} is not a plain file name. Give one such as "dogs.mp4", with no '
            'folder, none of <>:"/\\|?*, and no dot or space at either end.'
        )
    if len(name.encode()) > _MAX_NAME_BYTES:
        raise InputError(f"The name is over the limit of {_MAX_NAME_BYTES} bytes.")
    if _WINDOWS_DEVICE.match(name):
        raise InputError(f"On Windows, {name!r} names a device. Give another name.")
    return name


def _check_work(cuts: Sequence[Cut], handles_seconds: float) -> None:
    seconds = sum(max(0, cut.end - cut.start) + 2 * handles_seconds for cut in cuts)
    if len(cuts) > MAX_CUTS or seconds > MAX_ENCODED_SECONDS:
        raise InputError(
            f"That is {len(cuts)} cuts and {seconds:g} s with handles; the limits are {MAX_CUTS} "
            f"cuts and {MAX_ENCODED_SECONDS} s. Export it in parts, or as a timeline."
        )


@contextmanager
def _claimed(path: Path, *, is_folder: bool) -> Iterator[None]:
    """Making it empty fails if anything has the name: even a broken link, or another call."""
    try:
        path.mkdir() if is_folder else path.touch(exist_ok=False)
    except FileExistsError:
        raise InputError(f"{path.name} exists already. Give another name.") from None
    try:
        yield
    except BaseException:
        with suppress(OSError):
            path.rmdir() if is_folder else path.unlink()
        raise


def _reporter(context: Context) -> Callable[[float], None]:
    """For the SDK's worker thread. It stops the export once the client has cancelled."""
    reported = -1

    def report(share: float) -> None:
        nonlocal reported
        from_thread.check_cancelled()
        if (percent := int(100 * share)) > reported:
            from_thread.run(context.report_progress, reported := percent, 100)

    return report
