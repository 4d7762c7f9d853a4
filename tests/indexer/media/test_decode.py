from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from gtpsearch.gtp.errors import VideoError
from gtpsearch.indexer.media.decode import open_video
from tests.helpers import clock_video, ticks, time_shown


def read(path):
    with open_video(path) as reader:
        return reader, list(reader.clips())


def assert_timeline(clips, pictures, ends):
    assert [time_shown(clip.picture) for clip in clips] == pytest.approx(pictures, abs=0.25)
    assert [clip.end_seconds for clip in clips] == pytest.approx(ends, abs=0.04)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
@pytest.mark.parametrize("rate", [3, 25, Fraction(30000, 1001), 60])
def test_each_clip_is_pictured_by_its_middle_frame(tmp_path, rate, suffix):
    reader, clips = read(clock_video(tmp_path / f"a{suffix}", ticks(7.67, rate), rate=rate))
    assert_timeline(clips, [1, 3, 5, 7], [2, 4, 6, 7.67])
    assert [len(clip.previews) for clip in clips[:-1]] == [reader.previews_per_clip] * 3
    assert reader.previews_per_clip <= 30


@pytest.mark.parametrize(
    ("seconds", "pictures", "ends"), [(0.1, [0], [0.1]), (2, [1], [2]), (2.5, [1, 2], [2, 2.5])]
)
def test_short_video(tmp_path, seconds, pictures, ends):
    assert_timeline(read(clock_video(tmp_path / "a.mp4", ticks(seconds)))[1], pictures, ends)


def test_non_zero_start(tmp_path):
    path = clock_video(tmp_path / "a.ts", [100 + time for time in ticks(4)])
    assert_timeline(read(path)[1], [1, 3], [2, 4])


def test_the_last_frame_holds_over_a_gap(tmp_path):
    path = clock_video(tmp_path / "a.mkv", ticks(1.6) + [6 + time for time in ticks(2)])
    assert_timeline(read(path)[1], [1, 1.5, 1.5, 7], [2, 4, 6, 8])


@pytest.mark.parametrize("second_start", [0, 600])
def test_joined_recordings_whose_clock_jumps(tmp_path, second_start):
    parts = [
        clock_video(tmp_path / "part.ts", [start + time for time in ticks(4)]).read_bytes()
        for start in (0, second_start)
    ]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    assert_timeline(read(tmp_path / "a.ts")[1], [1, 3, 1, 3], [2, 4, 6, 8])


def test_one_bad_packet_costs_no_more_than_itself(tmp_path):
    with av.open(tmp_path / "a.avi", "w") as container:
        stream = container.add_stream("msmpeg4", 10, width=64, height=48)
        for number in range(60):
            frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), number, np.uint8), "rgb24")
            for packet in stream.encode(frame):
                if number == 25:
                    packet.update(b"\xff" * packet.size)
                container.mux(packet)
    reader, clips = read(tmp_path / "a.avi")
    assert reader.damaged
    assert clips[-1].end_seconds == 6


@pytest.mark.parametrize(
    ("size", "pixel_shape", "expected"),
    [
        ((1280, 720), 1, (426, 240)),
        ((65, 49), 1, (64, 48)),
        ((64, 48), 2, (128, 48)),
        ((2000, 100), 1, (960, 48)),
    ],
)
def test_previews_are_small_even_and_of_the_displayed_shape(tmp_path, size, pixel_shape, expected):
    def stretch(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(pixel_shape)

    _, clips = read(clock_video(tmp_path / "a.mp4", ticks(0.3), size=size, prepare=stretch))
    assert clips[0].previews[0].shape[1::-1] == expected


def test_text_and_photos_are_not_video(tmp_path):
    (tmp_path / "notes.txt").write_text("FFmpeg plays long text files as ANSI art.\n" * 200)
    Image.new("RGB", (64, 48)).save(tmp_path / "photo.jpg")
    for name in ("notes.txt", "photo.jpg"):
        with pytest.raises(VideoError, match="not a video file"):
            read(tmp_path / name)
