"""`eval` scores what a `Searcher` gives."""

from dataclasses import replace

import numpy as np
import pytest

from gtpsearch.gtp.training.evaluation import head_picks
from gtpsearch.gtp.training.examples import Moment
from gtpsearch.indexer import index
from gtpsearch.indexer.store.annotations import Annotations
from gtpsearch.indexer.store.clips import read_clips
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.writer import open_writer
from gtpsearch.query import Searcher
from gtpsearch.query.evaluation.labelled import Labelled
from gtpsearch.query.evaluation.searches import Evaluator
from gtpsearch.query.ranking import ranker
from gtpsearch.query.ranking.evidence import Evidence
from gtpsearch.query.result import clip_numbers
from tests.helpers import add_features, clock_video, made_up_sentence, srt, ticks, unit_rows


@pytest.mark.slow
def test_recall_and_cutoff_among_the_labelled_videos_only(monkeypatch):
    def ranking():
        with Searcher() as searcher:
            searcher.embedder._embed = lambda texts: [sentences[int(text[1:])] for text in texts]
            return Evaluator(searcher, Labelled(searches=searches, videos=videos)).ranking()

    def against_all(_, found):
        return dict.fromkeys(found, Evidence("doubt", "penalty", 500))

    rows = unit_rows(12)
    # Three searches are their own video's vector. The fourth is another's, less its own.
    sentences = [made_up_sentence(vector=v) for v in (*rows[:3], (rows[4] - rows[3]) / np.sqrt(2))]
    with open_writer(None) as writer:
        for number, row in enumerate([*rows, rows[0]]):  # The copy would tie with the first.
            add_features(writer, f"v{number}", np.stack([row]))
        stored = list(writer.store.videos().values())[:12]
    videos = {video: rows[[number]] for number, video in enumerate(stored)}
    searches = [(f"q{number}", stored[number]) for number in range(4)]
    scores = ranking()
    for recall in scores.recall.values():
        assert [estimate.mean for estimate in recall.values()] == [0.75] * 3
    assert scores.right_videos_dropped.mean == 0.25
    assert scores.absent_rejected.mean <= 0.75
    monkeypatch.setattr(ranker, "KINDS", (*ranker.KINDS, against_all))
    assert (ranking().right_videos_dropped.mean, ranking().absent_rejected.mean) == (1, 1)


@pytest.mark.slow
@pytest.mark.usefixtures("computed", "made_up_backbone")
def test_moments_get_the_searchers_clips_but_never_a_correction(tmp_path):
    film = clock_video(tmp_path / "film.mp4", ticks(40))
    film.with_suffix(".srt").write_text(srt((30, 31, "purple submarine")))
    index(film)
    with Store(None) as store, Searcher() as searcher:
        video, text = store.find_video(film), "purple submarine"
        expected = clip_numbers(searcher.search(text)[0].clips)
        Annotations(store).annotate(video, text, "first", [3])
        features, every = read_clips(store, video).features, np.ones(20, bool)
        reel = Moment(made_up_sentence(), features, every, every, "a")
        evaluator = Evaluator(searcher, Labelled(videos={video: features}))
        picks = evaluator.pick([reel, replace(reel, search=(text, video.id))])
        assert picks == [*head_picks(searcher.picker.head, [reel]), expected]
    assert 15 in expected
