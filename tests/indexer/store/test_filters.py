import os
import shutil
from datetime import date, datetime

import numpy as np
import pytest

from gtpsearch.gtp import InputError
from gtpsearch.gtp.backbone.fit import Probe
from gtpsearch.indexer import index
from gtpsearch.indexer.store.writer import open_writer
from gtpsearch.indexer.vectors import open_vector_index
from gtpsearch.indexer.vectors.faiss import index as faiss_index
from gtpsearch.indexer.vectors.faiss import segment
from gtpsearch.query import Filters, Searcher
from gtpsearch.query.embedder import RequestEmbedding
from tests.encoding import encode, tagged
from tests.helpers import add_features, clock_video, made_up_sentence, ranked, ticks, unit_rows


def test_each_filter(tmp_path, any_store, computed, made_up_backbone):
    wide = clock_video(tmp_path / "in/100%_a/wide.mp4", ticks(1), size=(1280, 536))
    clock_video(tmp_path / "in/100%_ab/tall.mp4", ticks(3), size=(488, 1080))
    noon = datetime(2021, 12, 31, 12).timestamp()
    os.utime(wide, (noon, noon))
    pictures = [np.zeros((48, 64, 3), np.uint8)] * 150
    dated = encode(
        tmp_path / "in/dated.mp4", pictures, before=tagged(creation_time="2019-07-04T12:00:00")
    )
    (copies := tmp_path / "in/z").mkdir()
    shutil.copy(dated, copies / "copy.mp4")
    index(tmp_path / "in")
    with Searcher() as searcher:

        def kept(**filters):
            results = searcher.search("a dog", all=True, filters=Filters(**filters))
            return " ".join(sorted(result.path.stem for result in results))

        assert kept() == "dated tall wide"
        assert (kept(folder=wide.parent), kept(folder=f"{copies}/")) == ("wide", "copy")
        assert kept(until="2019") == kept(since="2019-7", until=date(2019, 7, 5)) == "dated"
        assert (kept(since="2020", until="2021-12"), kept(until="2019-06")) == ("wide", "")
        assert (kept(min_duration=3), kept(max_duration="0:03")) == ("dated tall", "tall wide")
        assert (kept(min_resolution="720p"), kept(min_resolution="4K")) == ("wide", "")
        assert kept(min_resolution=480, max_resolution=480) == "tall"
        with pytest.raises(InputError, match="no file under"):
            kept(folder=tmp_path / "in/100")


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ({"since": "01/02/2024"}, "year first"),
        ({"until": "2019-02-30"}, "year first"),
        ({"min_duration": "-3"}, "such as 90s"),
        ({"max_resolution": "sharp"}, "such as 720p"),
        ({"since": "2020", "until": "2019"}, "ends before it starts"),
    ],
)
def test_bad_filters(filters, message):
    with pytest.raises(InputError, match=message):
        Filters(**filters)


def test_one_in_a_hundred_of_a_clustered_index_is_searched_exactly(monkeypatch):
    monkeypatch.setattr(segment, "FULL_CLIPS", 2000)
    monkeypatch.setattr(faiss_index, "_MIN_CLUSTERS_SEARCHED", 1)
    videos, sentence = [unit_rows(12, seed) for seed in range(400)], made_up_sentence()
    numbers = [50, 150, 250, 300]
    with open_writer(None) as writer:
        for number, features in enumerate(videos, 1):
            add_features(writer, f"v{number}", features)
        (vectors := open_vector_index(writer.store)).sync()
        among = writer.store.videos(numbers).values()
        page = ranked(writer.store, vectors, RequestEmbedding(sentence), among=among)
        matches = vectors.search(sentence.vector, 10, numbers)
    fits = np.array([Probe.of(sentence).video_fit(videos[n - 1]) for n in numbers])
    assert [entry.video.number for entry in page] == [numbers[n] for n in np.argsort(-fits)]
    best = {n: (videos[n - 1] @ sentence.vector).argmax() for n in numbers}
    assert {match.video: match.clip for match in matches} == best
