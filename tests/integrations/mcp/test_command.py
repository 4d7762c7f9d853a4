"""`gtpsearch mcp` as a child process, with the real backbone."""

import base64
import io
import json
import os
import subprocess
import sys

import pytest
from mcp import StdioServerParameters, stdio_client
from PIL import Image

from tests.helpers import GTPSEARCH, SCENES, frames_of, run
from tests.integrations.mcp.client import connected

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("mcp")


@pytest.fixture(scope="module")
def ask(sample_store, folder):
    command = StdioServerParameters(
        command=str(GTPSEARCH),
        args=["mcp", "--store", str(sample_store), "--out", str(folder / "out")],
        env=os.environ | {"GTPSEARCH_CACHE": str(folder / "cache")},
    )
    with (
        (folder / "log").open("w") as log,
        connected(stdio_client(command, log), read_timeout_seconds=300) as session,
    ):
        yield session
    assert "Traceback" not in (folder / "log").read_text()


def test_from_a_sentence_to_a_film(ask, corpus, folder):
    first = ask("search", query=SCENES["rocket"])["results"][0]
    assert (first["path"], first["sure"]) == (str(corpus / "reel.mp4"), True)
    assert SCENES["rocket"] in first["why"]
    (moment,) = ask("moments", video=first["id"], query=SCENES["rocket"])["moments"]
    assert 12 <= moment["start"] <= first["poster"] < moment["end"] <= 21

    content = ask("frame", video=first["id"], at=first["poster"], size=200)
    picture = Image.open(io.BytesIO(base64.b64decode(content.data)))
    assert (content.mime_type, picture.format, picture.width) == ("image/jpeg", "JPEG", 200)

    shares = []

    async def note(progress, total, message):
        shares.append(progress / total)

    cut = {"video": first["id"], "start": moment["start"], "end": moment["start"] + 2}
    written = ask.call("export", note, name="rocket.mp4", cuts=[cut]).structured_content
    assert written == {"path": str(folder / "out/rocket.mp4"), "cuts": 1}
    assert len(frames_of(written["path"])) == 20
    assert len(shares) > 10
    assert shares == sorted(shares)
    assert not (folder / "cache/thumbnails").exists()


def test_examples_exclusions_and_filters(ask, corpus):
    (reel,) = ask("search", query="a pet", k=1)["results"]
    assert reel["path"] == str(corpus / "reel.mp4")
    assert reel not in ask("search", query="a pet", without=["a cat"])["results"]
    assert not ask("search", query=SCENES["rocket"], filters={"until": "1990"})["results"]
    alike = ask("search", like=reel["id"], at=15, query="an astronaut")["results"]
    assert alike[0]["path"] == str(corpus / "photos/astronaut.mp4")
    assert "not a path" in ask.error("frame", video=reel["path"], at=0)


def test_an_older_client_gets_only_protocol_and_can_end_it(sample_store):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": "test", "version": "1"}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "list_videos"}},
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([GTPSEARCH, "mcp", "--store", sample_store], **pipes) as process:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)
            if "id" in message:
                answer = json.loads(process.stdout.readline())
                assert answer["id"] == message["id"]
        assert json.loads(answer["result"]["content"][0]["text"])["total"] == 4
        assert (process.communicate(timeout=120)[0], process.returncode) == ("", 0)


def test_without_the_extra():
    script = "import sys; sys.modules['mcp'] = None\n"
    script += "from gtpsearch.integrations.cli import main; main()"
    done = run("-c", script, "mcp", program=sys.executable, status=1)
    assert "install gtpsearch's `mcp` extra" in done.stderr
    assert done.stdout == ""
