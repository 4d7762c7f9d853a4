"""On a CPU, only training loads torch, and nothing loads it beside FAISS."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import httpx
import pytest

from gtpsearch.gtp.head.file import SHIPPED_HEAD
from gtpsearch.gtp.head.torch_head import load_head, save_head
from gtpsearch.indexer import index
from scripts import servers
from tests.helpers import GTPSEARCH, SCENES, cropped_frame, run, write_json_lines
from tests.integrations.elasticsearch.mocks import http_server

pytestmark = pytest.mark.slow

HEAVY = ("torch", "ray", "matplotlib", "transformers")


def imported(*arguments, **options):
    done = run("-X", "importtime", *arguments, program=sys.executable, **options)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


@pytest.fixture(scope="module")
def own_store(sample_store, tmp_path_factory):
    """With a head that is not the shipped one."""
    folder = tmp_path_factory.mktemp("own")
    head = load_head(SHIPPED_HEAD)
    head.relevance.bias.data += 0.1
    save_head(head, folder / "head")
    index([], store=shutil.copytree(sample_store, folder / "store"), head=folder / "head")
    return folder / "store"


@pytest.fixture
def bare_command(tmp_path, monkeypatch):
    """`gtpsearch`, in an environment that has all our packages but the heavy ones."""
    venv.create(tmp_path / "venv", symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": tmp_path / "venv"}))
    for path in Path(sysconfig.get_path("purelib")).iterdir():
        if path.name.partition("-")[0] not in HEAVY:
            (packages / path.name).symlink_to(path)
    python, command = tmp_path / "venv/bin/python", tmp_path / "venv/bin/gtpsearch"
    assert subprocess.run([python, "-c", "import torch"], capture_output=True).returncode == 1
    command.write_text(f"#!{python}\nfrom gtpsearch.integrations.cli import main\nmain()\n")
    command.chmod(0o755)
    monkeypatch.setattr(servers, "GTPSEARCH", command)
    return command


def test_serve_answers_without_them(bare_command, own_store, corpus):
    with (
        servers.listening("serve", "--store", own_store) as (url, _),
        httpx.Client(base_url=f"{url}/api/v1", timeout=120) as client,
    ):
        found = client.get("search", params={"query": SCENES["cat"], "not": "a dog"}).json()
        first = found["results"][0]
        image = client.post("images", content=cropped_frame(corpus / "bikes.mp4", 5)).json()
        assert first["name"] == "reel.mp4"
        assert client.get("search", params=image).json()["results"][0]["name"] == "bikes.mp4"
        for answer in (
            client.get(url + first["urls"]["gif"]),
            client.get("explanation.svg", params={"query": SCENES["cat"]}),
            client.get(f"videos/{first['id']}/cut", params={"at": 2}),
            client.post(f"videos/{first['id']}/summaries", json={"query": "cat"}),
        ):
            assert answer.status_code == 200


def test_a_command_that_needs_one_names_it(bare_command, library):
    for package, arguments in [
        ("ray", ["index", library]),
        ("ray", ["serve", "--watch", library]),
        ("torch", ["train", library]),
        ("matplotlib", ["eval", "summary", library, "--out", library]),
    ]:
        done = run(*arguments, program=bare_command, status=1, timeout=120)
        assert f"`pip install {package}`" in done.stderr


def test_the_search_proxy_answers_without_them(bare_command, own_store, corpus):
    hits = {"hits": {"hits": [{"_id": str(corpus / "reel.mp4")}]}}
    options = ["--video-field", "_id", "--store", own_store, "--budget-seconds", 60]
    with (
        http_server(lambda _: (200, {}, hits)) as upstream,
        servers.listening("proxy", "--upstream", upstream, *options) as (url, _),
    ):
        answer = httpx.get(f"{url}/_search", params={"q": SCENES["rocket"]}, timeout=120)
        added = answer.json()["hits"]["hits"][0]["gtp"]
        assert [clip["start"] for clip in added["clips"]] == [12, 14, 16, 18]
        assert httpx.get(added["url"], timeout=60).content[4:8] == b"ftyp"


def test_a_query_and_the_hook_do_not_import_them_where_they_are_installed(own_store, corpus):
    hook = (
        "import sys; from gtpsearch.integrations.elasticsearch import Hook\n"
        "hook = Hook('_id', store=sys.argv[1], budget_seconds=60)\n"
        "hit = {'_id': sys.argv[2]}\n"
        "hook.enrich({'hits': {'hits': [hit]}}, sentence='a cat')\n"
        "assert hit['gtp']"
    )
    for arguments in (
        (GTPSEARCH, "query", "a cat", "--store", own_store, "--head", "shipped", "--explain"),
        ("-c", hook, own_store, corpus / "reel.mp4"),
    ):
        modules = imported(*arguments)
        assert "onnxruntime" in modules
        assert not modules.intersection(HEAVY)


@pytest.mark.parametrize(
    ("command", "loads"),
    [
        (["train", "labels.jsonl", "--steps", 1], "torch"),
        (["eval", "labels.jsonl"], "faiss"),
        (["index", "--head", "shipped"], "faiss"),
    ],
)
def test_no_command_loads_both_torch_and_faiss(own_store, corpus, tmp_path, command, loads):
    """On macOS each brings its own OpenMP, and the second to start aborts the process."""
    store = shutil.copytree(own_store, tmp_path / "store")
    rows = [
        {"video": corpus / name, "query": "a cat", "start": 0, "end": 4}
        for name in ("reel.mp4", "bikes.mp4")
    ]
    write_json_lines(tmp_path / "labels.jsonl", rows)
    modules = imported(GTPSEARCH, *command, "--store", store, cwd=tmp_path)
    assert "sqlalchemy" in modules
    assert modules & {"torch", "faiss"} <= {loads}
