"""Cutting from the source. In the footage, brightness and pitch both tell the time."""

from fractions import Fraction

import av
import numpy as np
import pytest

from gtpsearch.query import Clip
from gtpsearch.query.render.encoding import encode_spans
from gtpsearch.query.result import joined
from tests.encoding import encode
from tests.helpers import clock_video, frames_of, ticks, time_shown

CLIPS = [Clip(2, 4, 0), Clip(4, 6, 0), Clip(40, 42, 0), Clip(58, 60, 0)]


def cut_source(source, clips, path):
    encode_spans(source, joined(clips), path, crf=17)


def tones(container):
    """200 Hz, and 10 more in each second."""
    codec = "mp2" if container.format.name in ("mpeg", "avi") else "aac"
    stream = container.add_stream(codec, 32000, layout="mono")
    times = np.arange(60 * 32000) / 32000
    wave = 0.5 * np.sin(2 * np.pi * (200 + 10 * np.floor(times)) * times)
    frame = av.AudioFrame.from_ndarray(wave[None].astype(np.float32), "fltp", "mono")
    frame.sample_rate, frame.pts = 32000, 0
    waiting = []

    def mux_until(seconds):
        if not seconds:
            waiting.extend([*stream.encode(frame), *stream.encode(None)])
        while waiting and waiting[0].pts * waiting[0].time_base <= seconds:
            container.mux(waiting.pop(0))

    return mux_until


def pitches(path):
    with av.open(path) as container:
        sound = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    seconds = sound[: len(sound) // 48000 * 48000].reshape(-1, 48000)
    return np.abs(np.fft.rfft(seconds)).argmax(1).tolist()


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts", ".mpg", ".avi"])
def test_it_holds_the_listed_clips_with_their_sound(tmp_path, suffix):
    pictures = [np.full((48, 64, 3), round(4 * time), np.uint8) for time in ticks(60, 25)]
    codec = {".mpg": "mpeg2video", ".avi": "mpeg4"}.get(suffix, "libx264")
    source = encode(
        tmp_path / f"a{suffix}", pictures, codec=codec, options={"g": "50"}, before=tones
    )
    cut_source(source, CLIPS, tmp_path / "cut.mp4")
    frames = frames_of(tmp_path / "cut.mp4")
    assert len(frames) == 8 * 25
    for time, pixels in frames:
        assert pixels.mean() / 4 == pytest.approx(CLIPS[int(time // 2)].start + time % 2, abs=0.7)
    assert pitches(tmp_path / "cut.mp4") == [200 + 10 * s for s in (2, 3, 4, 5, 40, 41, 58, 59)]


def test_it_is_upright_and_holds_a_frame_over_a_gap(tmp_path):
    def turn(stream):
        stream.set_display_rotation(180)

    source = clock_video(tmp_path / "a.mov", [*ticks(3.1), 70], size=(641, 361), prepare=turn)
    cut_source(source, CLIPS[2:], tmp_path / "cut.mp4")
    for _, pixels in frames_of(tmp_path / "cut.mp4"):
        assert pixels.shape == (362, 642, 3)
        assert time_shown(pixels[:, ::-1]) == pytest.approx(3, abs=0.3)


def test_joined_recordings(tmp_path):
    rate = Fraction(30000, 1001)
    part = clock_video(tmp_path / "a.ts", ticks(20, rate), rate=rate, options={"g": "30"})
    part.write_bytes(part.read_bytes() * 3)
    cut_source(part, [Clip(26, 28, 0), Clip(50, 52, 0)], tmp_path / "cut.mp4")
    shown = [time_shown(pixels) for _, pixels in frames_of(tmp_path / "cut.mp4")[::30]]
    assert shown == pytest.approx([6, 7, 10, 11], abs=0.3)
