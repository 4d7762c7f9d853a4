"""Stills: the quick pass's stand-in for clips and shots, from a frame for every few seconds.

Each still is stored as a shot with a feature of its own. The clips of that shot repeat the feature,
and the proxy video shows the still for them. So searches need not treat a rough video differently.
"""

import json
from collections.abc import Callable, Collection, Generator
from typing import NamedTuple

from gtpsearch.gtp.backbone.spec import FEATURE_SIZE
from gtpsearch.gtp.timeline import CLIP_SECONDS, FRAME_TOLERANCE_SECONDS, clip_count
from gtpsearch.indexer.analyses.base import Analysis, Steps, Work
from gtpsearch.indexer.analyses.clips import MAKERS, Clips
from gtpsearch.indexer.analyses.decoding import Decoding
from gtpsearch.indexer.analyses.features import FeatureWriter, contrast_of
from gtpsearch.indexer.media.decode import open_container, picture_scaler
from gtpsearch.indexer.media.frames import Frames
from gtpsearch.indexer.media.pixels import Pixels, Scaler
from gtpsearch.indexer.media.proxy_video import proxy_size, write_proxy_video
from gtpsearch.indexer.media.stills import Still, StillReader
from gtpsearch.indexer.outputs import (
    CLIPS,
    CONTRASTS_FILE,
    FEATURES_FILE,
    HALF,
    PROXY_VIDEO_FILE,
    QUICK,
    SHOT_FEATURES_FILE,
    SHOTS_FILE,
    Output,
)

_FRAMES_PER_CLIP = 2


class _Shot(NamedTuple):
    first_clip: int
    seconds: float
    contrast: float


class Stills(Analysis):
    kind = CLIPS

    def __init__(self, decoding: Decoding) -> None:
        self._decoding, self.maker = decoding, Clips(decoding).maker + QUICK

    @property
    def accepted_makers(self) -> Collection[str]:
        return {*MAKERS, *(maker + QUICK for maker in MAKERS)}

    def compute(self, work: Work) -> Steps:
        exact, height = self._decoding.exact, self._decoding.proxy_height
        with (
            open_container(work.input) as container,
            write_proxy_video(work.folder / PROXY_VIDEO_FILE, _FRAMES_PER_CLIP, height) as write,
            (work.folder / SHOT_FEATURES_FILE).open("wb") as file,
        ):
            frames = Frames(container, exact=exact)
            features = FeatureWriter(file, work.models, exact)
            slides = _Slides(frames, height, features, write)
            seconds = yield from slides.read()
            features.finish()
        _write_rows(work, slides.shots, seconds)
        width, height = frames.framing.size
        return Output(
            {
                "duration_seconds": seconds,
                "width": width,
                "height": height,
                "fps": float(frames.fps),
            },
            files=(FEATURES_FILE, CONTRASTS_FILE),
        )


class _Slides:
    """Sends each still to the backbone, and to the proxy video for the clips nearest to it."""

    def __init__(
        self,
        frames: Frames,
        height: int,
        features: FeatureWriter,
        write: Callable[[Pixels, bool], None],
    ) -> None:
        self._frames, self._height, self._features, self._write = frames, height, features, write
        self.shots: list[_Shot] = []

    def read(self) -> Generator[float, None, float]:
        """Returns the video's seconds."""
        reader = StillReader(self._frames)
        for still in reader:
            if still:
                self._add(still)
            yield reader.end_seconds / max(self._frames.stated_seconds, reader.end_seconds, 1)
        seconds = reader.end_seconds
        if 0 < seconds % CLIP_SECONDS <= FRAME_TOLERANCE_SECONDS < seconds:
            seconds -= seconds % CLIP_SECONDS
        seconds = max(seconds, self.shots[-1].seconds + FRAME_TOLERANCE_SECONDS)
        self._show_until(clip_count(seconds))
        return seconds

    def _add(self, still: Still) -> None:
        first_clip = 0
        if self.shots:
            clips = (int(one.seconds // CLIP_SECONDS) for one in (self.shots[-1], still))
            self._show_until(first_clip := sum(clips) // 2 + 1)
        else:
            framing = self._frames.framing
            self._to_picture = picture_scaler(framing)
            self._to_preview = Scaler(proxy_size(framing.size, self._height), framing, quick=True)
        self._features.add(picture := self._to_picture(still.frame))
        self._preview = self._to_preview(still.frame)
        self.shots.append(_Shot(first_clip, still.seconds, contrast_of(picture)))

    def _show_until(self, clip: int) -> None:
        for _ in range(_FRAMES_PER_CLIP * (clip - self.shots[-1].first_clip)):
            self._write(self._preview, False)


def _write_rows(work: Work, shots: list[_Shot], seconds: float) -> None:
    stops = [*(shot.first_clip for shot in shots[1:]), clip_count(seconds)]
    with (
        (work.folder / SHOT_FEATURES_FILE).open("rb") as own_features,
        (work.folder / FEATURES_FILE).open("wb") as features,
        (work.folder / CONTRASTS_FILE).open("w") as contrasts,
        (work.folder / SHOTS_FILE).open("w") as rows,
    ):
        for (first, at, contrast), stop in zip(shots, stops, strict=True):
            features.writelines([own_features.read(FEATURE_SIZE * HALF.itemsize)] * (stop - first))
            contrasts.write(f"{contrast}\n" * (stop - first))
            span = {"start": first * CLIP_SECONDS, "end": min(stop * CLIP_SECONDS, seconds)}
            own = {"clip": int(at // CLIP_SECONDS), "clips": 0, "seconds": at, "contrast": contrast}
            print(json.dumps(span | own), file=rows)
