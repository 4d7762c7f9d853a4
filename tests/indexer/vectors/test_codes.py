"""Searches through the FAISS index's codes, against exact search."""

import sys
from types import SimpleNamespace

import faiss
import numpy as np
import pytest

from gtpsearch.gtp.backbone.fit import Probe
from gtpsearch.gtp.runtimes.on_numpy import processor_features, unit
from gtpsearch.indexer.store.writer import open_writer
from gtpsearch.indexer.vectors import exact_search
from gtpsearch.indexer.vectors.faiss import core_type
from gtpsearch.indexer.vectors.faiss.index import FaissIndex
from gtpsearch.indexer.vectors.faiss.segment import Segment
from gtpsearch.query.embedder import RequestEmbedding
from tests.helpers import add_features, made_up_sentence, ranked, run, unit_rows
from tests.indexer.vectors.footage import add_videos, differences, files, footage, query


@pytest.fixture
def writer(small_scale):
    with open_writer(None) as writer:
        add_videos(writer, range(1, 21))
        yield writer


def synced(writer, device="cpu"):
    (vectors := FaissIndex(writer.store, device)).sync()
    return vectors


def places(matches):
    return [(match.video, match.clip) for match in matches]


@pytest.mark.slow
def test_it_scans_few_clusters_and_gives_exact_cosines(writer, monkeypatch):
    def noted(self, query, clusters, *rest):
        if self.quantiser:
            shares.append(len(clusters) / len(self.quantiser.centres))
        return scan(self, query, clusters, *rest)

    shares, scan, vectors = [], Segment.scan, synced(writer)
    monkeypatch.setattr(Segment, "scan", noted)
    for number in range(1, 21):
        [match] = vectors.search(query(number), 1)
        assert (match.video, match.clip, match.cosine) == (number, 7, pytest.approx(1, abs=1e-3))
    assert np.median(shares) < 0.4
    assert sorted(match.video for match in vectors.search(query(3), 1000)) == list(range(1, 21))


@pytest.mark.slow
@pytest.mark.parametrize("among", [[], [9], [2, 9, 17, 21, 500], list(range(2, 21, 2))])
def test_a_filter_is_applied_inside_the_search(writer, among):
    vectors = synced(writer)
    add_features(writer, "recent", footage(21, 10))
    vectors.follow()
    for subject in (2, 3, 21):
        found, exact = (
            vectors.search(query(subject), 30, among),
            exact_search(writer.store, query(subject), 30, among),
        )
        assert {match.video for match in found} == {match.video for match in exact}
        assert len(among) > 5 or places(found) == places(exact)


@pytest.mark.slow
def test_a_short_shot_is_found_under_its_clip(writer):
    shots = [(0, 7.2, 0, 4), (7.2, 8, 3, 0, 7.6, 50)]
    add_features(writer, "v4", footage(4), shots, [query(70)])
    [match] = synced(writer).search(query(70), 1)
    assert (match.video, match.clip, match.cosine) == (4, 3, pytest.approx(1, abs=1e-3))


@pytest.mark.slow
def test_with_a_gpu_too_a_long_video_pushes_out_no_other(writer, monkeypatch):
    def on_gpu(_resources, dimensions, _config):
        made.append(faiss.IndexFlatL2(dimensions))
        return made[-1]

    made = []
    monkeypatch.setattr("gtpsearch.indexer.vectors.faiss.search.CLUSTERS_SCANNED", 1000)
    add_features(writer, "long", unit(query(3) + 0.3 * differences(3000, 0)).astype(np.float16))
    on_cpu = synced(writer).search(query(3), 15)
    assert len(on_cpu) == 15
    assert [match.video for match in on_cpu[:2]] == [3, 21]
    for path in files(writer.store).values():
        path.unlink()
    stand_ins = {"get_num_gpus": lambda: 1, "StandardGpuResources": object}
    stand_ins |= {"GpuIndexFlatConfig": SimpleNamespace, "GpuIndexFlatL2": on_gpu}
    for name, stand_in in stand_ins.items():
        monkeypatch.setattr(faiss, name, stand_in, raising=False)
    assert synced(writer, "cuda").search(query(3), 15) == on_cpu
    assert {index.ntotal for index in made} == {round(5000**0.5)}


@pytest.mark.slow
@pytest.mark.usefixtures("no_adapter", "made_up_backbone")
def test_not_searches_only_the_videos_that_could_be_shown(monkeypatch):
    wanted, unwanted = unit_rows(2, 1).astype(np.float32)
    with open_writer(None) as writer:
        for number in range(1, 41):  # The first ten show the unwanted thing, far from the match.
            rows = unit_rows(30, 100 + number).astype(np.float32)
            rows[:5] += (0.3 - number / 500) * wanted
            rows[25:] += (0.3 if number <= 10 else -0.2) * unwanted
            rows[:25] -= 0.2 * unwanted
            add_features(writer, f"v{number}", unit(rows).astype(np.float16))
        probe = Probe.of(made_up_sentence(vector=unwanted))
        embedding = RequestEmbedding(made_up_sentence(vector=wanted), unwanted=[probe])
        vectors, asked = synced(writer), []
        everything = ranked(writer.store, vectors, embedding, k=40)
        search = vectors.search
        monkeypatch.setattr(vectors, "search", lambda *a: asked.extend(a[2] or ()) or search(*a))
        assert ranked(writer.store, vectors, embedding, k=3) == everything[:3]
        plain = ranked(writer.store, vectors, RequestEmbedding(embedding.sentence), k=3)
    assert min(entry.video.number for entry in plain) <= 10
    assert min(entry.video.number for entry in everything[:3]) > 10
    assert 8 < len(asked) == len(set(asked)) < 40


@pytest.mark.parametrize(
    ("features", "name"),
    [({"X86_V2", "X86_V3", "X86_V4"}, "SkylakeX"), ({"AVX2"}, "Haswell"), ({"ASIMD"}, None)],
)
def test_the_core_type_follows_the_instructions(features, name):
    assert core_type(features) == name


@pytest.mark.skipif(
    sys.platform != "linux" or not core_type(processor_features()), reason="It needs AVX2."
)
@pytest.mark.parametrize("given", [None, "Nehalem"])
def test_faiss_gets_that_core_type_unless_the_user_gave_one(given, monkeypatch):
    program = """
import os, threadpoolctl, gtpsearch.indexer.vectors.faiss
print(*(one.get("architecture") for one in threadpoolctl.threadpool_info()
    if "faiss" in one["filepath"] and one["user_api"] == "blas"), os.getenv("OPENBLAS_CORETYPE"))
"""
    monkeypatch.delenv("OPENBLAS_CORETYPE", raising=False)
    if given:
        monkeypatch.setenv("OPENBLAS_CORETYPE", given)
    printed = run("-c", program, program=sys.executable).stdout.split()
    assert printed == [given or core_type(processor_features()), str(given)]
