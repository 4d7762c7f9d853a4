"""Subtitle files as people save them."""

import pytest

from gtpsearch.gtp import InputError
from gtpsearch.indexer.lines import Line
from gtpsearch.indexer.media.subtitles.files import read_subtitles
from tests.helpers import srt

LINES = [
    Line("subtitle", "Meet me at the café, Zoë & Al.", 1.5, 3.0),
    Line("subtitle", "In 1984", 62.0, 64.25),
]
SRT = """1
00:00:01,500 --> 00:00:03,000
Meet me at the café,
Zoë & Al.

2
00:01:02,000 --> 00:01:04,250
In 1984
"""
VTT = """WEBVTT - a title
Kind: captions

STYLE
::cue { color: red }

first
00:01.500 --> 00:03.000 align:start position:0%
<v Ann>Meet<00:00:01.900><c> me</c><00:00:02.100><c> at</c> the café,
<i>Zoë</i> &amp; Al.

NOTE not said

second cue
01:02.000 --> 01:04.250
In 1984
"""
ASS = r"""[Script Info]
ScriptType: v4.00+

[V4+ Styles]
Format: Name, Fontname

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Dialogue: 0,0:01:02.00,0:01:04.25,Default,,0,0,0,,In\h1984
Comment: 0,0:00:00.00,0:00:01.00,Default,,0,0,0,,not said
Dialogue: 0,0:00:00.00,0:00:01.00,Default,,0,0,0,,{\p1}m 0 0 l 100 0{\p0}
Dialogue: 0,0:00:01.50,0:00:03.00,Default,Ann,0,0,0,,{\an8\i1}Meet me at the café,\NZoë & Al.
Dialogue: 1,0:00:01.50,0:00:03.00,Default,Ann,0,0,0,,{\blur3}Meet me at the café,\NZoë & Al.
"""
STYLED = SRT.replace("Meet me", r'{\an8}<font color="#ffff00"><i>Meet</i> me</font>')


@pytest.mark.parametrize("text", [SRT, STYLED, "\n\n" + SRT.replace(",5", ".5") + "\n\n", VTT, ASS])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_every_form_gives_the_same_lines(text, newline, encoding):
    assert read_subtitles(text.replace("\n", newline).encode(encoding)) == LINES


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (SRT.encode("cp1252"), "not UTF-8 or UTF-16.*--subtitle-encoding"),
        (b"<html>404</html>", "not SRT, WebVTT or ASS"),
        (b'{"info": 1, "events": 3}', "not SRT, WebVTT or ASS"),
        (SRT.replace("00:01:04,250", "soon").encode(), "the time 'soon'"),
        (ASS.replace("0:01:02.00", "soon").encode(), "the time 'soon'"),
    ],
)
def test_what_cannot_be_read_is_named(content, cause):
    with pytest.raises(InputError, match=cause):
        read_subtitles(content)


def test_a_number_that_ends_a_cue_is_kept():
    cues = b"WEBVTT\n\n00:01.000 --> 00:02.000\nIt is\n42\n\n00:03.000 --> 00:04.000\nNo"
    assert [line.text for line in read_subtitles(cues)] == ["It is 42", "No"]


@pytest.mark.parametrize(
    "text",
    [
        SRT.replace("00:01:02,000", "00:01:02"),
        SRT.replace("00:01:02,000 --> 00:01:04,250", "0:1:2,0-->0:1:4,25 X1:10 X2:20"),
        SRT.replace("\n\n", "\n"),
        SRT.replace("\n", "\n\n"),
        SRT.replace("\n2\n", "\n\ufeff2 \n"),
        SRT.replace("1\n", "", 1).replace("\n2\n", "\n"),
        VTT.replace("\n\n", "\n \n"),
        VTT.replace("\n\n", "\n\t\n\n"),
        VTT.replace(".250", ",250").replace("01:02.000", "01:02"),
        ASS.replace("[V4+ Styles]\nFormat: Name, Fontname\n", ""),
        ASS[ASS.index("Dialogue") :],
        ASS.replace("Layer, ", "").replace("Dialogue: 0,", "Dialogue: ").replace(": 1,", ": "),
    ],
)
def test_careless_files_give_the_same_lines(text):
    assert read_subtitles(text.encode()) == LINES


def test_an_encoding_is_only_for_what_is_not_unicode():
    for encoding in ("cp1252", "utf-8", "utf-16"):
        assert read_subtitles(SRT.encode(encoding), "cp1252") == LINES
    with pytest.raises(InputError, match="not ascii text"):
        read_subtitles(SRT.encode("cp1252"), "ascii")


def said(*cues):
    return [(line.start, line.end, line.text) for line in read_subtitles(srt(*cues).encode())]


def test_rolling_captions_are_stored_once_at_the_time_they_are_said():
    vtt = """WEBVTT

00:00:00.100 --> 00:00:03.990
\x20
geese<00:00:00.900><c> sing</c>

00:00:03.990 --> 00:00:04.000
geese sing
\x20

00:00:04.000 --> 00:00:07.990
geese sing
near<00:00:04.500><c> crimson</c><00:00:05.000><c> windmills</c>

00:00:07.990 --> 00:00:08.000
near crimson windmills
\x20

00:00:08.000 --> 00:00:11.900
near crimson windmills
all<00:00:09.000><c> day</c>
"""
    assert [(line.start, line.end, line.text) for line in read_subtitles(vtt.encode())] == [
        (0.1, 3.99, "geese sing"),
        (4, 7.99, "near crimson windmills"),
        (8, 11.9, "all day"),
    ]
    three_rows = (0, 1, "a"), (1, 2, "a\nb"), (2, 3, "a\nb\nc"), (3, 4, "b\nc\nd")
    assert said(*three_rows) == [(0, 1, "a"), (1, 2, "b"), (2, 3, "c"), (3, 4, "d")]


def test_a_row_that_grows_is_one_line_and_what_is_said_again_later_is_two():
    assert said((0, 1, "we"), (1, 2, "we sail"), (2, 3, "we sail home")) == [(0, 3, "we sail home")]
    assert said((0, 1, "Row!"), (2, 3, "Row!")) == [(0, 1, "Row!"), (2, 3, "Row!")]
