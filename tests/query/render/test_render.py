import math
import os
from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence

from gtpsearch.gtp import InputError, StoreError
from gtpsearch.gtp.files import fingerprint
from gtpsearch.indexer import index
from gtpsearch.query import Clip, Result, Searcher
from gtpsearch.query.render.cache import ThumbnailCache
from tests.encoding import encode
from tests.helpers import clock_video, frames_of, ticks, time_shown

CLIPS = (Clip(2, 4, 0.5), Clip(10, 12, 0.9), Clip(12, 14, 0.5), Clip(20, 21, 0.5))


pytestmark = pytest.mark.usefixtures("computed")


def thumbnail_of(source, format, clips=CLIPS):
    index(source)
    result = Result(fingerprint(source), source, 1, 21, clips)
    with Searcher() as searcher:
        return searcher.render(result, out=source.parent / "out", format=format)


def rendered(folder, format, rate=10):
    return thumbnail_of(clock_video(folder / "a.mp4", ticks(21, rate), rate=rate), format)


def the_proxy(folder):
    return next(folder.glob("default-store/proxies/*/*"))


def source_time(time):
    return CLIPS[int(time // 2)].start + time % 2


@pytest.mark.parametrize("rate", [3, 25, Fraction(30000, 1001)])
def test_an_mp4_holds_exactly_the_listed_clips(tmp_path, rate):
    path = rendered(tmp_path, "mp4", rate)
    frames = frames_of(path)
    for time, pixels in frames:
        assert time_shown(pixels) == pytest.approx(source_time(time), abs=0.45)
    steps = np.diff([time for time, _ in frames])
    assert steps == pytest.approx(steps[0])
    with av.open(path) as container:
        assert container.duration / av.time_base == pytest.approx(7, abs=0.1)


def test_an_mp4_is_a_copy_of_the_proxys_packets(tmp_path):
    def packets(path):
        with av.open(path) as container:
            return [(bytes(p), p.is_keyframe) for p in container.demux() if p.size]

    thumbnail, proxy = packets(rendered(tmp_path, "mp4")), packets(the_proxy(tmp_path))
    assert [key for _, key in proxy] == [frame % 20 == 0 for frame in range(210)]
    assert thumbnail == proxy[20:40] + proxy[100:140] + proxy[200:]


@pytest.mark.slow
@pytest.mark.parametrize("format", ["webp", "gif"])
def test_animations_loop_and_keep_time(tmp_path, format):
    time = 0
    with Image.open(rendered(tmp_path, format, 30)) as image:
        assert (image.format.lower(), image.info["loop"]) == (format, 0)
        for frame in ImageSequence.Iterator(image):
            shown = time_shown(frame.convert("RGB"))
            assert shown == pytest.approx(source_time(time / 1000), abs=0.5)
            time += frame.info["duration"]
    assert time == 7000


def test_a_poster_is_the_middle_of_the_best_clip(tmp_path):
    with Image.open(rendered(tmp_path, "poster")) as image:
        assert time_shown(image) == pytest.approx(11, abs=0.4)


@pytest.mark.parametrize(
    ("space", "tag", "full"), [("ITU601", 5, 1), ("ITU709", 1, 1), ("ITU601", 5, 2)]
)
def test_colours_survive(tmp_path, space, tag, full):
    colour = np.full((48, 64, 3), (30, 200, 60), np.uint8)
    with av.open(tmp_path / "a.mp4", "w") as container:
        stream = container.add_stream("libx264", 10, width=64, height=48)
        stream.codec_context.colorspace, stream.codec_context.color_range = tag, full
        frame = av.VideoFrame.from_ndarray(colour, "rgb24").reformat(
            format="yuv420p", dst_colorspace=space, dst_color_range=full
        )
        container.mux([*stream.encode(frame), *stream.encode(None)])
    ((_, movie),) = frames_of(thumbnail_of(tmp_path / "a.mp4", "mp4", [Clip(0, 0.1, 1)]))
    poster = np.asarray(Image.open(thumbnail_of(tmp_path / "a.mp4", "poster", [Clip(0, 0.1, 1)])))
    for pixels in (movie, poster):
        assert pixels.mean((0, 1)) == pytest.approx((30, 200, 60), abs=5)


@pytest.mark.parametrize("rate", [25, Fraction(30000, 1001)])
@pytest.mark.parametrize("from_source", [False, True])
@pytest.mark.parametrize("field", ["clips", "spans"])
def test_any_ranges_are_honoured_in_any_order(tmp_path, rate, from_source, field):
    index(source := clock_video(tmp_path / "a.mp4", ticks(21, rate), rate=rate))
    found = Result(fingerprint(source), source, 1, 21, CLIPS, spans=CLIPS[:1], poster=2.5)
    asked = replace(found, **{field: (Clip(13.32, 16.52, 1), Clip(1.1, 1.9, 0), Clip(20, 99, 0))})
    with Searcher() as searcher:
        path = searcher.render(asked, from_source=from_source)
        assert time_shown(Image.open(searcher.render(found, format="poster"))) < 3
        poster = Image.open(searcher.render(asked, format="poster"))
    assert time_shown(poster) == pytest.approx(14.92, abs=0.3)
    for time, pixels in frames_of(path):
        if min(abs(time - join) for join in (3.2, 4)) > 0.08:
            offset = 13.32 if time < 3.2 else 1.1 - 3.2 if time < 4 else 20 - 4
            assert time_shown(pixels) == pytest.approx(time + offset, abs=0.4)
    with av.open(path) as container:
        assert container.duration / av.time_base == pytest.approx(5, abs=0.08)


@pytest.mark.parametrize("times", [(3, 3), (4, 3), (-1, 3), (21, 22), (math.nan, 3), (1, math.nan)])
def test_a_range_that_is_not_in_the_video_is_refused(tmp_path, times):
    with pytest.raises(InputError, match="inside the video's 21 s"):
        thumbnail_of(clock_video(tmp_path / "a.mp4", ticks(1)), "mp4", [Clip(*times, 1)])


@pytest.mark.parametrize("height", [32, 96])
@pytest.mark.parametrize("format", ["mp4", "webp", "gif", "poster", "source"])
def test_the_height_can_be_set(tmp_path, format, height):
    index(source := clock_video(tmp_path / "a.mp4", ticks(4)))
    result = Result(fingerprint(source), source, 1, 4, CLIPS[:1])
    how = {"from_source": True} if format == "source" else {"format": format}
    with Searcher() as searcher:
        path = searcher.render(result, height=height, **how)
        with pytest.raises(InputError, match="must be even, and from 32 to 1080"):
            searcher.render(result, height=height + 1, **how)
    picture = Image.fromarray(frames_of(path)[0][1]) if path.suffix == ".mp4" else Image.open(path)
    assert picture.size == (2 * round(height * 2 / 3), height)


@pytest.mark.slow
def test_a_default_gif_stays_under_2_mb_even_of_noise(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (60, 80, 142, 3), np.uint8)
    source = encode(tmp_path / "a.mp4", list(noise.repeat(3, 1).repeat(3, 2)), rate=15)
    path = thumbnail_of(source, "gif", [Clip(0, 4, 1)])
    assert 1_000_000 < path.stat().st_size < 2_000_000
    with Image.open(path) as image:
        assert sum(frame.info["duration"] for frame in ImageSequence.Iterator(image)) == 4000


def test_errors_name_the_cause(tmp_path):
    with pytest.raises(InputError, match="one of mp4, webp, gif, poster"):
        rendered(tmp_path, "avi")
    the_proxy(tmp_path).write_text("damaged")
    result = Result(fingerprint(tmp_path / "a.mp4"), tmp_path / "a.mp4", 1, 21, CLIPS)
    with Searcher() as searcher, pytest.raises(StoreError, match="Cannot read the proxy"):
        searcher.render(result)


def test_the_cache_drops_what_was_used_longest_ago(monkeypatch):
    monkeypatch.setattr("gtpsearch.query.render.cache.MAX_BYTES", 1000)
    cache = ThumbnailCache()
    cache.folder.mkdir(parents=True)
    for number in range(30):
        path = cache.folder / f"{number:02}"
        path.write_bytes(bytes(100))
        os.utime(cache.note(path), (number, number))
        assert sum(file.stat().st_size for file in cache.folder.iterdir()) <= 1000
    kept = sorted(int(file.name) for file in cache.folder.iterdir())
    assert kept == list(range(30))[-max(9, len(kept)) :]
