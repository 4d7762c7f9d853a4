"""The whole path, with the real backbone, Ray and real footage."""

import os
import shutil

import numpy as np
import pytest

from gtpsearch.gtp import InputError
from gtpsearch.gtp.head.onnx_head import OnnxHead
from gtpsearch.gtp.head.runner import HeadRunner
from gtpsearch.gtp.head.torch_head import save_head
from gtpsearch.gtp.training.metrics import moment_f1, right_clips
from gtpsearch.indexer import index
from gtpsearch.query import Searcher
from scripts.footage import FPS
from scripts.samples import REEL_SECONDS
from tests.helpers import (
    SCENES,
    frames_of,
    json_lines,
    random_head,
    run,
    write_json_lines,
)

pytestmark = pytest.mark.slow

VIDEOS = {
    "bikes.mp4": "bicycles on a city street",
    "carphone.mp4": "a man in a suit talks in a car",
    "astronaut.mp4": "a smiling astronaut",
    "reel.mp4": SCENES["rocket"],
}
ABSENT = "a scuba diver swims over a coral reef"


@pytest.fixture(scope="module")
def searcher(sample_store):
    with Searcher(sample_store) as searcher:
        yield searcher


@pytest.mark.parametrize("name", VIDEOS)
def test_a_sentence_finds_its_video_first(searcher, name):
    assert searcher.search(VIDEOS[name])[0].path.name == name


@pytest.mark.parametrize("scene", SCENES)
def test_the_thumbnail_shows_the_sentence(searcher, corpus, scene):
    result = searcher.search(SCENES[scene])[0]
    assert result.path == corpus / "reel.mp4"
    right = right_clips(*REEL_SECONDS[scene], result.duration)
    assert moment_f1([int(clip.start // 2) for clip in result.clips], right) >= 0.6

    source, thumbnail = frames_of(result.path), frames_of(searcher.render(result))
    assert len(thumbnail) == len(result.clips) * 2 * FPS
    colours = np.array([pixels.mean((0, 1)) for _, pixels in source])
    for time, pixels in thumbnail:
        frame = round((result.clips[int(time // 2)].start + time % 2) * FPS)
        assert pixels.mean((0, 1)) == pytest.approx(colours[frame], abs=3)


def test_all_results_go_through_the_head_at_once_from_stored_encodings(searcher, monkeypatch):
    sizes, forward = [], OnnxHead.run

    def counted(self, batch, *arguments, **options):
        sizes.append(len(batch))
        return forward(self, batch, *arguments, **options)

    monkeypatch.setattr(OnnxHead, "run", counted)
    monkeypatch.delattr(HeadRunner, "encode_video")
    searcher.search("a street", all=True)
    assert sizes == [4]


def test_cutoff_k_and_video(searcher, corpus):
    assert searcher.search(ABSENT) == []
    everything = searcher.search(ABSENT, k=1000, all=True)
    assert len(everything) == 4
    assert [r.score for r in everything] == sorted((r.score for r in everything), reverse=True)
    assert [r.id for r in searcher.search(ABSENT, k=2, all=True)] == [r.id for r in everything[:2]]
    (named,) = searcher.search(ABSENT, video=everything[2].path)
    assert named.score == pytest.approx(everything[2].score, abs=1e-4)
    assert [clip.start for clip in named.clips] == [clip.start for clip in everything[2].clips]
    with pytest.raises(InputError, match="from 1 to 1000"):
        searcher.search(ABSENT, k=0)


def test_a_head_for_one_query_equals_a_reencoded_store(searcher, sample_store, tmp_path):
    save_head(random_head(), tmp_path / "head")
    store = shutil.copytree(sample_store, tmp_path / "copy")
    with Searcher(store, head=tmp_path / "head") as borrowed:
        once = borrowed.search("a cat", all=True)
    index([], store=store, head=tmp_path / "head")
    with Searcher(store) as reencoded:
        assert reencoded.search("a cat", all=True) == once
    shipped = searcher.search("a cat", all=True)
    assert [r.id for r in shipped] == [r.id for r in once]
    assert [r.clips for r in shipped] != [r.clips for r in once]


def test_command_prints_a_table_and_opens_the_page(sample_store, tmp_path):
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    browser.chmod(0o755)
    settings = {
        "BROWSER": str(browser),
        "HF_HUB_OFFLINE": "1",
        "GTPSEARCH_STORE": str(sample_store),
    }
    done = run("query", SCENES["rocket"], "--open", "--format", "gif", env=os.environ | settings)
    row = done.stdout.splitlines()[1].split()
    assert row[2].endswith("reel.mp4")
    assert (tmp_path / "cache/thumbnails" / row[-1]).read_bytes().startswith(b"GIF")
    page = tmp_path / "cache/thumbnails/results.html"
    assert (tmp_path / "opened").read_text().strip() == page.as_uri()


def test_command_answers_a_batch_in_json(sample_store, corpus, tmp_path):
    rows = [
        {"query": SCENES["cat"]},
        {"query": ABSENT},
        {"query": ABSENT, "video": corpus / "bikes.mp4"},
    ]
    batch = write_json_lines(tmp_path / "batch.jsonl", rows)
    done = run(
        "query", "--batch", batch, "--store", sample_store, "--json", "--out", "out", cwd=tmp_path
    )
    found, absent, named = json_lines(done.stdout)
    assert found["query"] == SCENES["cat"]
    first = found["results"][0]
    assert list(first) == [
        "id",
        "path",
        "score",
        "duration",
        "clips",
        "offline",
        "line",
        "spans",
        "poster",
        "rough",
        "picked_by",
        "why",
        "sure",
        "thumbnail",
    ]
    assert first["rough"] is False
    assert list(first["clips"][0]) == ["start", "end", "score"]
    assert first["thumbnail"].startswith(str(tmp_path / "out"))
    assert absent["results"] == []
    assert f'No match for "{ABSENT}". --all' in done.stderr
    assert [result["path"] for result in named["results"]] == [str(corpus / "bikes.mp4")]


def test_command_without_rendering(sample_store, tmp_path):
    done = run("query", ABSENT, "--store", sample_store, "--all", "-k", 3, "--json", "--no-render")
    assert [result["thumbnail"] for result in json_lines(done.stdout)[0]["results"]] == [None] * 3
    assert not (tmp_path / "cache").exists()


def test_train_then_eval(sample_store, corpus, tmp_path):
    store = shutil.copytree(sample_store, tmp_path / "copy")
    timed = [
        {"video": corpus / "reel.mp4", "query": SCENES[name], "start": start, "end": end}
        for name, (start, end) in REEL_SECONDS.items()
    ]
    paths = {name: next(corpus.rglob(name)) for name in VIDEOS}
    (labels := tmp_path / "labels").mkdir()
    write_json_lines(labels / "moments.jsonl", timed)
    write_json_lines(
        labels / "queries.jsonl", [{"video": paths[n], "query": q} for n, q in VIDEOS.items()]
    )
    captioned = [{"video": paths[name], "captions": [VIDEOS[name]]} for name in list(VIDEOS)[:3]]
    write_json_lines(labels / "captions.jsonl", captioned)

    head = tmp_path / "mine.safetensors"
    trained = run("train", labels, "--store", store, "--out", head, "--steps", 3)
    assert "4 timed sentences and 3 captioned videos" in trained.stderr
    reels, moments, ranking = json_lines(
        run("eval", labels, "--store", store, "--head", head, "--json").stdout
    )
    assert (reels["part"], reels["sentences"]) == ("reels", 9)
    assert moments["head"]["f1"]["mean"] > 0.8 > moments["clips 2 to 6"]["f1"]["mean"]
    assert ranking["recall"]["gtpsearch"]["R@1"]["mean"] == 1
    table = run("eval", labels, "--store", store).stdout
    assert all(
        name in table for name in ("random", "smoothed cosine", "R@10", "Right videos dropped")
    )
