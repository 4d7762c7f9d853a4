"""Sure results and possible matches, and that every verdict agrees on them."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

from gtpsearch.indexer import index
from gtpsearch.indexer.store.writer import open_writer
from gtpsearch.integrations.cli import app
from gtpsearch.query import Searcher
from tests.helpers import SCENES, add_features, clock_video, showing, srt, ticks

FITS = {"clear": 6, "vague": 1, "other": -2}


@pytest.fixture
def dogs(made_up_backbone):
    with open_writer(None) as writer:
        for name, fit in FITS.items():
            add_features(writer, name, showing("a dog", fit).repeat(3, 0))


def query(*arguments):
    return CliRunner().invoke(app, ["query", "a dog", "--no-render", *arguments]).stdout


@pytest.mark.slow
@pytest.mark.usefixtures("dogs")
def test_the_table_and_the_json_tell_sure_results_from_possible_ones():
    results = json.loads(query("--json", "--all"))["results"]
    assert [(r["id"], r["sure"]) for r in results] == [(n, n == "clear") for n in FITS]
    sure, possible = query().split("Possible matches:")
    assert ("clear" in sure, "vague" in possible, "other" in sure + possible) == (True, True, False)
    assert "No sure match" not in sure
    assert "Possible" not in query("-k", "1")
    assert query("--video", "vague").startswith("No sure match.\n\nPossible matches:\n")


@pytest.mark.slow
@pytest.mark.usefixtures("dogs")
def test_a_far_better_video_leaves_the_others_possible_unless_they_are_asked_for_by_name():
    with open_writer(None) as writer:
        add_features(writer, "fair", showing("a dog", 3))
    with Searcher() as searcher:
        assert [(r.id, r.sure) for r in searcher.search("a dog")][1] == ("fair", False)
        assert searcher.search("a dog", video="fair")[0].sure


@pytest.mark.slow
@pytest.mark.usefixtures("made_up_backbone")
@pytest.mark.parametrize("clips", [3, 1800])
def test_a_search_its_moments_and_a_summary_agree(clips):
    names = {f"v{number}": fit for number, fit in enumerate(np.arange(-0.55, 4, 0.3))}
    with open_writer(None) as writer:
        for name, fit in names.items():
            add_features(writer, name, showing("a dog", fit).repeat(clips, 0))
    with Searcher() as searcher:
        results = [searcher.search("a dog", video=name, moments=True)[0] for name in names]
        found = [searcher.summarize(name, "a dog", length=2).concepts[0].found for name in names]
    for is_found, result in zip(found, results, strict=True):
        assert is_found == result.sure or (clips == 3 and is_found and result.score > 0.8)
    assert set(found) == {False, True}
    for result in results:
        best = max((moment.score for moment in result.moments), default=None)
        assert best == (pytest.approx(result.score, abs=0.005) if result.score >= 0.5 else None)


@pytest.mark.slow
@pytest.mark.usefixtures("computed", "made_up_backbone")
def test_a_quote_is_followed_by_no_possible_match_and_a_common_word_is_sure(tmp_path):
    quote = "buried under the lighthouse"
    for number in range(6):
        video = clock_video(tmp_path / f"{number}.mp4", ticks(3), shade=30 * number)
        video.with_suffix(".srt").write_text(srt((0, 1, f"It is {'' if number else quote} here")))
    index(tmp_path.glob("*.mp4"))
    with open_writer(None) as writer:
        for text in (quote, "lighthouse"):
            add_features(writer, f"vague{len(text)}", showing(text, 1))
        add_features(writer, "clear", showing(quote))
    with Searcher() as searcher:
        assert {r.path.name for r in searcher.search(quote)} == {"0.mp4", "clear"}
        assert any(0.5 < r.score < 0.9 for r in searcher.search(quote, all=True))
        assert "vague10" in [r.id for r in searcher.search("lighthouse")]
        assert [r.sure for r in searcher.search("here") if r.line] == [True] * 6


@pytest.mark.slow
def test_with_the_real_backbone(sample_store):
    def sure(text):
        return [result.path.name for result in searcher.search(text) if result.sure]

    with Searcher(sample_store) as searcher:
        for text in ("cat", "a rocket", "Kaffee", "火箭", SCENES["rocket"]):
            assert sure(text) == ["reel.mp4"], text
        for text in (
            "asdfgh qwerty",
            "Hanne Vestergaard",
            "we should have left earlier",
            "a whale",
        ):
            assert sure(text) == [], text
