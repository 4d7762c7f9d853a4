"""Files as cameras, phones and recorders write them. Each test makes the file for its hazard."""

import io
import itertools
import struct
import sys
from fractions import Fraction

import av
import numpy as np
import psutil
import pytest
from av.stream import Disposition
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from gtpsearch.gtp.errors import VideoError
from gtpsearch.gtp.timeline import clip_count, clip_span
from gtpsearch.indexer.media import frames
from gtpsearch.indexer.media.decode import open_video
from gtpsearch.indexer.media.proxy_video import write_proxy_video
from tests.encoding import BT601, BT709, BT2020, colours_of, encode, quadrants, silence
from tests.helpers import clock_video, frames_of, run_capped, ticks, time_shown

COLOURS = [(170, 40, 30), (40, 150, 60), (30, 60, 170), (150, 150, 150)]
CARD = quadrants(*COLOURS)


def read(path, **options):
    with open_video(path, **options) as reader:
        return reader, list(reader.clips())


def assert_shows(clip, expected, within=6):
    for pixels in (clip.picture, clip.previews[-1]):
        assert colours_of(pixels) == pytest.approx(np.array(expected), abs=within)


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_rotation_and_mirror_tags(tmp_path, degrees, mirrored):
    def tag(stream):
        stream.set_display_rotation(degrees, hflip=mirrored)

    reader, (clip,) = read(encode(tmp_path / "rotated.mp4", [CARD] * 3, prepare=tag))
    expected = np.rot90(CARD, degrees // 90)[:, :: -1 if mirrored else 1]
    assert reader.size == clip.previews[0].shape[1::-1] == expected.shape[1::-1]
    assert_shows(clip, colours_of(expected))


def as_hdr(picture, transfer, white_nits=203):
    to_bt2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    nits = (picture / 255) ** 2.4 @ np.transpose(to_bt2020) * white_nits
    if transfer == "pq":
        power = (nits / 10_000) ** (2610 / 16384)
        signal = ((3424 + 2413 * 32 * power) / (4096 + 2392 * 32 * power)) ** (2523 / 32)
    else:
        luma = nits @ [0.2627, 0.6780, 0.0593] / 1000
        scene = nits / 1000 * luma[..., None] ** (-1 / 6)
        bright = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
        signal = np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)
    return np.rint(signal * 65535).astype(np.uint16)


def hdr_video(path, picture, transfer, white_nits=203):
    def tag(stream):
        stream.codec_context.color_trc = {"pq": 16, "hlg": 18}[transfer]
        stream.codec_context.color_primaries = 9

    pictures = [as_hdr(picture, transfer, white_nits)] * 3
    return encode(path, pictures, codec="libx265", pixels="yuv420p10le", matrix=BT2020, prepare=tag)


@pytest.mark.parametrize("transfer", ["pq", "hlg"])
@pytest.mark.parametrize("size", [(160, 96), (960, 540)])
def test_hdr_looks_like_its_ordinary_twin(tmp_path, transfer, size):
    _, (clip,) = read(hdr_video(tmp_path / "hdr.mp4", quadrants(*COLOURS, size=size), transfer))
    assert_shows(clip, COLOURS, within=8)


@pytest.mark.parametrize("transfer", ["pq", "hlg"])
def test_hdr_highlights_stay_apart(tmp_path, transfer):
    greys = quadrants(*([level] * 3 for level in (130, 160, 200, 255)))
    _, (clip,) = read(hdr_video(tmp_path / "bright.mp4", greys, transfer, 1000))
    assert (np.diff(colours_of(clip.picture)[:, 1]) >= 2).all()


@pytest.mark.parametrize("size", [(160, 96), (960, 540)])
@pytest.mark.parametrize(
    "colour",
    [
        {"matrix": BT601},
        {"matrix": BT709, "full_range": True},
        {"pixels": "yuv422p10le"},
        {"codec": "mjpeg", "pixels": "yuvj420p", "matrix": BT601, "full_range": True},
        {"codec": "png", "pixels": "rgba", "matrix": (0, None), "full_range": True},
    ],
    ids=["bt601", "full range", "10 bit", "mjpeg", "rgba"],
)
def test_colour_systems(tmp_path, colour, size):
    path = encode(tmp_path / "colours.mov", [quadrants(*COLOURS, size=size)] * 3, **colour)
    assert_shows(read(path)[1][0], COLOURS)


@pytest.mark.parametrize(("codec", "suffix"), [("libx264", ".mts"), ("mpeg2video", ".mpg")])
def test_interlaced_has_no_combing(tmp_path, codec, suffix):
    def interlace(stream):
        stream.codec_context.flags |= av.codec.context.Flags.interlaced_dct

    combed = CARD.copy()
    combed[1::2, 72:88] = 255  # Something that only the second field shows.
    path = encode(tmp_path / f"interlaced{suffix}", [combed] * 60, codec=codec, prepare=interlace)
    reader, clips = read(path)
    assert reader.size == (160, 96)
    for clip in clips:
        assert_shows(clip, COLOURS, within=8)
        for preview in clip.previews:
            assert np.abs(np.diff(preview[8:40].mean(2), axis=0)).mean() < 2


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_audio_that_outlasts_the_video(tmp_path, suffix):
    reader, clips = read(encode(tmp_path / f"long_audio{suffix}", [CARD] * 75, before=silence(9)))
    assert clips[-1].end_seconds == pytest.approx(3, abs=0.2)
    assert not reader.damaged


def cover_art(attached):
    def add(container):
        stream = container.add_stream("mjpeg", width=64, height=64, pix_fmt="yuvj420p")
        if attached:
            stream.disposition = Disposition.attached_pic
        frame = av.VideoFrame.from_ndarray(np.zeros((64, 64, 3), np.uint8), "rgb24")
        return lambda time: time or container.mux([*stream.encode(frame), *stream.encode(None)])

    return add


@pytest.mark.parametrize(
    ("name", "attached"), [("cover.mp4", True), ("cover.mov", False), ("cover.mkv", False)]
)
def test_cover_art_as_the_first_stream(tmp_path, name, attached):
    _, clips = read(encode(tmp_path / name, [CARD] * 75, before=cover_art(attached)))
    assert len(clips) == 2
    assert_shows(clips[0], COLOURS)


def test_audio_with_cover_art_is_refused(tmp_path):
    with av.open(tmp_path / "song.mp4", "w") as container:
        for finish in [silence(1)(container), cover_art(True)(container)]:
            finish(0)
    with pytest.raises(VideoError, match="has no video stream"):
        read(tmp_path / "song.mp4")


@pytest.mark.parametrize("suffix", [".avi", ".mkv", ".mp4"])
def test_tags_that_are_not_utf8(tmp_path, suffix):
    def tag(stream):
        stream.metadata["title"] = stream.container.metadata["title"] = "cafXY"

    path = encode(tmp_path / f"latin1_tags{suffix}", [CARD] * 3, prepare=tag)
    assert b"cafXY" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"cafXY", b"caf\xe9\xff"))
    assert_shows(read(path)[1][0], COLOURS)


@pytest.mark.parametrize("codec", ["libx264", "mpeg4"])
def test_b_frames_in_avi_keep_their_order_and_time(tmp_path, codec):
    pictures = [np.full((48, 64, 3), 8 * number, np.uint8) for number in range(30)]
    path = encode(tmp_path / "b_frames.avi", pictures, codec=codec, rate=10, options={"bf": "2"})
    shown = [round(preview.mean() / 8) for clip in read(path)[1] for preview in clip.previews]
    assert shown == list(range(30))


def test_a_size_that_changes_midway(tmp_path):
    parts = [
        encode(tmp_path / "part.ts", [quadrants(*COLOURS, size=size)] * 50).read_bytes()
        for size in [(160, 96), (640, 384)]
    ]
    (tmp_path / "size_changes.ts").write_bytes(b"".join(parts))
    _, clips = read(tmp_path / "size_changes.ts")
    assert {preview.shape for clip in clips for preview in clip.previews} == {(96, 160, 3)}
    assert_shows(clips[1], COLOURS)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi", ".ts", ".mpg"])
def test_truncated_is_read_as_far_as_it_plays_and_a_whole_file_is_not_damaged(tmp_path, suffix):
    noise = np.random.default_rng(0).integers(0, 255, (100, 48, 64, 3), np.uint8)
    path = encode(
        tmp_path / f"truncated{suffix}",
        list(noise),
        codec="mpeg2video" if suffix == ".mpg" else "libx264",
        muxer={"movflags": "faststart"} if suffix == ".mp4" else None,
    )
    assert not read(path)[0].damaged
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 5 + 77])
    reader, clips = read(path)
    assert 1.5 < clips[-1].end_seconds < 3
    assert reader.damaged


@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile real.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nreal.ts\n#EXT-X-ENDLIST\n",
    ],
)
@pytest.mark.parametrize("suffix", [".mp4", ".m3u8"])
def test_a_playlist_posing_as_video(tmp_path, text, suffix):
    encode(tmp_path / "real.ts", [CARD] * 25)
    (tmp_path / f"playlist{suffix}").write_text(text)
    with pytest.raises(VideoError, match="not a video file"):
        read(tmp_path / f"playlist{suffix}")


def test_containers_are_closed(tmp_path):
    good, bad = clock_video(tmp_path / "a.mp4", ticks(1)), tmp_path / "song.mp4"
    with av.open(bad, "w") as container:
        silence(1)(container)(0)
    errors = []  # Each holds the frames of its traceback, and so their containers.
    before = psutil.Process().num_fds()
    for _ in range(20):
        read(good)
        with pytest.raises(VideoError) as error:
            read(bad)
        errors.append(error)
    assert psutil.Process().num_fds() <= before


def test_skipping_frames_of_hd_video_keeps_the_timeline(tmp_path, monkeypatch):
    monkeypatch.setattr(frames, "HD_SHORT_SIDE", 48)
    # The frame that a pause leaves on the screen is one that no other frame needs.
    times = ticks(2.1, 30) + [8 + time for time in ticks(2, 30)]
    fixed = {"x264-params": "b-adapt=0:scenecut=0"}
    path = clock_video(tmp_path / "pause.mkv", times, rate=30, options=fixed)
    decoded = {}
    for exact in (True, False):
        with av.open(path) as container:
            decoded[exact] = [(f.time, end) for f, end in frames.Frames(container, exact=exact)]
    assert len(decoded[False]) < 0.6 * len(decoded[True])
    ends = dict(decoded[True])
    assert max(end - ends[time] for time, end in decoded[False]) < 0.13
    assert 2.067 in dict(decoded[False])


def with_frame_size(path, side):
    """A small file whose header claims huge frames."""
    picture = io.BytesIO()
    Image.new("RGB", (64, 48)).save(picture, "jpeg")
    data = picture.getvalue()
    at = data.index(b"\xff\xc0") + 5
    with av.open(path, "w") as container:
        stream = container.add_mux_stream("mjpeg", 25, width=side, height=side)
        for number in range(3):
            packet = av.Packet(data[:at] + struct.pack(">HH", side, side) + data[at + 4 :])
            packet.stream, packet.pts, packet.time_base = stream, number, Fraction(1, 25)
            container.mux(packet)
    return path


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: with_frame_size(path, 16000), "the limit is the area of 8192x8192"),
        (lambda path: clock_video(path, [0, 1, 49 * 3600]), "the limit of 48 hours"),
    ],
    ids=["huge frames", "endless"],
)
def test_past_a_limit_the_refusal_is_quick_and_small(tmp_path, make, message):
    program = (
        "import sys, pathlib; from gtpsearch.indexer.media.decode import open_video, VideoError\n"
        "try:\n  with open_video(pathlib.Path(sys.argv[1])) as reader: list(reader.clips())\n"
        "except VideoError as error: print(error)"
    )
    path = make(tmp_path / "past_the_limit.mkv")
    done = run_capped("-c", program, path, program=sys.executable)
    assert message in done.stdout


@given(
    gaps=st.lists(st.sampled_from([0.04, 0.1, 0.5, 1, 2, 3.3]), max_size=7),
    start=st.sampled_from([0, 0.5, 100]),
    rate=st.sampled_from([5, 25, 60]),
)
def test_any_timestamps_give_the_players_timeline(tmp_path_factory, gaps, start, rate):
    folder = tmp_path_factory.mktemp("timeline")
    times = [0, *itertools.accumulate(gaps)]
    source = clock_video(folder / "a.mkv", [start + time for time in times], rate=rate)
    reader, clips = read(source)
    duration = clips[-1].end_seconds
    assert times[-1] < duration <= times[-1] + 3.31
    assert [clip.end_seconds for clip in clips] == [
        clip_span(clip, duration)[1] for clip in range(clip_count(duration))
    ]
    with write_proxy_video(folder / "proxy.mp4", reader.previews_per_clip, 240) as write:
        for preview in (preview for clip in clips for preview in clip.previews):
            write(preview, False)
    for time, pixels in frames_of(folder / "proxy.mp4"):
        on_screen = max(t for t in times if t <= time + 0.0011)
        assert time_shown(pixels) == pytest.approx(on_screen, abs=0.45)
