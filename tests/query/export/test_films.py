"""One film, a folder of cuts, and a zip: decoded again, and compared frame by frame."""

import itertools
import json
import zipfile
from fractions import Fraction

import av
import numpy as np
import pytest

from gtpsearch.gtp import InputError
from tests.encoding import encode
from tests.helpers import clock_video, frames_of, run, time_shown
from tests.query.export.footage import (
    FILM,
    HOSTILE,
    NTSC,
    NTSC60,
    beeps_in,
    cut,
    frames_cut,
    numbered,
    numbers_in,
    picture_in,
    write,
)

RANGES = [(61, 75), (0, 1), (7, 32), (32, 35), (33, 34), (80, 90)]


def probed(program, path):
    asked = ("-show_chapters", "-show_format", "-show_streams", "-of", "json", f"file:{path}")
    return json.loads(run(*asked, program=program("ffprobe")).stdout)


@pytest.mark.parametrize(
    ("suffix", "rate"),
    [(".mp4", NTSC), (".mkv", NTSC60), (".mkv", FILM), (".ts", NTSC), (".mxf", 25), (".avi", 5)],
)
def test_a_film_holds_exactly_the_frames_and_their_sound(tmp_path, suffix, rate):
    source = numbered(tmp_path / f"a{suffix}", range(90), rate, heard=True)
    with av.open(source) as container:  # In some of these, the sound starts first.
        times = [f.time - container.start_time / 1e6 for f in container.decode(video=0)]
    times = np.round([*times, times[-1] + 1 / rate], 3) - (suffix == ".avi") * times[0]
    write([cut(source, times[a], times[b]) for a, b in RANGES], film := tmp_path / "film.mp4")
    expected = [number for edges in RANGES for number in range(*edges)]
    assert numbers_in(film) == expected
    due = [float(at / rate) for at, number in enumerate(expected) if number % 10 == 0]
    assert beeps_in(film) == pytest.approx(due, abs=0.025 if suffix == ".ts" else 0.005)


def test_a_first_frame_that_comes_late_is_not_repeated(tmp_path):
    def early_sound(container):
        stream = container.add_stream("pcm_s16le", 8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.int16), "s16", "mono")
        frame.sample_rate, frame.pts = 8000, -800
        return lambda time: time or container.mux(stream.encode(frame))

    shades = [np.full((72, 128, 3), 20 * number, np.uint8) for number in range(9)]
    source = encode(tmp_path / "a.mkv", shades, before=early_sound)
    write([cut(source, 0, 0.22), cut(source, 0.3, 0.34)], tmp_path / "film.mp4")
    shown = [round(pixels.mean() / 20) for _, pixels in frames_of(tmp_path / "film.mp4")]
    assert shown == [0, 1, 2, 5]


def test_times_between_frames_and_handles(tmp_path):
    source, film = numbered(tmp_path / "a.mp4", range(50)), tmp_path / "film.mp4"
    write([cut(source, 0.43, 0.49), cut(source, 1.01, 1.011), cut(source, 1.9999, 2)], film)
    assert numbers_in(film) == [10, 11, 12, 25, 49]
    cuts = [frames_cut(source, *edges) for edges in [(2, 4), (20, 21), (47, 49)]]
    write(cuts, film, handles_seconds=0.2)
    assert numbers_in(film) == [*range(9), *range(15, 26), *range(42, 50)]


@pytest.mark.slow
def test_any_mix_of_sources_loses_no_frame_and_is_never_stretched(tmp_path):
    def turn(stream):
        stream.set_display_rotation(180)

    shapes = [(25, (256, 144)), (NTSC, (96, 128)), (FILM, (96, 72)), (100, (128, 72))]
    cuts, expected = [], []
    for at, (rate, size) in zip(itertools.count(0, 1000), shapes):
        source = numbered(tmp_path / f"{at}.mov", range(at, at + 40), rate, size=size, heard=not at)
        cuts.append(frames_cut(source, 7, 26, rate))
        expected += range(at + 7, at + 26, 1 + (rate > 60))
    mirrored = int(f"{4000:016b}"[::-1], 2)
    turned = numbered(tmp_path / "turned.mov", [mirrored] * 5, prepare=turn)
    write([*cuts[::-1], frames_cut(turned, 0, 5)], film := tmp_path / "film.mp4")
    numbers = numbers_in(film)
    in_order = sorted(expected, key=lambda number: -(number // 1000))
    assert [number for number, _ in itertools.groupby(numbers)] == [*in_order, 4000]
    frames = frames_of(film)
    assert (frames[1][0], frames[0][1].shape) == (1 / 50, (144, 256, 3))
    widths = {n // 1000: picture_in(f[1]).shape[1] for n, f in zip(numbers, frames, strict=True)}
    assert widths == {0: 256, 1: 108, 2: 192, 3: 256, 4: 256}
    assert beeps_in(film) == pytest.approx([numbers.index(n) / 50 for n in (10, 20)], abs=0.003)


@pytest.mark.slow
def test_sound_stays_in_step_over_many_cuts(tmp_path):
    heard = frames_cut(numbered(tmp_path / "a.mp4", range(30), NTSC, heard=True), 9, 12, NTSC)
    silent = frames_cut(numbered(tmp_path / "b.mp4", range(30), FILM), 3, 4, FILM)
    write([heard, silent] * 130, film := tmp_path / "film.mp4")
    due = [float(at / NTSC) for at, number in enumerate(numbers_in(film)) if number == 10]
    assert len(due) == 130
    assert beeps_in(film) == pytest.approx(due, abs=0.002)
    with av.open(film) as container:
        assert len(container.chapters()) == 260


def test_uneven_timestamps_repeat_no_frame_and_a_pause_holds_one(tmp_path):
    lateness = [0] * 100 + [0.045, 0.055] * 15
    times = [*(np.arange(130) / 10 + lateness), 20, 20.1]
    source = clock_video(tmp_path / "a.mp4", times)
    write(
        [cut(source, times[105], times[125]), cut(source, 15, 15.5)], film := tmp_path / "film.mp4"
    )
    own = [time_shown(pixels) for _, pixels in frames_of(source)]
    shown = [time_shown(pixels) for _, pixels in frames_of(film)]
    assert shown[:20] == pytest.approx(own[105:125], abs=0.05)
    assert shown[-5:] == pytest.approx([own[129]] * 5, abs=0.05)


def test_hdr_beside_ordinary_footage_is_tone_mapped(tmp_path):
    def as_pq(stream):
        stream.codec_context.color_trc = 16

    grey = [np.full((72, 128, 3), 130, np.uint8)] * 3  # In PQ, about 100 nits.
    sources = [encode(tmp_path / "a.mp4", grey), encode(tmp_path / "b.mp4", grey, prepare=as_pq)]
    write([frames_cut(source, 0, 1) for source in sources], tmp_path / "film.mp4")
    ordinary, hdr = (pixels.mean() for _, pixels in frames_of(tmp_path / "film.mp4"))
    assert ordinary == pytest.approx(130, abs=3)
    assert hdr > 160


@pytest.mark.slow
def test_ffprobe_reads_chapters_notes_and_timecode(tmp_path, program):
    source = numbered(tmp_path / "é.mov", range(60), NTSC, timecode="01:00:59;00")
    notes = [HOSTILE, "", "猫" * 200]
    cuts = [frames_cut(source, 30, 45, NTSC, note) for note in notes]
    write(cuts, tmp_path / "film.mp4", name="Tom & Jerry")
    film = probed(program, tmp_path / "film.mp4")
    assert film["format"]["tags"]["title"] == "Tom & Jerry"
    titles = [" ".join(HOSTILE.split()), "é.mov", "猫" * 85]
    assert [one["tags"]["title"] for one in film["chapters"]] == titles
    starts = [one["start"] * Fraction(one["time_base"]) * NTSC for one in film["chapters"]]
    assert starts == pytest.approx([0, 15, 30], abs=0.05)
    write(cuts[:1], tmp_path / "cuts")
    one = probed(program, *(tmp_path / "cuts").iterdir())
    assert one["format"]["tags"]["comment"] == HOSTILE
    assert one["streams"][0]["tags"]["timecode"] == "01:01:00;02"


def test_a_folder_and_a_zip_hold_the_same_safely_named_files(tmp_path):
    odd = numbered(tmp_path / "in/a\n\udcff:b.mp4", range(20), size=(96, 128))
    plain = numbered(tmp_path / "in/NUL.mp4", range(100, 120), NTSC, heard=True)
    cuts = [frames_cut(odd, 2, 5, note="../a red: car?. "), frames_cut(plain, 4, 6, NTSC)]
    (folder := tmp_path / "out").mkdir()
    (folder / "mine.txt").write_text("mine")
    write(cuts, folder)
    write(cuts, tmp_path / "a.zip")
    names = ["01 a red car - a b.mp4", "02 NUL.mp4"]
    assert sorted(file.name for file in folder.iterdir()) == [*names, "mine.txt"]
    assert [numbers_in(folder / name) for name in names] == [[2, 3, 4], [104, 105]]
    assert [frames_of(folder / name)[0][1].shape[:2] for name in names] == [(128, 96), (72, 128)]
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        assert [(one.filename, one.compress_type) for one in archive.infolist()] == [
            (name, zipfile.ZIP_STORED) for name in names
        ]
        assert archive.read(names[0]) == (folder / names[0]).read_bytes()
    (folder / names[0]).unlink()
    (folder / names[1]).write_text("edited")
    with pytest.raises(InputError, match=r"02 NUL\.mp4 exists already"):
        write(cuts, folder)
    assert [file.read_text() for file in sorted(folder.iterdir())] == ["edited", "mine"]
