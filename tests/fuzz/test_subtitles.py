"""Any file gives clean lines or a message. The way a file was saved does not change its lines."""

import math

from hypothesis import given
from hypothesis import strategies as st

from gtpsearch.gtp import InputError
from gtpsearch.indexer.lines import Line
from gtpsearch.indexer.media.subtitles.cues import Cue, lines_of
from gtpsearch.indexer.media.subtitles.files import read_subtitles

MARKUP = [*"{}<>\\,:.\n\r \0\ufeff", "\n\n", "<i>", "</b>", "&amp;", "&#0;", "&#xd800;", "\\N"]
MARKUP += ["{\\p1}", "{\\p}", "{\\an8}", "{\\r", "{\\b1}", "{\\fn}", "<00:01.000>", "go", "go on"]
FRAMEWORK = ["WEBVTT\n", "NOTE ", "1\n", " --> ", "00:01", "99:99:99,9", "-1:00:00.5", "Format: "]
FRAMEWORK += ["\n00:00:01,000 --> 00:00:02,000\n", "\n00:02.000 --> 00:03.000\n", "End, Text"]
FRAMEWORK += ["\nDialogue: 0,0:00:01.00,0:00:02.00,,,0,0,0,,", "\nDialogue: ", "Start,"]
WORDS = st.lists(st.text("abcéж語", min_size=1, max_size=6), min_size=1, max_size=4).map(" ".join)


def texts(pieces):
    return st.lists(st.text(max_size=3) | st.sampled_from(pieces), max_size=30).map("".join)


def assert_clean(lines):
    assert [line.start for line in lines] == sorted(line.start for line in lines)
    for line in lines:
        assert 0 <= line.start <= line.end < math.inf
        assert line.text.encode() and "\0" not in line.text  # noqa: PT018
        assert line.text.splitlines() == [line.text]


@given(st.binary() | texts(MARKUP + FRAMEWORK).map(str.encode), st.sampled_from([None, "cp1252"]))
def test_any_file(content, encoding):
    try:
        lines = read_subtitles(content, encoding)
    except InputError:
        return
    assert_clean(lines)


@given(st.lists(st.builds(Cue, st.integers(-1, 4), st.integers(-1, 4), texts(MARKUP)), max_size=6))
def test_any_cues(cues):
    assert_clean(lines_of(cues))


@given(
    said=st.lists(WORDS, min_size=1, max_size=5),
    header=st.sampled_from(["", "WEBVTT\n\n"]),
    numbered=st.booleans(),
    fraction=st.sampled_from([",000", ".000", ",0", ""]),
    blank=st.sampled_from(["\n", " \n", "\n\n", "\t\n \n"]),
    markup=st.sampled_from(["%s", "<i>%s</i>", "{\\an8}%s", '<font color="red">%s</font> ']),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_way_of_saving(said, header, numbered, fraction, blank, markup, line_end, encoding):
    cues = (
        f"{n + 1}\n" * numbered
        + f"00:0{n}:00{fraction} --> 00:0{n}:05{fraction}\n{markup % text}\n{blank}"
        for n, text in enumerate(said)
    )
    content = (header + "".join(cues)).replace("\n", line_end).encode(encoding)
    expected = [Line("subtitle", text, 60 * n, 60 * n + 5) for n, text in enumerate(said)]
    assert read_subtitles(content) == expected


@given(st.lists(WORDS, min_size=1, max_size=8), st.integers(2, 3))
def test_captions_that_scroll_are_kept_once(said, rows):
    said = [f"{n} {text}" for n, text in enumerate(said)]
    shown = ("\\N".join(said[max(0, n + 1 - rows) : n + 1]) for n in range(len(said)))
    lines = lines_of(Cue(2 * n, 2 * n + 2, text) for n, text in enumerate(shown))
    assert lines == [Line("subtitle", text, 2 * n, 2 * n + 2) for n, text in enumerate(said)]
