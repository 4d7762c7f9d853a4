"""Files of which a player shows another part, shape or colour than the decoder gives."""

import struct
from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import pytest
from av.bitstream import BitStreamFilterContext
from av.stream import Disposition

from gtpsearch.indexer import index
from gtpsearch.indexer.media.decode import open_container
from gtpsearch.indexer.media.sound import sounds
from gtpsearch.query import Clip, Searcher
from tests.encoding import BT601, colours_of, encode, quadrants, sound
from tests.helpers import frames_of
from tests.indexer.media.test_hazards import CARD, COLOURS, assert_shows, read

GREEN = (0, 255, 0)


def remuxed(source, target, filter="null"):
    with av.open(source) as old, av.open(target, "w") as new:
        stream = old.streams.video[0]
        copy = new.add_stream_from_template(stream)
        changer = BitStreamFilterContext(filter, stream, copy)
        for packet in (p for one in old.demux(stream) if one.size for p in changer.filter(one)):
            packet.stream = copy
            new.mux(packet)
    return target


def with_tags(tmp_path, tags, name="tagged.mp4"):
    plain = encode(tmp_path / "plain.mp4", [CARD] * 3, matrix=BT601)
    return remuxed(plain, tmp_path / name, f"h264_metadata={tags}")


@pytest.mark.parametrize("matrix", [0, 3, 8, 11, 12, 13, 17, 200])
def test_a_colour_matrix_that_the_scaler_refuses_counts_as_none(tmp_path, matrix):
    assert_shows(read(with_tags(tmp_path, f"matrix_coefficients={matrix}"))[1][0], COLOURS)


@pytest.mark.parametrize(
    "tags",
    ["matrix_coefficients=10", "matrix_coefficients=14", "colour_primaries=3"]
    + [f"transfer_characteristics={number}" for number in (0, 3, 9, 10, 17, 200)],
)
def test_other_unusual_colour_tags(tmp_path, tags):
    assert_shows(read(with_tags(tmp_path, tags))[1][0], COLOURS, within=20)


def joined(tmp_path, *parts):
    content = [encode(tmp_path / "part.ts", [p] * 50, **more).read_bytes() for p, more in parts]
    (tmp_path / "joined.ts").write_bytes(b"".join(content))
    return tmp_path / "joined.ts"


def red_box(pixels):
    rows, columns = np.nonzero((pixels[..., 0] > 150) & (pixels[..., 1] < 90))
    return np.ptp(columns) + 1, np.ptp(rows) + 1


@pytest.mark.slow
def test_a_turn_to_portrait_gets_bars_in_thumbnails_and_cuts(
    tmp_path, computed, made_up_backbone, caplog
):
    tall = np.full((320, 180, 3), 200, np.uint8)
    tall[20:100, 20:100] = (255, 0, 0)
    index(joined(tmp_path, (np.full((180, 320, 3), 99, np.uint8), {}), (tall, {})))
    assert "damaged" not in caplog.text
    with Searcher() as searcher:
        (result,) = searcher.search("a square", all=True)
        whole = replace(result, spans=(Clip(0, 4, 1),))
        for from_source in (False, True):
            _, last = frames_of(searcher.render(whole, from_source=from_source))[-1]
            assert last.shape == (180, 320, 3)
            assert red_box(last) == pytest.approx((45, 45), abs=2)
            assert last[:, :100].max() < 20


def test_pixels_that_change_their_shape_midway(tmp_path):
    def shaped(ratio):
        return {"prepare": lambda s: setattr(s.codec_context, "sample_aspect_ratio", ratio)}

    narrow = quadrants(*COLOURS, size=(120, 96))
    parts = (CARD, {}), (narrow, shaped(Fraction(4, 3))), (narrow, shaped(Fraction(1)))
    _, clips = read(joined(tmp_path, *parts))
    assert [clip.previews[5][:, :16].max() < 20 for clip in clips] == [False, False, True]


def test_packets_lost_from_a_transport_stream_are_still_damage(tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (50, 48, 64, 3), np.uint8)
    content = (path := encode(tmp_path / "gap.ts", list(noise))).read_bytes()
    middle = len(content) // 188 // 2 * 188
    path.write_bytes(content[:middle] + content[middle + 188 * 5 :])
    assert read(path)[0].damaged


def with_clean_aperture(path, width, height, across, down):
    data = bytearray(path.read_bytes())
    at = data.rindex(b"moov")
    for name in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"):
        at = data.index(name, at)
        size = int.from_bytes(data[at - 4 : at])
        data[at - 4 : at] = (size + 40).to_bytes(4)
    box = struct.pack(">I4s8i", 40, b"clap", width, 1, height, 1, across, 1, down, 1)
    path.write_bytes(data[: at - 4 + size] + box + data[at - 4 + size :])
    return path


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
@pytest.mark.parametrize("margins", [(32, 32, 0, 0), (0, 300, 24, 8)])
def test_a_stated_crop(tmp_path, suffix, margins):
    top, bottom, left, right = margins
    padded = np.pad(CARD, [(top, bottom), (left, right), (0, 0)], constant_values=255)
    path = encode(tmp_path / "padded.mp4", [padded] * 3)
    with_clean_aperture(path, 160, 96, (left - right) // 2, (top - bottom) // 2)
    reader, (clip,) = read(remuxed(path, tmp_path / f"cropped{suffix}"))
    assert reader.size == (160, 96)
    assert np.abs(clip.previews[0] - CARD.astype(int)).mean() < 4


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("a.mov", "prores_ks", "yuva444p10le"),
        ("a.mov", "png", "rgba"),
        ("a.mov", "qtrle", "argb"),
        ("a.webm", "libvpx-vp9", "yuva420p"),
    ],
)
def test_what_is_transparent_is_black(tmp_path, name, codec, pixels):
    picture = np.dstack([quadrants(COLOURS[0], GREEN, GREEN, GREEN), np.zeros((96, 160), np.uint8)])
    picture[:48, :80, 3], picture[48:, 80:, 3] = 255, 128
    with av.open(tmp_path / name, "w") as container:
        stream = container.add_stream(codec, 25, width=160, height=96, pix_fmt=pixels)
        for _ in range(3):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgba")))
        container.mux(stream.encode(None))
    expected = [COLOURS[0], (0, 0, 0), (0, 0, 0), (0, 128, 0)]
    assert_shows(read(tmp_path / name)[1][0], expected, within=14)


@pytest.mark.parametrize("squeezed", [True, False])
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("suffix", [".mp4", ".ts"])
def test_of_3d_one_eye_is_shown_in_its_own_shape(tmp_path, suffix, axis, squeezed):
    eye = CARD.take(range(0, CARD.shape[axis], 1 + squeezed), axis)
    both = np.concatenate([eye, np.full_like(eye, 255)], axis)
    packing = {"x264-params": f"frame-packing={4 - axis}"}
    reader, clips = read(encode(tmp_path / f"3d{suffix}", [both] * 60, options=packing))
    assert reader.size == (160, 96)
    assert_shows(clips[1], COLOURS)


def test_3d_as_matroska_states_it(tmp_path):
    both = np.hstack([CARD[:, ::2], np.full((96, 80, 3), 255, np.uint8)])
    path = encode(
        tmp_path / "3d.mkv",
        [both] * 3,
        prepare=lambda s: s.metadata.update(stereo_mode="left_right"),
    )
    reader, (clip,) = read(path)
    assert reader.size == (160, 96)
    assert colours_of(clip.previews[0]) == pytest.approx(np.array(COLOURS), abs=6)


@pytest.mark.parametrize(
    "marks",
    [
        (Disposition.comment, Disposition.default),
        (0, Disposition.default),
        (Disposition.visual_impaired | Disposition.default, 0),
    ],
)
def test_the_sound_is_that_of_the_main_track(tmp_path, marks):
    tone = np.sin(np.arange(8000) / 3) / 2

    def tracks(container):
        writers = [sound(samples, 8000)(container) for samples in (0 * tone, tone)]
        for stream, mark in zip(container.streams, marks, strict=True):
            stream.disposition = mark
        return lambda time: [write(time) for write in writers]

    with open_container(encode(tmp_path / "a.mkv", [CARD] * 25, before=tracks)) as container:
        assert np.abs(next(sounds(container, [(0, 1)], 8000, "mono"))).max() > 0.3
