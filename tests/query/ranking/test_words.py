"""Search by subtitles, titles and names. Sentences are random vectors, so only words can match."""

import shutil

import pytest

from gtpsearch.gtp.backbone import fit
from gtpsearch.indexer import index, prune
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.words import index as word_index
from gtpsearch.query import Filters, Line, Searcher
from tests.encoding import encode, quadrants, subtitle_stream, tagged
from tests.helpers import clock_video, srt, ticks

pytestmark = pytest.mark.usefixtures("computed", "any_store", "made_up_backbone")

TREASURE = "The treasure is buried under the old lighthouse."
PICTURES = [quadrants((255, 0, 0), (0, 0, 255), (0, 0, 0), (0, 99, 0))] * 100


@pytest.fixture(autouse=True)
def no_picture_matches(monkeypatch):
    monkeypatch.setattr(fit, "CUTOFF_MARGIN", 0.5)


def heard(query, **options):
    with Searcher() as searcher:
        results = searcher.search(query, all=True, **options)
    return {result.path.name: result.line for result in results if result.line}


@pytest.fixture
def film(library):
    film = clock_video(library / "film.mp4", ticks(40), shade=120)
    cues = [
        (3, 5, "An old story."),
        (25, 28.5, TREASURE),
        (29, 31, "Bring a spade"),
        (38, 39, "Go"),
    ]
    (library / "film.en.srt").write_text(srt(*cues))
    assert index(library).subtitles == 1
    return film


@pytest.mark.slow
def test_a_spoken_phrase_finds_its_video_and_its_moment(film):
    with Searcher() as searcher:
        result = searcher.search("buried under the old lighthouse")[0]
        assert searcher.search("the old lighthouse", video=film)[0].clips == result.clips
    assert (result.path, result.line) == (film, Line("subtitle", TREASURE, 25, 28.5))
    assert [clip.start for clip in result.clips] == [24, 26, 28]


@pytest.mark.slow
def test_most_words_must_be_there_and_may_run_on_into_the_next_line(film):
    assert heard("treasure hidden under old lighthouse")["film.mp4"].start == 25
    assert heard("a lighthouse in a storm") == heard("the") == heard("spade go") == {}
    line = heard("lighthouse, bring a spade")["film.mp4"]
    assert (line.start, line.end, line.text) == (25, 31, f"{TREASURE} Bring a spade")


@pytest.mark.slow
def test_a_phrase_beats_the_same_words_out_of_order(film, library):
    (library / "a.srt").write_text(srt((1, 2, "The lighthouse is old.")))
    index(library)
    assert list(heard("old lighthouse")) == ["film.mp4", "a.mp4"]
    assert list(heard("lighthouse old")) == ["a.mp4", "film.mp4"]
    assert list(heard("old lighthouse", filters=Filters(max_duration=10))) == ["a.mp4"]


@pytest.mark.slow
def test_a_quote_beats_earlier_lines_with_its_words_and_lines_past_the_end_are_dropped(film):
    texts = [
        "You know I love him.",
        "Do you think I love this?",
        "Love? I told you.",
        "I love you.",
    ]
    cues = [(8 * n, 8 * n + 1, text) for n, text in enumerate(texts)]
    film.with_suffix(".en.srt").write_text(srt(*cues, (50, 51, "The sequel")))
    index(film)
    assert (heard("I love you")["film.mp4"].start, heard("the sequel")) == (24, {})


@pytest.mark.slow
def test_only_videos_that_say_a_quote_match_however_others_look(film, library, monkeypatch):
    def names(query, **options):
        return [result.path.name for result in searcher.search(query, **options)]

    monkeypatch.setattr(fit, "CUTOFF_MARGIN", -0.5)
    with Searcher() as searcher:
        assert len(names("an old lighthouse")) == 3
        assert names('"the old lighthouse"') == names("waves “old lighthouse”") == ["film.mp4"]
        assert names('"an old lighthouse"') == names('"old lighthouses"') == []
        assert names('"under the"', all=True)[0] == "film.mp4"
        assert len(names('"under the"', all=True)) == 3
        (named,) = searcher.search('"under the"', video=library / "a.mp4")
        assert (named.line, named.score > 0.5) == (None, True)


@pytest.mark.slow
def test_a_video_that_looks_right_keeps_a_word_that_too_many_say(film, library, monkeypatch):
    (library / "a.srt").write_text(srt((1, 2, "A lighthouse")))
    index(library)
    monkeypatch.setattr(word_index, "MAX_LINES_SEEN", 1)
    assert sorted(heard("lighthouse")) == ["a.mp4", "film.mp4"]


@pytest.mark.slow
def test_accents_and_scripts(film):
    lines = {
        "Wroclaw": "Wrocław",
        "Tromso": "Tromsø",
        "Da Nang": "Đà Nẵng",
        "Diyarbakir": "Diyarbak\u0131r",
        "soeur": "Ma sœur",
        "ذهب الولد": "ذَهَبَ الوَلَدُ",
        "שלום עולם": "שָׁלוֹם עוֹלָם",
        "서울": "내일 서울에서 만나요",
    }
    for n, text in enumerate(lines.values()):
        film.with_suffix(f".{n}.srt").write_text(srt((1, 2, text)), encoding="utf-8")
    index(film)
    assert {typed: heard(typed)["film.mp4"].text for typed in lines} == lines


@pytest.mark.slow
def test_subtitles_come_change_and_go_without_computing_anything(film, library, computed):
    computed.clear()
    assert index(library).subtitles == 0
    (sidecar := library / "film.en.srt").write_text(srt((7, 9, "A purple submarine")))
    (library / "deep/er/B.de.forced.SRT").write_text(srt((0, 1, "Guten Morgen")))
    assert index(library).subtitles == 2
    assert (heard("old lighthouse"), heard("purple submarine")["film.mp4"].start) == ({}, 7)
    assert list(heard("guten morgen")) == ["b.MKV"]

    sidecar.write_bytes(srt((7, 9, "Café")).encode("cp1252"))
    (skipped,) = index(film).skipped
    assert (skipped.path, "UTF-8" in skipped.reason) == (sidecar, True)
    assert list(heard("purple submarine")) == ["film.mp4"]
    sidecar.unlink()
    index(library)
    assert (heard("purple submarine"), computed) == ({}, [])


@pytest.mark.slow
def test_a_subtitle_file_goes_with_the_longest_name(film, library):
    clock_video(library / "film.2.mp4", ticks(3), shade=77)
    (library / "film.2.en.srt").write_text(srt((0, 1, "second part")))
    (library / "film.mp4.vtt").write_text("WEBVTT\n\n00:01.000 --> 00:02.000\nfirst part")
    (library / "filmed.srt").write_text(srt((0, 1, "third part")))
    index(library)
    assert [list(heard(f"{which} part")) for which in ("first", "second", "third")] == [
        ["film.mp4"],
        ["film.2.mp4"],
        [],
    ]


@pytest.mark.slow
def test_names_follow_a_file_and_nothing_outlives_its_video(film, library):
    shutil.move(film, library / "BeachTrip_2019.mp4")
    index(library)
    assert heard("beach trips") == {"BeachTrip_2019.mp4": Line("name", "BeachTrip_2019")}
    assert heard("film") == heard("old lighthouse") == {}
    prune(library)
    with Store(None) as store, store.connect() as connection:
        for table in ("tracks", "lines", "word_index"):
            assert connection.exec_driver_sql(f"SELECT * FROM {table}").all() == []


@pytest.mark.parametrize(
    ("name", "codec", "payload"),
    [
        ("a.mkv", "subrip", b"<i>Purple</i>, a\nsubmarine"),
        ("a.mkv", "ass", rb"0,0,Default,,0,0,0,,{\i1}Purple, a\Nsubmarine"),
        ("a.mp4", "mov_text", b"\0\x13Purple, a submarine"),
    ],
)
def test_embedded_subtitles(tmp_path, name, codec, payload):
    index(encode(tmp_path / name, PICTURES, before=subtitle_stream(codec, [(1, 3, payload)])))
    assert heard("purple submarine") == {name: Line("subtitle", "Purple, a submarine", 1, 3)}


def test_titles(tmp_path):
    index(encode(tmp_path / "a.mkv", PICTURES, before=tagged(title="Nana's 90th")))
    assert heard("nanas 90th") == {"a.mkv": Line("title", "Nana's 90th")}
