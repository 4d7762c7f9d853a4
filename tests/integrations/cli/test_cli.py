"""The real command, up to the point where it would need the backbone."""

import os
import sys
from importlib.metadata import version

import pytest

from gtpsearch.indexer import index
from gtpsearch.integrations.cli.query.batch import read_questions
from gtpsearch.integrations.reports.display import printable, spans_text
from gtpsearch.query import Clip
from tests.helpers import GTPSEARCH, clock_video, json_lines, run, run_capped, ticks


@pytest.fixture
def indexed(tmp_path, computed):
    index(clock_video(tmp_path / "a.mp4", ticks(5)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["index", "[red]absent"], "[red]absent does not exist"),
        (["index"], "Name a folder"),
        (["query", "a dog"], "Run `gtpsearch index FOLDER` first"),
        (["status"], "No videos are indexed"),
        (["query", "  "], "The sentence is empty"),
        (["query"], "Give either a sentence"),
        (["query", "a dog", "--open", "--no-render"], "need what --no-render turns off"),
        (["query", "a dog", "--export", "a.avi"], "a.avi must end in .mp4"),
        (["mcp", "--out", "out"], "No videos are indexed"),
        (["eval", "."], "holds no .jsonl file"),
        (["summarize", "a.mp4", "--length", "long"], "Give a share"),
        (["eval", "summary", "."], "holds no tags"),
        (["prune"], "No videos are indexed"),
        (["index", ".", "--stall-seconds", "0"], "must be at least 1"),
        (["train", "a.jsonl", "--plot", "a.doc"], "must end in .png or .svg"),
        (["train", "absent.jsonl"], "Cannot read absent.jsonl"),
    ],
)
def test_mistakes_get_a_clear_message(tmp_path, arguments, message):
    done = run(*arguments, status=1, cwd=tmp_path)
    assert message in done.stderr
    assert done.stdout == ""
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_a_store_made_from_an_empty_folder(tmp_path):
    assert "No video files were found" in run("index", tmp_path).stderr
    assert "No videos are indexed" in run("query", "a dog", status=1).stderr


@pytest.mark.usefixtures("indexed")
def test_a_batch_names_the_keys_that_it_ignores(tmp_path, caplog):
    (batch := tmp_path / "b.jsonl").write_text('{"query": "a", "Video": "a", "not": "b", "k": 1}')
    assert len(read_questions(None, batch, None, None, needs_text=True)) == 1
    assert 'ignored "Video", "not", "k"' in caplog.text


@pytest.mark.slow
@pytest.mark.usefixtures("indexed")
def test_a_batch_is_checked_before_any_answer(tmp_path):
    (tmp_path / "b.jsonl").write_text(
        '{"query": "a", "video": "a.mp4"}\n{"query": "a", "video": "x"}'
    )
    done = run("query", "--batch", tmp_path / "b.jsonl", "--json", status=1)
    assert f"line 2: {tmp_path / 'x'} is not in the store" in done.stderr
    assert done.stdout == ""


@pytest.mark.slow
@pytest.mark.usefixtures("indexed")
def test_input_past_a_limit_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    (tmp_path / "many.jsonl").write_text('{"query": "a"}\n' * 100_001)
    (tmp_path / "deep.jsonl").write_text("[" * 100_000)
    refusals = {
        "limit is 2000": ["a" * 100_000],
        "limit of 100,000 lines": ["--batch", tmp_path / "many.jsonl"],
        "limit of 50,000,000 bytes": ["--batch", "/dev/zero"],
        "deep.jsonl, line 1": ["--batch", tmp_path / "deep.jsonl"],
    }
    for message, arguments in refusals.items():
        assert message in run_capped("query", *arguments, status=1).stderr


@pytest.mark.slow
@pytest.mark.usefixtures("indexed")
def test_status():
    (status,) = json_lines(run("status", "--json").stdout)
    assert (status["videos"], status["clips"], status["duration"]) == (1, 3, 5)
    assert "0:05 in 3 clips" in run("status").stdout


@pytest.mark.slow
@pytest.mark.usefixtures("indexed")
def test_the_version_and_the_status_say_what_is_in_use():
    no_gpu = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    first, *rows = run("--version", env=no_gpu).stdout.splitlines()
    shown = {name.lower(): value.strip() for name, value in (row.split(" ", 1) for row in rows)}
    assert first == f"gtpsearch {version('gtpsearch')}"
    assert shown["runtime"].startswith(f"ONNX Runtime {version('onnxruntime')}")
    assert shown["device"].startswith("cpu (this torch")
    assert f"PyAV {version('av')}" in shown["decoder"]
    assert shown.items() < json_lines(run("status", "--json", env=no_gpu).stdout)[0].items()
    assert shown["decoder"] in run("status", env=no_gpu).stdout


@pytest.mark.slow
@pytest.mark.usefixtures("indexed")
@pytest.mark.parametrize("arguments", [["--help"], ["--version"], ["status"], ["index", "a.mp4"]])
def test_light_commands_import_neither_torch_nor_ray(tmp_path, arguments):
    done = run("-X", "importtime", GTPSEARCH, *arguments, program=sys.executable, cwd=tmp_path)
    modules = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in modules
    assert not modules & {"torch", "ray"}


@pytest.mark.slow
def test_the_download_is_announced_and_its_failure_explained(tmp_path):
    offline = {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    done = run(
        "index", clock_video(tmp_path / "a.mp4", ticks(1)), status=1, env=os.environ | offline
    )
    assert done.stderr.index("Downloading the backbone") < done.stderr.index("Cannot download")


@pytest.mark.slow
def test_a_terminal_that_cannot_show_a_name(tmp_path, computed):
    index([], store=tmp_path / "犬")
    done = run("status", "--store", tmp_path / "犬", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "\\u72ac" in done.stdout


def test_display():
    assert (
        spans_text([Clip(0, 2, 1), Clip(2, 4, 1), Clip(3600, 3602, 1)])
        == "0:00-0:04, 1:00:00-1:00:02"
    )
    assert printable("犬\x1b[2J\udcff") == "犬\\x1b[2J\\udcff"
