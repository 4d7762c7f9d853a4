"""Where a video's words are found: in folders of subtitles, in its pictures, tags and path."""

import av
import pytest

from gtpsearch.gtp import InputError
from gtpsearch.indexer import index
from gtpsearch.indexer.sources.side_files import folders_served
from gtpsearch.query import Line
from tests.encoding import encode, tagged
from tests.helpers import clock_video, held, srt, ticks
from tests.query.ranking.test_words import PICTURES, heard, no_picture_matches  # noqa: F401

pytestmark = pytest.mark.usefixtures("computed", "made_up_backbone")


def subtitles(path, text, start=0.1, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(srt((start, start + 0.5, text)), encoding)
    return path


@pytest.mark.slow
def test_folders_of_subtitles(tmp_path):
    places = {
        "two/a.mp4": ["two/Subs/a.en.srt", "two/subtitles/A/2_English.srt"],
        "two/b.mp4": ["two/Subs/b.srt"],
        "one/c.mp4": ["one/Subs/English.srt", "one/Subs/more/French.srt"],
    }
    words = iter(["quartz", "velvet", "anchor", "walrus", "turnip"])
    owners = {}
    for shade, (name, sides) in enumerate(places.items()):
        video = clock_video(tmp_path / name, ticks(1), shade=50 * shade)
        for side in sides:
            owners[word := next(words)] = [video.name]
            assert video.parent in folders_served(subtitles(tmp_path / side, word))
    subtitles(tmp_path / "two/Subs/English.srt", "nobody")
    assert index(tmp_path).subtitles == 5
    assert {word: list(heard(word)) for word in [*owners, "nobody"]} == owners | {"nobody": []}


@pytest.mark.slow
def test_an_old_code_page_is_read_once_it_is_named(library):
    subtitles(library / "a.srt", "café pretzels", encoding="cp1252")
    subtitles(library / "deep/er/b.srt", "crème brûlée")
    assert "--subtitle-encoding" in index(library).skipped[0].reason
    assert index(library, subtitle_encoding="cp1251").skipped == []
    assert index(library, subtitle_encoding="cp1252").skipped == []
    report = index(library)
    assert (report.subtitles, report.skipped) == (0, [])
    assert heard("pretzels")["a.mp4"].text == "café pretzels"
    assert heard("creme")["b.MKV"].text == "crème brûlée"
    for name in ("klingon", "rot13"):
        with pytest.raises(InputError, match="such as cp1252"):
            index(library, subtitle_encoding=name)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "timecode", "time"),
    [("a.mp4", "01:00:00:00", "01:00:00,100"), ("a.mkv", "09:59:59:20", "09:59:59,900")],
)
def test_subtitles_timed_from_the_timecode(tmp_path, name, timecode, time):
    encode(tmp_path / name, PICTURES, before=tagged(timecode=timecode))
    (tmp_path / "a.srt").write_text(f"1\n{time} --> {time}\nvelvet anchor\n")
    subtitles(tmp_path / "a.plain.srt", "quartz", start=3)
    assert index(tmp_path).skipped == []
    assert (heard("velvet anchor")[name].start, heard("quartz")[name].start) == (0.1, 3)


def test_subtitles_that_all_lie_past_the_end_are_named(library):
    late = subtitles(library / "a.srt", "too late", start=50)
    (skipped,) = (report := index(library)).skipped
    assert (report.subtitles, skipped.path) == (0, late)
    assert skipped.reason == "its first line is at 0:50, and the video ends at 0:05"


def captioned(path, source, pairs):
    """CEA-608 as broadcasts carry it: two bytes in the user data of each frame."""
    with av.open(source) as old, av.open(path, "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        origin = old.streams.video[0].start_time
        for packet in (packet for packet in old.demux() if packet.size):
            pair = pairs.get(round((packet.pts - origin) * packet.time_base * 25), b"\0\0")
            odd = bytes(byte | (byte.bit_count() % 2 == 0) << 7 for byte in pair)
            message = b"\0\0\0\1\x06\x04\x0e\xb5\0\x31GA94\x03\x41\xff\xfc" + odd + b"\xff\x80"
            content = bytes(packet)  # It starts with a delimiter of six bytes.
            copy = av.Packet(content[:6] + message + content[6:])
            copy.pts, copy.dts, copy.time_base = packet.pts, packet.dts, packet.time_base
            copy.stream, copy.is_keyframe = stream, packet.is_keyframe
            new.mux(copy)
    return path


def typed(first_frame, *parts):
    data = b"".join(part + b"\0" * (len(part) % 2) for part in parts)
    return {first_frame + n: data[2 * n : 2 * n + 2] for n in range(len(data) // 2)}


LOAD, SHOW, CLEAR, ROLL, RETURN, LAST_ROW = (b"\x14" + bytes([c]) for c in b" /,%-p")


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [
        (
            typed(2, LOAD, LAST_ROW, b"velvet anchor") | typed(25, SHOW) | typed(50, CLEAR),
            {"velvet anchor": (1, 2)},
        ),
        (
            typed(5, ROLL, LAST_ROW, b"velvet anchor") | typed(50, RETURN, b"quartz walrus"),
            {"velvet anchor": (0.2, 2), "quartz walrus": (2, 4)},
        ),
    ],
    ids=["pop-on", "roll-up"],
)
def test_captions_inside_the_pictures(tmp_path, pairs, expected):
    index(captioned(tmp_path / "a.ts", encode(tmp_path / "plain.ts", PICTURES), pairs))
    for text, times in expected.items():
        line = heard(text)["a.ts"]
        assert (line.text, (line.start, line.end)) == (text, pytest.approx(times, abs=0.25))


@pytest.mark.slow
def test_folders_and_tags_are_words(tmp_path, any_store):
    (folder := tmp_path / "Holidays/2019 Italy wedding/PRIVATE/AVCHD/BDMV/STREAM").mkdir(
        parents=True
    )
    about = "A boat. More at https://example.com/walrus\nOne.\nTwo.\nThree.\nA kite."
    tags = tagged(comment="Grandma's birthday", description=about, keywords="cake,candles")
    encode(folder / "a.mp4", PICTURES, before=tags)
    index(tmp_path / "Holidays")
    assert heard("Italy wedding") == {"a.mp4": Line("folder", "2019 Italy wedding")}
    assert heard("Grandma") == {"a.mp4": Line("tag", "Grandma's birthday")}
    assert all(map(heard, ["candles", "boat", "kite"]))
    assert not any(map(heard, ["holidays", "stream", "walrus", "boat kite"]))
    (tmp_path / "Holidays/2019 Italy wedding").rename(tmp_path / "Holidays/Rome")
    index(tmp_path / "Holidays")
    assert (list(heard("Rome")), heard("Italy")) == (["a.mp4"], {})


def test_files_of_an_older_version_gain_their_folders(tmp_path, monkeypatch):
    clock_video(tmp_path / "in/Italy/a.mp4", ticks(1))
    with monkeypatch.context() as patch:
        patch.setattr("gtpsearch.indexer.store.names.REVISION", 0)
        patch.setattr("gtpsearch.indexer.store.names.tidy", lambda lines: lines[:1])
        index(tmp_path / "in")
    assert heard("Italy") == {}
    assert index().indexed == 0
    assert list(heard("Italy")) == ["a.mp4"]


def test_bins_previews_and_snapshots_are_left_out_unless_named(tmp_path):
    bins = ["@eaDir/a.mp4", "#recycle", "@Recycle", "$Recycle.Bin/S-1", "#snapshot", "lost+found"]
    for shade, folder in enumerate(["", "recycle", *bins]):
        clock_video(tmp_path / "in" / folder / f"{shade}.mp4", ticks(1), shade=20 * shade)
    index(tmp_path / "in")
    assert sorted(held()) == ["0.mp4", "1.mp4"]
    index(tmp_path / "in/#recycle")
    assert sorted(held()) == ["0.mp4", "1.mp4", "3.mp4"]
