"""Cut spans of a stored video into an MP4: from its proxy video, or from its source."""

import itertools
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from PIL import Image

from gtpsearch.gtp.errors import InputError, ProxyVideoError, VideoError
from gtpsearch.gtp.timeline import FRAME_TOLERANCE_SECONDS
from gtpsearch.indexer.layout import proxy_video_name
from gtpsearch.indexer.sources.files import SourceFile, seekable
from gtpsearch.indexer.sources.locations import Location
from gtpsearch.indexer.store.reader import Store, Video
from gtpsearch.query.render.encoding import SOURCE_CRF, Chapters, encode_spans
from gtpsearch.query.result import Clip

_THUMBNAIL_CRF = 23
_LEAST_FPS = 10  # A span's length is rounded to frames.

_log = logging.getLogger(__name__)


def cut(
    store: Store,
    video_id: str,
    spans: Sequence[Clip],
    path: Path,
    chapters: Chapters = (),
    height: int | None = None,
) -> None:
    """By packet copy, unless it is to have another height or a span starts between keyframes."""
    with store.open_proxy_video(video_id) as whole:
        own_height = whole.streams.video[0].height
        if height in (None, own_height) and _copied(whole, spans, path, chapters):
            return
        aligned = [_from_keyframe(whole, span) for span in spans]
    if height is not None and height > own_height:
        _warn_of_enlarging(own_height, height)
    proxy = store.blobs.root / proxy_video_name(video_id)
    try:
        encode_spans(
            proxy, aligned, path, chapters, height, crf=_THUMBNAIL_CRF, least_fps=_LEAST_FPS
        )
    except VideoError as error:
        raise ProxyVideoError(proxy, error) from error


def cut_from_source(
    store: Store,
    video_id: str,
    spans: Sequence[Clip],
    path: Path,
    chapters: Chapters = (),
    height: int | None = None,
) -> None:
    if (video := store.video_with_id(video_id)) is None:
        raise InputError("This video is no longer in the store.")
    source = source_to_cut(store, video)
    try:
        with seekable(source) as file:
            encode_spans(file, spans, path, chapters, height, crf=SOURCE_CRF)
    except VideoError as error:
        raise InputError(f"{source} {error}.") from error


def source_to_cut(store: Store, video: Video) -> Location:
    """A file that still holds the video. Otherwise the error tells why there is none."""
    if (source := store.unchanged_source(video.id)) is not None:
        return source
    files = list(store.source_files([video.number]))
    if changed := next(filter(has_changed, files), None):
        raise InputError(f"{changed.path} has changed since it was indexed: run `gtpsearch index`.")
    fault = "is offline: connect its drive, or run `gtpsearch index` where it is now"
    if not any(file.can_be_asked for file in files):
        fault = (
            "had a signature or a query, which the store does not keep. Only its proxy video can "
            "be cut"
        )
    raise InputError(f"{store.path_of(video)} {fault}.")


def has_changed(file: SourceFile) -> bool:
    """False for one that is offline."""
    try:
        return file.can_be_asked and file.at(file.path, file.root) != file
    except OSError:
        return False


def stills(movie: InputContainer, times: Iterable[float]) -> Iterator[Image.Image]:
    """The frame that is on the screen at each time, in a file that we wrote."""
    stream = movie.streams.video[0]
    for time in times:
        movie.seek(_ticks(stream, time + FRAME_TOLERANCE_SECONDS), stream=stream)
        frames = movie.decode(stream)
        if (shown := next(frames, None)) is None:
            raise ProxyVideoError(movie.name.removeprefix("file:"), "a frame is missing")
        for frame in frames:
            if frame.time > time + FRAME_TOLERANCE_SECONDS:
                break
            shown = frame
        yield shown.to_image()


@cache  # So that it is said once.
def _warn_of_enlarging(own_height: int, height: int) -> None:
    _log.warning(
        "Thumbnails are enlarged from %d lines to %d. For sharp ones, index with --proxy-height, "
        "or cut from the source.",
        *(own_height, height),
    )


def _copied(whole: InputContainer, spans: Sequence[Clip], path: Path, chapters: Chapters) -> bool:
    """Each span's last frame lasts until its end, so the file is exactly as long as they are."""
    with av.open(f"file:{path}", "w", "mp4") as target:
        target.set_chapters(list(chapters))
        stream, at = whole.streams.video[0], 0
        copy = target.add_stream_from_template(stream)
        for span in spans:
            packets = _packets(whole, span)
            if (first := next(packets, None)) is None or not first[1].is_keyframe:
                return False
            length = _ticks(stream, span.end) - _ticks(stream, span.start)
            in_turn = itertools.chain([first], packets, [(first[0] + length, first[1])])
            for (start, packet), (end, _) in itertools.pairwise(in_turn):
                if start < end:
                    packet.pts = packet.dts = at + start - first[0]
                    packet.duration, packet.stream = end - start, copy
                    target.mux(packet)
            at += length
    return True


def _from_keyframe(whole: InputContainer, span: Clip) -> Clip:
    """A cut may fall between two frames of the proxy video. The earlier is of another shot."""
    first, time_base = next(_packets(whole, span), None), whole.streams.video[0].time_base
    if first is None or time_base is None or not first[1].is_keyframe:
        return span
    return replace(span, start=float(first[0] * time_base))


def _packets(whole: InputContainer, span: Clip) -> Iterator[tuple[int, "av.Packet[Any]"]]:
    """Those that start in a span, with their times."""
    stream = whole.streams.video[0]
    assert stream.time_base is not None
    # A hair more than the tolerance, since a time may lie exactly that far behind its frame.
    start, end = (
        (time - 1.001 * FRAME_TOLERANCE_SECONDS) / stream.time_base
        for time in (span.start, span.end)
    )
    whole.seek(_ticks(stream, span.start), stream=stream)
    for packet in whole.demux(stream):
        if packet.pts is None or packet.pts >= end:
            break
        if packet.pts >= start:
            yield packet.pts, packet


def _ticks(stream: av.VideoStream, seconds: float) -> int:
    assert stream.time_base is not None
    return round(seconds * stream.time_base.denominator / stream.time_base.numerator)
