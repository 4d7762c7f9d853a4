"""Which frames the quick pass takes, and that each is the frame of its time."""

import itertools
import random

import numpy as np
import pytest

from gtpsearch.gtp.errors import VideoError
from gtpsearch.indexer.media import stills
from gtpsearch.indexer.media.decode import open_container, open_video
from gtpsearch.indexer.media.frames import Frames
from gtpsearch.indexer.media.stills import StillReader
from tests.encoding import encode
from tests.helpers import clock_video, ticks, time_shown


@pytest.fixture
def costly(monkeypatch):
    """As if the video were 4K."""
    monkeypatch.setattr(stills, "_CHEAP_PIXELS", 3 * 64 * 48)


def read(path):
    """Each still's time and the time that it shows, the end, and how many packets were decoded."""
    with open_container(path) as container:
        frames, decoded = Frames(container, exact=False), []
        decode = frames.decode
        frames.decode = lambda packet, **how: (decoded.append(packet), decode(packet, **how))[1]
        reader = StillReader(frames)
        found = [(s.seconds, time_shown(s.frame.to_ndarray(format="rgb24"))) for s in reader if s]
    return found, reader.end_seconds, sum(packet is not None for packet in decoded)


def with_keyframes(path, seconds, every):
    options = {"x264-params": f"keyint={every}:min-keyint={every}:scenecut=0"}
    return clock_video(path, ticks(seconds), options=options)


def assert_true_to_their_times(found, within=0.15):
    for seconds, shown in found:
        assert abs((shown - seconds + 12.5) % 25 - 12.5) <= within


def test_a_small_video_gives_the_frames_that_the_full_pass_looks_at(tmp_path):
    found, end, _ = read(clock_video(tmp_path / "a.mp4", ticks(17)))
    assert ([seconds for seconds, _ in found], end) == ([3, 9, 15], 17)
    assert_true_to_their_times(found)


@pytest.mark.parametrize(
    ("every", "most_packets", "longest_gap"), [(1, 11, 10), (15, 22, 10.5), (100, 20, 10)]
)
def test_of_a_large_video_little_but_keyframes_is_decoded(
    tmp_path, costly, every, most_packets, longest_gap
):
    found, end, packets = read(with_keyframes(tmp_path / "a.mp4", 80, every))
    times = [seconds for seconds, _ in found]
    assert (end, 8 <= len(found) <= 10, packets <= most_packets) == (80, True, True), packets
    assert max(np.diff([0, *times, end])) <= longest_gap
    assert_true_to_their_times(found)


@pytest.mark.parametrize("every", [300, 9999])
def test_rare_keyframes_leave_no_long_gap(tmp_path, costly, every):
    found, end, _ = read(with_keyframes(tmp_path / "a.mp4", 80, every))
    assert found[0][0] == 1  # Not the opening frame.
    assert max(np.diff([0, *(seconds for seconds, _ in found), end])) <= 18
    assert_true_to_their_times(found)


FORMATS = {
    "h264.mkv": {},
    "h264.ts": {},
    "h264.avi": {},
    "raw.h264": {},
    "open-gop.mp4": {"options": {"x264-params": "open-gop=1:keyint=30"}},
    "refresh.mp4": {"options": {"x264-params": "intra-refresh=1:keyint=30"}},
    "hevc.mov": {"codec": "libx265"},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"deadline": "realtime", "cpu-used": "8"}},
    "av1.mp4": {"codec": "libsvtav1"},
    "mpeg2.mpg": {"codec": "mpeg2video"},
    "prores.mov": {"codec": "prores", "pixels": "yuv422p10le"},
}


@pytest.mark.parametrize("cheap_pixels", [0, 10**9])
@pytest.mark.parametrize("name", FORMATS)
def test_each_container_and_codec(tmp_path, monkeypatch, name, cheap_pixels):
    monkeypatch.setattr(stills, "_CHEAP_PIXELS", cheap_pixels)
    pictures = [np.full((64, 64, 3), round(n * 0.4), np.uint8) for n in range(25 * 22)]
    found, end, _ = read(path := encode(tmp_path / name, pictures, **FORMATS[name]))
    with open_video(path) as reader:
        assert end == pytest.approx(list(reader.clips())[-1].end_seconds, abs=0.13)
    assert len(found) >= 2
    assert_true_to_their_times(found, within=0.4)


@pytest.mark.parametrize("seed", range(12))
def test_any_frame_rate_with_gaps(tmp_path, monkeypatch, seed):
    choose = random.Random(seed)
    monkeypatch.setattr(stills, "_CHEAP_PIXELS", choose.choice([0, 10**9]))
    steps = choose.choices([0.1, 0.5, 2, 9], [20, 8, 4, 1], k=choose.choice([0, 3, 30, 120]))
    times = list(itertools.accumulate(steps, initial=0))
    options = {"x264-params": f"keyint={choose.choice([1, 7, 250])}"}
    found, end, _ = read(clock_video(tmp_path / "a.mkv", times, options=options))
    clips = [seconds // 2 for seconds, _ in found]
    assert (end, clips) == (pytest.approx(times[-1] + 0.1, abs=0.01), sorted(set(clips)))
    on_screen = [(max(t for t in times if t <= at + 0.002), shown) for at, shown in found]
    assert on_screen
    assert_true_to_their_times(on_screen)


def test_a_recording_that_starts_between_keyframes_and_is_cut_off(tmp_path, costly):
    whole = with_keyframes(tmp_path / "whole.ts", 60, 40).read_bytes()
    packets = len(whole) // 188
    (path := tmp_path / "a.ts").write_bytes(whole[188 * (packets // 7) : 188 * (packets // 2) + 9])
    found, end, _ = read(path)
    assert (len(found) >= 3, 15 < end < 30) == (True, True)
    assert np.ptp([(shown - seconds) % 25 for seconds, shown in found]) < 0.25


def test_a_file_without_a_picture_is_refused(tmp_path):
    content = bytearray(clock_video(tmp_path / "a.mp4", ticks(3)).read_bytes())
    first, last = content.index(b"mdat") + 4, content.index(b"moov") - 4
    content[first:last] = bytes(last - first)
    (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(VideoError, match="no frame that can be decoded"):
        read(tmp_path / "a.mp4")
