"""One `Searcher` under every caller, while the store changes. The backbone is made up."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from typer.testing import CliRunner

from gtpsearch.gtp.head.torch_head import save_head
from gtpsearch.indexer import index, prune
from gtpsearch.indexer.store.annotations import Annotations
from gtpsearch.indexer.store.reader import Store
from gtpsearch.integrations.cli import app
from gtpsearch.integrations.elasticsearch import Hook
from gtpsearch.query import Searcher, picker, views
from gtpsearch.query import searcher as searcher_module
from gtpsearch.query.ranking import frames, inquiry
from gtpsearch.query.result import clip_numbers
from tests.helpers import clock_video, cropped_frame, random_head, srt, ticks
from tests.integrations.http.test_api import client_of, search

pytestmark = pytest.mark.usefixtures("computed", "any_store", "made_up_backbone")


@pytest.fixture
def film(library, computed, any_store):
    film = clock_video(library / "film.mp4", ticks(40), shade=120)
    index(library)
    return film


@pytest.mark.slow
def test_threads_get_their_own_answers_from_shared_batches(film, monkeypatch):
    sizes, answer, queued, submit = [], Searcher._answer, threading.Semaphore(0), Searcher.submit

    def counted_submit(*arguments):
        future = submit(*arguments)
        queued.release()
        return future

    def held(self, requests):
        assert sizes or all(queued.acquire(timeout=60) for _ in texts)
        sizes.append(len(requests))
        return answer(self, requests)

    def ask(text):
        return [
            (r.id, round(r.score, 5), clip_numbers(r.clips))
            for r in searcher.search(text, all=True)
        ]

    texts = [f"thing {number}" for number in range(12)]
    with Searcher() as searcher, ThreadPoolExecutor(len(texts)) as threads:
        alone = list(map(ask, texts))
        monkeypatch.setattr(Searcher, "submit", counted_submit)
        monkeypatch.setattr(Searcher, "_answer", held)
        assert list(threads.map(ask, texts)) == alone
    assert sum(sizes) == 12
    assert len(sizes) <= 3


@pytest.mark.slow
def test_every_caller_follows_corrections_lines_and_a_new_head(film, tmp_path):
    def everyones(text):
        hits = {"hits": {"hits": [{"_id": str(film)}]}}
        printed = CliRunner().invoke(app, ["query", text, "--video", str(film), "--json"]).stdout
        answers = [
            list(map(vars, searcher.search(text, video=film)[0].clips)),
            hook.enrich(hits, sentence=text)["hits"]["hits"][0]["gtp"]["clips"],
            search(client, text, video=video.id)["results"][0]["clips"],
            json.loads(printed)["results"][0]["clips"],
        ]
        assert answers == [answers[0]] * 4
        return answers[0]

    with Store(None) as store, Searcher() as searcher, Hook("_id", budget_seconds=60) as hook:
        client, video = client_of(), store.find_video(film)
        first = everyones("a dog")
        save_head(random_head(), tmp_path / "head")
        film.with_suffix(".srt").write_text(srt((30, 31, "purple submarine")))
        index(film, head=tmp_path / "head")
        assert everyones("a dog") != first
        assert {"start": 30, "end": 32, "score": 1} in everyones("purple submarine")
        Annotations(store).annotate(video, "A dog", "first", [17])
        assert everyones("a dog") == [{"start": 34, "end": 36, "score": 1}]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (inquiry, "find_lines"),
        (inquiry, "read_runs"),
        (frames, "read_clips"),
        (Store, "open_proxy_video"),
        (views, "read_with_shots"),
        (picker, "select"),
        (searcher_module, "render"),
    ],
)
def test_a_video_pruned_at_any_step_of_a_search_is_left_out(
    film, monkeypatch, tmp_path, owner, name
):
    real, pruned = getattr(owner, name), []

    def after_a_prune(*arguments):
        if not pruned:
            pruned.append(prune(film))
        return real(*arguments)

    (image := tmp_path / "a.png").write_bytes(cropped_frame(film, 3))
    asking = ["--image", str(image)] if owner in (frames, Store) else ["film", "--not", "a cat"]
    monkeypatch.setattr(owner, name, after_a_prune)
    done = CliRunner().invoke(app, ["query", *asking, "--all", "--json"], catch_exceptions=False)
    assert pruned[0].videos == 1
    assert {Path(r["path"]).name for r in json.loads(done.stdout)["results"]} == {"a.mp4", "b.MKV"}
