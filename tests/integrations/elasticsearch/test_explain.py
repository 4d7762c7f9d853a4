"""`gtpsearch explain`, against a real OpenSearch."""

import json
import shlex

import pytest
from typer.testing import CliRunner

from gtpsearch.gtp import InputError
from gtpsearch.indexer import index
from gtpsearch.integrations.cli import app
from tests.helpers import clock_video, run, ticks
from tests.integrations.elasticsearch.mocks import http_server
from tests.integrations.elasticsearch.responses import CAT, response_for, scene_of


def explain(*arguments):
    done = CliRunner().invoke(
        app, ["explain", *map(str, arguments), "--json"], catch_exceptions=False
    )
    return {hit["id"]: hit for hit in json.loads(done.stdout)["hits"]}


@pytest.mark.slow
def test_its_advice_leads_from_plain_hits_to_thumbnails(library, sample_store, corpus, tmp_path):
    (tmp_path / "search.json").write_text(json.dumps({"query": CAT}), encoding="utf-8-sig")
    search = [f"{library}/media/_search", "-d", f"@{tmp_path}/search.json", "--store", sample_store]
    options = ["--video-field", "path"]
    for _ in range(2):
        options += shlex.split(explain(*search, *options)["reel"]["why"].split("Try ")[1][:-1])
    assert options[2:] == ["--video-field", "file.path", "--path-map", f"s3://media={corpus}"]
    hits = explain(*search, *options)
    assert (hits["reel"]["sentence"], scene_of({"gtp": hits["reel"]})) == ("a tabby cat", "cat")
    assert (hits["unknown"]["outcome"], hits["none"]["outcome"]) == ("not_indexed", "no_field")
    assert f"{corpus}/never-indexed.mp4" in hits["unknown"]["why"]

    url = f"{library}/media/_search?q=cartoon rabbit&_source=false"
    lines = run("explain", url, "--store", sample_store, *options).stdout.splitlines()
    assert lines[0] == "Sentence: cartoon rabbit"
    assert lines[2].split()[:3] == ["reel", "thumbnail", "0:08-0:12,"]


def test_files_that_failed_or_were_never_indexed(tmp_path, computed, made_up_backbone):
    good, new = (clock_video(tmp_path / f"{n}.mp4", ticks(2), shade=90 * n) for n in range(2))
    (bad := tmp_path / "bad.mp4").touch()
    index([good, bad])
    seen, answer = [], {"responses": [response_for(good, new, bad)]}
    with http_server(lambda request: seen.append(request.path) or (200, {}, answer)) as url:
        body = '{}\r\n{"q": "a dog"}\r\n'
        hits = explain(f"{url}/under/media/_msearch", "-d", body, "--video-field", "_id")
    assert seen == ["/under/media/_msearch"]
    assert hits[str(good)]["outcome"] == "thumbnail"
    assert f"Run `gtpsearch index {new}`" in hits[str(new)]["why"]
    assert "failed: the file is empty" in hits[str(bad)]["why"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["http://127.0.0.1:1/media"], "Give a search's URL"),
        (["http://127.0.0.1:1/_search", "-d", "{query"], "body is not JSON"),
        (["http://127.0.0.1:1/_search", "-d", "@absent.json"], "Cannot read absent.json"),
    ],
)
def test_bad_input(arguments, message, computed):
    index([])
    with pytest.raises(InputError, match=message):
        explain(*arguments, "--video-field", "_id")
