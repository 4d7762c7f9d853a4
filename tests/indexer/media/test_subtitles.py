"""Subtitle files as people save them, and the terms by which words are found."""

import pytest

from gtpsearch.gtp import InputError
from gtpsearch.indexer.lines import Line
from gtpsearch.indexer.media.subtitles import read_subtitles
from gtpsearch.indexer.store.terms import line_terms, query_terms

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
        (SRT.encode("cp1252"), "not UTF-8 or UTF-16"),
        (b"<html>404</html>", "not SRT, WebVTT or ASS"),
        (b'{"info": 1, "events": 3}', "not SRT, WebVTT or ASS"),
        (b"WEBVTT\n\n00:00:01,000 --> 00:00:02,000\nA dog", "no text could be read"),
        (ASS.replace("0:01:02.00", "soon").encode(), "their times"),
    ],
)
def test_what_cannot_be_read_is_named(content, cause):
    with pytest.raises(InputError, match=cause):
        read_subtitles(content)


def test_a_number_that_ends_a_cue_is_kept():
    cues = b"WEBVTT\n\n00:01.000 --> 00:02.000\nIt is\n42\n\n00:03.000 --> 00:04.000\nNo"
    assert [line.text for line in read_subtitles(cues)] == ["It is 42", "No"]


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("the CAFE", "Le café!"),
        ("dont panic", "Don\u2019t panic."),
        ("dog", "Two dogs"),
        ("amour", "l'amour"),
        ("James", "James's dog"),
        ("strasse", "Straße"),
        ("beach trip 2019", "BeachTrip2019_final"),
        ("iPhone", "my iphone"),
        ("灯塔", "宝藏埋在灯塔下面"),
        ("狗", "一只狗在跑"),
        ("हिन्दी", "मैं हिन्दी बोलता"),
    ],
)
def test_terms(typed, said):
    assert query_terms(typed)
    assert set(query_terms(typed)) <= line_terms(said)
    assert not set(query_terms("cat 猫")) & line_terms(said)
