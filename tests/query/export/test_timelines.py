"""Each timeline is read by a program that did not write it."""

import json
import os
import struct
from dataclasses import replace
from fractions import Fraction
from urllib.parse import unquote_to_bytes, urlsplit
from xml.etree import ElementTree

import opentimelineio as otio
import pycmx
import pytest
from fcp_mcp.fcpxml.parser import FCPXMLParser
from timecode import Timecode

from gtpsearch.gtp import InputError
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.schema import analyses
from tests.helpers import run
from tests.query.export.footage import (
    FILM,
    HOSTILE,
    NTSC,
    NTSC60,
    cut,
    frames_cut,
    numbered,
    numbers_in,
    write,
)

RANGES = [(40, 70), (0, 3), (29, 31)]
ONE_LINE = " ".join(HOSTILE.split())


def count(label, rate):
    """Frames since midnight, by the `timecode` package."""
    return Timecode(f"{float(rate):.5g}", label, force_non_drop_frame=";" not in label).frame_number


def file_at(url):
    return os.fsdecode(unquote_to_bytes(urlsplit(url).path))


def seconds(element, name):
    return Fraction(element.get(name).removesuffix("s"))


def events_in(path):
    with path.open(encoding="utf-8") as file:
        return [edit for event in pycmx.parse_cmx3600(file).events for edit in event.edits]


def read(path, rate):
    """For each cut: its file, its first frame since midnight, its length and its place."""
    if path.suffix == ".otio":
        clips = otio.adapters.read_from_file(str(path)).video_tracks()[0]
        return [
            (
                file_at(clip.media_reference.target_url),
                clip.source_range.start_time.value_rescaled_to(float(rate)),
                clip.duration().value,
                clip.range_in_parent().start_time.value,
            )
            for clip in clips
        ]
    if path.suffix == ".edl":
        urls = [line.split()[-1] for line in path.read_text().splitlines() if "CLIP: " in line]
        return [
            (
                file_at(url),
                count(edit.source_in, rate),
                count(edit.source_out, rate) - count(edit.source_in, rate),
                count(edit.record_in, rate),
            )
            for url, edit in zip(urls, events_in(path), strict=True)
        ]
    (project,) = FCPXMLParser().parse(path).all_projects
    urls = {a.get("id"): a[0].get("src") for a in ElementTree.parse(path).iter("asset")}
    return [
        (
            file_at(urls[clip.ref]),
            *(Fraction(t.numerator, t.denominator) * rate for t in times),
        )
        for clip in project.sequence.spine.clips
        for times in [(clip.start, clip.duration, clip.offset)]
    ]


@pytest.mark.parametrize(
    ("suffix", "rate", "label"),
    [
        (".mov", NTSC, "01:00:59;00"),
        (".mp4", NTSC, "01:00:59:00"),
        (".mov", NTSC60, "10:08:59;10"),
        (".mp4", FILM, "23:59:50:23"),
        (".mxf", 25, "10:00:00:00"),
        (".mxf", NTSC, "00:59:59;00"),
        (".mkv", 50, "01:02:03:49"),
        (".mkv", NTSC, None),
    ],
)
def test_times_follow_the_timecode_even_offline(tmp_path, suffix, rate, label):
    source = numbered(tmp_path / f"a{suffix}", range(70), rate, timecode=label)
    cuts = [frames_cut(source, *edges, rate) for edges in RANGES]
    source.unlink()
    zero = count(label or "00:00:00:00", rate)
    expected = [
        (str(source), zero + a, b - a, at) for (a, b), at in zip(RANGES, (0, 30, 33), strict=True)
    ]
    for name in ("a.otio", "a.fcpxml", "a.edl"):
        (warning,) = write(cuts, tmp_path / name)
        assert warning.startswith(f"{source} is offline: connect its drive")
        assert read(tmp_path / name, rate) == expected
    drops = ";" in (label or "")
    assert f"\nFCM: {'' if drops else 'NON-'}DROP FRAME\n001" in (tmp_path / "a.edl").read_text()
    root = ElementTree.parse(tmp_path / "a.fcpxml")
    assert root.find(".//asset-clip").get("tcFormat") == ("DF" if drops else "NDF")
    assert [seconds(root.find(".//asset"), n) * rate for n in ("start", "duration")] == [zero, 70]
    whole = next(iter(otio.adapters.read_from_file(str(tmp_path / "a.otio")).find_clips()))
    assert (whole.available_range().start_time.value, whole.available_range().duration.value) == (
        zero,
        70,
    )


@pytest.mark.parametrize(
    ("own", "doubled"), [("01:01:00;02", "01:01:00;04"), ("02:00:00:20", "02:00:00:40")]
)
def test_a_timecode_track_at_half_the_rate_of_its_video(tmp_path, own, doubled):
    source = numbered(tmp_path / "a.mov", range(9), NTSC60, timecode="09:00:00:00")

    def description(drops, ticks, base):
        return struct.pack(">IIIB", drops, 60000, ticks, base)

    content = source.read_bytes()
    for old, new in [
        (description(0, 1001, 60), description(";" in own, 2002, 30)),
        (struct.pack(">I", 9 * 3600 * 60), struct.pack(">I", count(own, NTSC))),
    ]:
        assert content.count(old) == 1
        content = content.replace(old, new)
    source.write_bytes(content)
    write([frames_cut(source, 0, 5, NTSC60)], tmp_path / "a.edl")
    assert events_in(tmp_path / "a.edl")[0].source_in == doubled


def test_a_video_from_an_older_store_or_one_that_changed(tmp_path):
    source = numbered(tmp_path / "a.mov", range(10), timecode="01:00:00:00")
    cuts, timeline = [frames_cut(source, 5, 8)], tmp_path / "a.otio"
    with Store(None, migrate=True) as store, store.database.engine.begin() as connection:
        connection.execute(analyses.update().filter_by(kind="details").values(state=None))
    assert (write(cuts, timeline), read(timeline, 25)[0][1]) == ([], 90005)
    source.write_bytes(b"other")
    assert f"{source} has changed since" in write(cuts, timeline)[0]
    source.unlink()
    _, warning = write(cuts * 2, timeline)
    assert warning.startswith(f"The timecode of {source} is not known")
    assert read(timeline, 25)[0][1] == 5


def test_the_shape_of_an_otio_file(tmp_path):
    heard = numbered(tmp_path / "heard.mp4", range(50), heard=True)
    slow = numbered(tmp_path / "slow.mp4", range(9), 3)
    (copy := tmp_path / "z.mp4").write_bytes(heard.read_bytes())
    one = replace(cut(heard, 1, 2), score=0.75)
    moved = replace(one, path=tmp_path / "moved.mp4")
    cuts = [one, cut(slow, 1, 2), replace(cut(copy, 0, 1), path=copy), moved]
    write(cuts, tmp_path / "a.otio", handles_seconds=1 / 3)
    pictures, sounds = json.loads((tmp_path / "a.otio").read_text())["tracks"]["children"]
    assert (pictures["kind"], sounds["kind"]) == ("Video", "Audio")
    assert [c["name"] for c in sounds["children"]] == ["heard.mp4", "", "z.mp4", "heard.mp4"]
    assert pictures["children"][0]["metadata"] == {"gtpsearch": {"id": one.id, "score": 0.75}}
    assert pictures["children"][0]["media_reference"]["target_url"] == heard.as_uri()
    for track in (pictures, sounds):
        lengths = [child["source_range"]["duration"] for child in track["children"][:2]]
        assert [(length["value"], length["rate"]) for length in lengths] == [(34, 25), (20, 12)]
    write([], tmp_path / "a.otio")
    assert list(otio.adapters.read_from_file(str(tmp_path / "a.otio")).find_clips()) == []


@pytest.mark.slow
def test_notes_and_names_stay_text(tmp_path):
    source = numbered(tmp_path / "a&<b>'\" #%41\n\udcff\x01é.mp4", range(10))
    cuts = [frames_cut(source, 2, 5, note=note) for note in (HOSTILE, "chapter \0\udcff", "")]
    for name in ("a.otio", "a.fcpxml", "a.edl"):
        write(cuts, tmp_path / name, name=HOSTILE)
        assert read(tmp_path / name, 25) == [(str(source), 2, 3, at) for at in (0, 3, 6)]
    notes = [ONE_LINE, "chapter \ufffd\ufffd"]
    timeline = otio.adapters.read_from_file(str(tmp_path / "a.otio"))
    markers = [marker for clip in timeline.find_clips() for marker in clip.markers]
    assert (timeline.name, markers[0].comment) == (ONE_LINE, HOSTILE)
    assert [(m.name, m.marked_range.start_time.value) for m in markers] == [(n, 2) for n in notes]
    root = ElementTree.parse(tmp_path / "a.fcpxml")
    assert root.find("library/event/project").get("name") == ONE_LINE
    assert [" ".join(note.text.split()) for note in root.iter("note")] == notes
    assert [marker.attrib for marker in root.iter("marker")] == [
        {"start": "2/25s", "duration": "1/25s", "value": note} for note in notes
    ]
    clips = otio.adapters.read_from_file(str(tmp_path / "a.edl"), rate=25).find_clips()
    comments = [line for clip in clips for line in clip.metadata["cmx_3600"].get("comments", ())]
    assert comments == [f"COMMENT: {note}" for note in notes]


@pytest.mark.slow
def test_an_edl_has_a_reel_channels_and_a_mode_for_each_file(tmp_path):
    files = {
        "Interview one.mov": {"timecode": "23:59:59;28", "heard": True},
        "Interview two.mov": {"timecode": "00:01:00:00"},
        "Чёрный.mov": {},
        "black.mov": {},
    }
    cuts = [
        frames_cut(numbered(tmp_path / name, [at] * 9, NTSC, **options), 1, 4, NTSC)
        for at, (name, options) in enumerate(files.items())
    ]
    write(cuts, edl := tmp_path / "a.edl")
    assert [
        (e.source, e.clip_name, e.channels.audio, e.source_in, e.source_out, e.record_in)
        for e in events_in(edl)
    ] == [
        ("INTERVIE", "Interview one.mov", True, "23:59:59;29", "00:00:00;02", "00:00:00;00"),
        ("INTERVI2", "Interview two.mov", False, "00:01:00:01", "00:01:00:04", "00:00:00;03"),
        ("CHERNYY", "Чёрный.mov", False, "00:00:00:01", "00:00:00:04", "00:00:00;06"),
        ("BLACK2", "black.mov", False, "00:00:00:01", "00:00:00:04", "00:00:00;09"),
    ]
    modes = [line for line in edl.read_text().splitlines() if line.startswith("FCM")]
    assert modes == ["FCM: DROP FRAME", "FCM: NON-DROP FRAME"]
    (warning,) = write(cuts * 250, edl)
    assert "1,000 cuts" in warning
    assert edl.read_text().count("AA/V") == 250


@pytest.mark.slow
def test_mixed_rates(tmp_path):
    coded = numbered(tmp_path / "a.mov", range(30), NTSC, timecode="01:00:00;00", heard=True)
    other = numbered(tmp_path / "b.mp4", range(50), size=(96, 128))
    cuts = [frames_cut(other, 26, 50), frames_cut(coded, 0, 30, NTSC)]
    assert write(cuts, tmp_path / "a.fcpxml") == []
    expected = [(str(other), Fraction(26, 25) * NTSC, 28, 0), (str(coded), 107892, 30, 28)]
    assert read(tmp_path / "a.fcpxml", NTSC) == expected
    root = ElementTree.parse(tmp_path / "a.fcpxml")
    formats = {f.get("id"): (f.get("frameDuration"), f.get("width")) for f in root.iter("format")}
    assert formats[root.find(".//sequence").get("format")] == ("1001/30000s", "128")
    assert [(*formats[a.get("format")], a.get("hasAudio")) for a in root.iter("asset")] == [
        ("1/25s", "96", "0"),
        ("1001/30000s", "128", "1"),
    ]
    (warning,) = write(cuts, tmp_path / "a.edl")
    assert warning.startswith(f"{other} has 25 fps and the EDL has 29.97 fps")
    assert read(tmp_path / "a.edl", NTSC) == [(str(other), 32, 27, 0), (str(coded), 107892, 30, 27)]
    third = numbered(tmp_path / "c.mov", range(5), timecode="02:00:00:00")
    with pytest.raises(InputError, match=r"a\.mov at 29\.97 fps and .*c\.mov at 25 fps\. Export"):
        write([*cuts, frames_cut(third, 0, 2)], tmp_path / "b.edl")
    slow = numbered(tmp_path / "d.mp4", range(20), 10)
    assert write([frames_cut(slow, 11, 14, 10)], tmp_path / "a.edl") == []
    assert read(tmp_path / "a.edl", 30) == [(str(slow), 33, 9, 0)]


def with_our_film(timeline, labels):
    """Three cuts of two files, with handles. Gives the frames of the same cuts as a film."""
    a, b = (
        numbered(timeline.with_name(f"{at}.mov"), range(at, at + 90), NTSC, timecode=tc, heard=True)
        for at, tc in zip((0, 1000), labels, strict=True)
    )
    cuts = [frames_cut(a, 50, 70, NTSC), frames_cut(b, 12, 25, NTSC), frames_cut(a, 1, 9, NTSC)]
    for target in (timeline, film := timeline.with_name("ours.mp4")):
        write(cuts, target, handles_seconds=0.1)
    numbers = numbers_in(film)
    assert numbers == [*range(47, 73), *range(1009, 1028), *range(12)]
    return numbers


def rendered(melt, film, *inputs):
    consumer = [f"avformat:{film}", "vcodec=libx264", "an=1", "real_time=0"]
    run("-quiet", *inputs, "-consumer", *consumer, program=melt, timeout=120)
    return numbers_in(film)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a.otio", "a.fcpxml", "a.edl"])
def test_melt_renders_the_frames_of_our_film(tmp_path, program, name):
    """MLT knows no timecode. So, as Kdenlive does, this takes each file's own off the times."""
    melt, ffprobe = program("melt"), program("ffprobe")
    ours, playlist = with_our_film(tmp_path / name, ["01:00:00:00", "10:00:59;15"]), []
    for file, first, frames, _ in read(tmp_path / name, NTSC):
        asked = ("-show_entries", "stream_tags=timecode", "-select_streams", "v", "-of", "json")
        (stream,) = json.loads(run(*asked, file, program=ffprobe).stdout)["streams"]
        first = int(first) - count(stream["tags"]["timecode"], NTSC)
        playlist += [file, f"in={first}", f"out={first + int(frames) - 1}"]
    assert rendered(melt, tmp_path / "melt.mp4", *playlist) == ours


@pytest.mark.slow
def test_melt_renders_an_otio_file_with_none_of_our_code_between(tmp_path, program):
    melt, ours = program("melt"), with_our_film(tmp_path / "a.otio", [None, None])
    timeline = otio.adapters.read_from_file(str(tmp_path / "a.otio"))
    profile = {"frame_rate_num": 30000, "frame_rate_den": 1001, "width": 128, "height": 72}
    profile |= {"progressive": 1, "sample_aspect_num": 1, "sample_aspect_den": 1}
    otio.adapters.write_to_file(timeline, str(tmp_path / "a.mlt"), "mlt_xml", **profile)
    assert rendered(melt, tmp_path / "melt.mp4", tmp_path / "a.mlt") == ours
