"""The single pass of the decoder, which feeds the backbone, the shots and the proxy video."""

import contextlib
import json
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import TextIO

import av
import numpy as np
from av.codec.hwaccel import HWAccel
from PIL import Image

from gtpsearch.gtp.backbone.spec import PICTURE_SIDE
from gtpsearch.gtp.errors import VideoError
from gtpsearch.gtp.timeline import CLIP_SECONDS
from gtpsearch.indexer.analyses.base import Work
from gtpsearch.indexer.analyses.features import FeatureWriter, contrast_of
from gtpsearch.indexer.layout import MAX_HEIGHT, PROXY_HEIGHT
from gtpsearch.indexer.media.decode import (
    DecodedClip,
    VideoReader,
    is_hd,
    middle_of_clip,
    open_video,
)
from gtpsearch.indexer.media.hardware import hardware_decoder
from gtpsearch.indexer.media.proxy_video import write_proxy_video
from gtpsearch.indexer.media.shots.splitter import Shot, Splitter
from gtpsearch.indexer.outputs import (
    CONTRASTS_FILE,
    FEATURES_FILE,
    PROXY_VIDEO_FILE,
    SHOT_FEATURES_FILE,
    SHOTS_FILE,
)

_CLIPS_AHEAD = 2


@dataclass(frozen=True)
class Decoding:
    """If it `reads_proxy`, the new proxy video has the size of the old.

    With `hardware`, HD video goes to a hardware decoder if there is one.
    """

    exact: bool = False
    proxy_height: int = PROXY_HEIGHT
    reads_proxy: bool = False
    hardware: bool = False

    def run(
        self, work: Work, *, embed_clips: bool
    ) -> Generator[float, None, tuple[VideoReader, float]]:
        """Returns the reader, and the seconds that play. Only software may blame the file."""
        if (
            self.hardware
            and not self.exact
            and (decoder := hardware_decoder())
            and is_hd(work.input)
        ):
            with contextlib.suppress(VideoError, av.FFmpegError):
                reader, seconds = yield from self._run(work, embed_clips, decoder)
                if not reader.damaged:
                    return reader, seconds
        return (yield from self._run(work, embed_clips, None))

    def _run(
        self, work: Work, embed_clips: bool, decoder: HWAccel | None
    ) -> Generator[float, None, tuple[VideoReader, float]]:
        folder, is_copy = work.folder, self.reads_proxy
        height = MAX_HEIGHT if is_copy else self.proxy_height
        with (
            open_video(work.input, exact=self.exact, is_proxy=is_copy, decoder=decoder) as reader,
            write_proxy_video(
                folder / PROXY_VIDEO_FILE, reader.previews_per_clip, height, is_copy=is_copy
            ) as write,
            (folder / FEATURES_FILE).open("wb") as features_file,
            (folder / CONTRASTS_FILE).open("w") as contrasts,
            (folder / SHOT_FEATURES_FILE).open("wb") as shot_features_file,
            (folder / SHOTS_FILE).open("w") as shots,
            # A short shot's picture is made from a preview, so those are never small.
            contextlib.closing(_read_ahead(reader.clips(max(PROXY_HEIGHT, height)))) as clips,
        ):
            features = FeatureWriter(features_file, work.models, self.exact)
            shot_features = FeatureWriter(shot_features_file, work.models, self.exact)
            on_shot = partial(_write_shot, shots, shot_features)
            ready: deque[av.VideoFrame | None] = deque()  # In step with the splitter's frames.
            splitter = Splitter(
                reader.previews_per_clip,
                lambda pixels, starts_shot: write(ready.popleft() or pixels, starts_shot),
                on_shot,
            )
            for number, clip in enumerate(clips):
                if embed_clips:
                    features.add(clip.picture, work.feature_at(middle_of_clip(number, reader.fps)))
                    print(contrast_of(clip.picture), file=contrasts)
                ready += clip.frames
                for preview, change in zip(clip.previews, clip.changes, strict=True):
                    splitter.add(preview, change)
                yield clip.end_seconds / max(reader.stated_seconds, clip.end_seconds)
            splitter.finish(clip.end_seconds)
            features.finish()
            shot_features.finish()
        return reader, clip.end_seconds


def _read_ahead(clips: Iterator[DecodedClip]) -> Generator[DecodedClip, None, None]:
    """In a thread, so that the decoder goes on while the proxy video's encoder catches up."""
    thread = ThreadPoolExecutor(1)
    try:
        coming = deque(thread.submit(next, clips, None) for _ in range(_CLIPS_AHEAD))
        while clip := coming.popleft().result():
            coming.append(thread.submit(next, clips, None))
            yield clip
    finally:
        thread.shutdown(cancel_futures=True)


def _write_shot(file: TextIO, features: FeatureWriter, shot: Shot) -> None:
    seconds, clip, contrast = shot.picture_seconds, shot.clips.start, None
    if shot.picture is not None and seconds is not None:
        square = (PICTURE_SIDE, PICTURE_SIDE)
        picture = np.asarray(
            Image.fromarray(shot.picture).resize(square, Image.Resampling.BILINEAR)
        )
        features.add(picture)
        clip, contrast = int(seconds // CLIP_SECONDS), contrast_of(picture)
    row = {"start": shot.start, "end": shot.end, "clip": clip, "clips": len(shot.clips)}
    print(json.dumps(row | {"seconds": seconds, "contrast": contrast}), file=file)
