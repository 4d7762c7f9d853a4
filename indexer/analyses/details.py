"""Details: what a video file says about itself: its tags, date, timecode and subtitles."""

import contextlib
import re
from collections.abc import Iterator

import av
from av.container import InputContainer

from gtpsearch.indexer.analyses.base import Analysis, Steps, Work
from gtpsearch.indexer.dates import Period, best_date, date_in_tag
from gtpsearch.indexer.lines import Line, tidy
from gtpsearch.indexer.media.camera_dates import date_in_avchd, date_in_dv
from gtpsearch.indexer.media.decode import open_container
from gtpsearch.indexer.media.frames import main_stream
from gtpsearch.indexer.media.sound import sound_stream
from gtpsearch.indexer.media.subtitles.embedded import captions, subtitle_streams
from gtpsearch.indexer.media.timecode import FirstFrame
from gtpsearch.indexer.outputs import CLIPS, DETAILS, Output

_APPLE = "com.apple.quicktime."
# An edit or a conversion renews creation_time, and leaves these.
_DATE_TAGS = ("creationdate", "date_recorded", "date")
_WORD_TAGS = ("comment", "comments", "description", "synopsis", "subject", "summary", "keywords")
_DATE_READERS = {"h264": date_in_avchd, "dvvideo": date_in_dv}
_MAX_TAG_LINES = 200
_BETWEEN_LINES = re.compile(r"\n|(?<=[.!?]) |\bhttps?://\S+")


class Details(Analysis):
    kind = DETAILS
    revision = 2
    failure_prefix = "its tags and subtitles were not read: "

    def compute(self, work: Work) -> Steps:
        """It opens the file for each step, since each may read packets from the start."""
        with open_container(work.input) as container:
            stated = main_stream(container).metadata | container.metadata
            tags = {name.lower().removeprefix(_APPLE): value for name, value in stated.items()}
            tags["title"] = _title(container)
            has_sound, recorded = sound_stream(container) is not None, _recorded(container, tags)
        with open_container(work.input) as container:
            first_frame = FirstFrame.of(container)
        tracks = [list(_tag_lines(tags))]
        for read in (subtitle_streams, captions):
            with open_container(work.input) as container:
                tracks += yield from read(container)
        return Output(
            {"has_sound": has_sound},
            [lines for track in tracks if (lines := tidy(track))],
            recorded=recorded,
            state=first_frame.state,
        )


class DetailsWithClips(Details):
    """For a new video. A stored one's are not urgent, and share its last pass."""

    comes_with = CLIPS


def _title(container: InputContainer) -> str:
    """Not a stream's, which tends to name its codec."""
    titles = (v for k, v in container.metadata.items() if k.lower().removeprefix(_APPLE) == "title")
    return next(titles, "")


def _tag_lines(tags: dict[str, str]) -> Iterator[Line]:
    """A long description is split, or it would hold the words of almost any sentence."""
    yield Line("title", tags["title"])
    for name in _WORD_TAGS:
        for text in _BETWEEN_LINES.split(tags.get(name, ""))[:_MAX_TAG_LINES]:
            yield Line("tag", text)


def _recorded(container: InputContainer, tags: dict[str, str]) -> Period | None:
    stream, by_camera = main_stream(container), None
    if read := _DATE_READERS.get(stream.codec_context.name):
        with contextlib.suppress(av.FFmpegError, IndexError):
            by_camera = read(bytes(next(container.demux(stream))))
    stated = [date_in_tag(tags.get(name, "")) for name in (*_DATE_TAGS, "creation_time")]
    return best_date([*stated[:-1], by_camera, stated[-1]])
