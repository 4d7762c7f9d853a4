"""What a program asks of a `Searcher` besides one search. The backbone is made up."""

import json
from datetime import datetime

import pytest

from gtpsearch.gtp import InputError
from gtpsearch.indexer import index
from gtpsearch.query import Cut, Filters, Line, Searcher, to_json
from tests.helpers import clock_video, frames_of, srt, ticks, time_shown

pytestmark = [pytest.mark.usefixtures("computed", "made_up_backbone")]


@pytest.fixture
def searcher(library, computed):
    (library / "a.srt").write_text(srt((3, 4, "A purple boat")))
    index(library)
    with Searcher() as searcher:
        yield searcher


def test_videos_and_transcripts(searcher, library):
    b, a = searcher.videos()
    assert (a.path, a.duration, a.width, a.fps, a.offline) == (library / "a.mp4", 5, 64, 10, False)
    assert a.date.timestamp() == pytest.approx(a.path.stat().st_mtime, abs=0.01)
    assert (searcher.videos(k=1), searcher.videos(offset=1)) == ([b], [a])
    assert searcher.videos(Filters(folder="er")) == [b]
    assert [r.id for r in searcher.search(filters=Filters(max_duration=9))] == [b.id, a.id]
    with pytest.raises(InputError, match="k from 1"):
        searcher.videos(k=0)
    for name in (a, a.id, a.path):
        assert searcher.transcript(name) == [Line("subtitle", "A purple boat", 3, 4)]
    assert searcher.transcript(b) == []


def test_a_frame_comes_from_the_file_or_else_from_its_copy(tmp_path):
    index(path := clock_video(tmp_path / "a.mp4", ticks(5, 2), rate=2, size=(640, 480)))
    with Searcher() as searcher:
        for size in ((640, 480), (320, 240)):
            pictures = [searcher.frame(path, at) for at in (0, 1.4, "0:01.5", 5)]
            assert list(map(time_shown, pictures)) == pytest.approx([0, 1, 1.5, 4.5], abs=0.2)
            assert (pictures[0].size, searcher.frame(path, 1, height=48).size) == (size, (64, 48))
            path.unlink(missing_ok=True)
        for at, message in [(5.1, "outside the video"), (-1, "outside"), ("soon", "Give a time")]:
            with pytest.raises(InputError, match=message):
                searcher.frame(path, at)


@pytest.mark.slow
def test_many_searches_give_what_each_gives_alone(searcher, library):
    def brief(results):
        return [(r.id, r.query, round(r.score, 4), [s.start for s in r.spans]) for r in results]

    inside = {"query": "a cat", "video": library / "a.mp4"}
    searches = ["purple boat", inside, {"query": "a dog", "k": 2}]
    alone = [
        searcher.search("purple boat", all=True, k=1),
        searcher.search(**inside),
        searcher.search("a dog", all=True, k=2),
    ]
    many = searcher.search_many(searches * 12, all=True, k=1)
    assert list(map(brief, many)) == list(map(brief, alone)) * 12
    assert searcher.search_many([]) == []
    for wrong, message in [("a dog", "a list of searches"), ([{"text": "a dog"}], '"text"')]:
        with pytest.raises(InputError, match=message):
            searcher.search_many(wrong)


def test_everything_turns_into_json(searcher, library):
    (result,) = searcher.search("purple boat", k=1, moments=True, explain=True)
    row = result.to_dict()
    assert json.loads(to_json({"found": iter([result])})) == {"found": [row]}
    assert (row["path"], row["sure"], row["line"]["start"]) == (str(library / "a.mp4"), True, 3)
    assert all(evidence.keys() == {"kind", "logit"} for evidence in row["evidence"])
    numbers = [*row["moments"][0].values(), *row["spans"][0].values(), row["score"], row["poster"]]
    assert {type(number) for number in numbers} <= {int, float}
    assert not any(key.startswith("_") for key in row)
    video = searcher.videos()[0]
    assert datetime.fromisoformat(json.loads(to_json(video))["date"]) == video.date
    searcher.collections["A"] = [Cut(result.id, 1, 2)]
    assert json.loads(to_json(searcher.collections))["A"][0]["end"] == 2
    summary = json.loads(to_json(searcher.summarize(result.id, "a boat", length=2)))
    assert type(summary["clips"][0]["score"]) is float


def test_an_exports_format_is_its_ending(searcher, tmp_path):
    results, shares = searcher.search("purple boat", k=1, moments=True), []
    film = searcher.export(results, tmp_path / "a.MP4", handles="0.5s", progress=shares.append)
    assert (len(frames_of(film)), shares[-1]) == (20, 1)
    assert [path.suffix for path in searcher.export(results, tmp_path / "cuts").iterdir()] == [
        ".mp4"
    ]
    timeline = searcher.export(results, tmp_path / "a.txt", format="otio")
    assert "purple boat" in timeline.read_text()
    with pytest.raises(InputError, match=r"must end in \.mp4"):
        searcher.export(results, tmp_path / "a.avi")
