"""What `gtpsearch query` prints and keeps, with a made-up backbone."""

import json
import os
import re

import opentimelineio as otio
import pytest

from gtpsearch.gtp.errors import InputError
from gtpsearch.indexer import index
from gtpsearch.query import Searcher
from tests.helpers import frames_of, json_lines, write_json_lines

pytestmark = pytest.mark.usefixtures("made_up_backbone")

KEYS = {"id", "path", "score", "duration", "clips", "offline", "line", "spans", "poster", "rough"}


@pytest.mark.slow
def test_results_are_collected_and_exported(cli, tmp_path):
    asking = "query", "a dog", "--all", "--no-render", "--json", "--collect", "Dogs"
    files = "--export", tmp_path / "a.mp4", "--timeline", tmp_path / "a.otio"
    results = json.loads(cli(*asking, *files, "--handles", "1min").out)["results"]
    assert set(results[0]) == KEYS | {"sure", "thumbnail", "why", "picked_by"}
    cuts = json.loads(cli("collections", "show", "dogs", "--json").out)["cuts"]
    assert list(dict.fromkeys(cut["id"] for cut in cuts)) == [result["id"] for result in results]
    assert {cut["note"] for cut in cuts} == {"a dog"}
    durations = {result["id"]: result["duration"] for result in results}
    seconds = sum(durations[cut["id"]] for cut in cuts)
    assert len(frames_of(tmp_path / "a.mp4")) == 10 * seconds
    timeline = otio.adapters.read_from_file(str(tmp_path / "a.otio"))
    assert timeline.duration().to_seconds() == seconds

    assert f"now has {2 * len(cuts)}." in cli(*asking, "--timeline", tmp_path / "a.edl").err
    assert (tmp_path / "a.edl").read_text().startswith("TITLE: a")


def test_no_results_make_no_collection(cli, tmp_path):
    keeping = "--collect", "none", "--timeline", tmp_path / "a.otio"
    printed = cli("query", "--min-duration", "1h", "--no-render", *keeping)
    assert "No video passes the filters." in printed.err
    assert json.loads(cli("collections", "list", "--json").out) == {"collections": []}
    assert not otio.adapters.read_from_file(str(tmp_path / "a.otio")).find_clips()


def test_mistakes_are_refused_before_the_searcher_opens(cli, monkeypatch):
    monkeypatch.delattr(Searcher, "__init__")
    mistakes = {
        "a.avi must end in .mp4": ["a dog", "--export", "a.avi"],
        "must end in .otio, .fcpxml or .edl": ["a dog", "--timeline", "x.mp4"],
        "--handles is '-1'": ["a dog", "--export", "x.mp4", "--handles", "-1"],
        "--handles needs --export": ["a dog", "--collect", "dogs", "--handles", "1"],
        "a name of 1 to 80": ["a dog", "--collect", ""],
        "a.mp4 is an indexed video": ["a dog", "--export", "a.mp4"],
        "Give either a sentence": ["--since", "2019", "--not", "a cat"],
    }
    for message, arguments in mistakes.items():
        with pytest.raises(InputError, match=re.escape(message)):
            cli("query", *arguments)


@pytest.mark.slow
def test_filters_alone_list_the_newest(cli, library, tmp_path):
    os.utime(library / "deep/er/b.MKV", (1.6e9, 1.6e9))
    index(library)
    answer = json.loads(cli("query", "--since", "2019", "--json", "--out", tmp_path).out)
    assert answer["query"] is None
    assert [result["duration"] for result in answer["results"]] == [5, 3]
    assert all(frames_of(result["thumbnail"]) for result in answer["results"])
    assert "<h2>The newest videos</h2>" in (tmp_path / "results.html").read_text()
    assert "a.mp4" not in cli("query", "--until", "2020", "--no-render").out


@pytest.mark.slow
def test_explain_says_why_in_the_terminal_and_on_the_page(cli, tmp_path):
    printed = cli("query", "<b>dog\x1b", "--video", "a.mp4", "--explain", "--out", tmp_path)
    assert re.search(r"^1\. These clips .* “<b>dog\\x1b”", printed.out, re.M)
    page = (tmp_path / "results.html").read_text()
    assert re.search(r'“&lt;b&gt;dog\\x1b”.*</p>\s*<img class="explanation"', page)


def test_a_long_batch_keeps_its_order_and_each_lines_video(cli, library):
    rows = [{"query": f"dog {n}", "video": ["a.mp4", "deep/er/b.MKV"][n % 2]} for n in range(19)]
    batch = write_json_lines(library / "batch.jsonl", rows)
    answers = json_lines(cli("query", "--batch", batch, "--json", "--no-render").out)
    assert [(one["query"], one["results"][0]["path"]) for one in answers] == [
        (row["query"], str(library / row["video"])) for row in rows
    ]
