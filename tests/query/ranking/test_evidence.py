"""How evidence is fused, and that a result carries its own."""

import math

import pytest

from gtpsearch.indexer import index
from gtpsearch.indexer.store.reader import Video
from gtpsearch.query import Searcher
from gtpsearch.query.ranking import exclusions, ranker
from gtpsearch.query.ranking.evidence import Evidence, fuse
from tests.helpers import srt


def fused(**videos):
    found = {
        Video(number, name, 2, 1, 1, 1, False, None): [Evidence("any", *one) for one in evidence]
        for number, (name, evidence) in enumerate(videos.items())
    }
    return [(e.video.id, round(math.log(e.score / (1 - e.score)), 6)) for e in fuse(found)]


def test_each_role():
    assert fused(
        against=[("hint", -2)],
        both=[("hint", 1), ("proof", 2)],
        proved=[("hint", -9), ("proof", 2)],
        spoilt=[("hint", 2), ("penalty", 3)],
        unknown=[],
    ) == [("both", 3), ("proved", 2), ("unknown", 0), ("spoilt", -1), ("against", -2)]


@pytest.mark.parametrize(("logit", "expected"), [(2, 4), (5, 5)])
def test_a_source_leads_with_at_least_the_best_score(logit, expected):
    assert fused(a=[("hint", 4)], z=[("hint", -1), ("source", logit)]) == [
        ("z", expected),
        ("a", 4),
    ]


@pytest.mark.slow
@pytest.mark.usefixtures("computed", "made_up_backbone")
def test_a_result_knows_what_put_it_there(library, monkeypatch):
    (library / "a.srt").write_text(srt((2, 3, "purple submarine")))
    index(library)
    monkeypatch.setattr(exclusions, "UNWANTED_FIT", -20)
    with Searcher() as searcher:
        results = searcher.search("purple submarine", not_="a cat", all=True)
    assert {r.path.name: [one.kind for one in r.evidence] for r in results} == {
        "a.mp4": ["pictures", "words", "not"],
        "b.MKV": ["pictures", "not"],
    }


@pytest.mark.usefixtures("computed", "made_up_backbone")
def test_a_new_kind_needs_only_its_function(library, monkeypatch):
    def shortest(_, found):
        video = min(found, key=lambda video: video.duration_seconds)
        return {video: Evidence("short", "proof", 30, clips=(1,))}

    index(library)
    monkeypatch.setattr(ranker, "KINDS", (*ranker.KINDS, shortest))
    with Searcher() as searcher:
        first = searcher.search("a dog")[0]
    assert (first.path.name, [clip.start for clip in first.clips]) == ("b.MKV", [2])
