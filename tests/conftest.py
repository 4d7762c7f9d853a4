import os
import shutil
import uuid
import zlib
from types import SimpleNamespace

import numpy as np
import psycopg
import pytest
from hypothesis import HealthCheck, settings
from playwright.sync_api import sync_playwright

from gtpsearch.gtp.backbone import fit
from gtpsearch.gtp.backbone.adapter import Adapter
from gtpsearch.gtp.head.file import SHIPPED_HEAD
from gtpsearch.indexer import index
from gtpsearch.indexer.jobs.dispatcher import Dispatcher
from gtpsearch.query.embedder import Embedder
from scripts import cluster
from scripts.opensearch import opensearch
from scripts.samples import write_samples
from tests.borrowed_server import borrowed_server
from tests.helpers import InlinePool, ProjectionModels, clock_video, made_up_sentence, ticks

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=25,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
settings.register_profile("long", settings.get_profile("quick"), max_examples=20_000)
settings.load_profile("quick")

# These are for GTPSEARCH_TEST_SERVER alone. No test, mock or child process gets them.
_SERVER_SETTINGS = {n: os.environ.pop(n) for n in [*os.environ] if n.startswith("GTPSEARCH_ES_")}


def pytest_itemcollected(item):
    if "server" in item.fixturenames:
        item.add_marker("server")


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("GTPSEARCH_STORE", str(tmp_path / "default-store"))
    monkeypatch.setenv("GTPSEARCH_CACHE", str(tmp_path / "cache"))


@pytest.fixture(autouse=True)
def no_ray_unless_slow(request, monkeypatch):
    if not request.node.get_closest_marker("slow"):
        refusal = "This test starts Ray. Mark it slow, or use the fixture `computed`."
        monkeypatch.setattr(Dispatcher, "_start_pool", lambda _: pytest.fail(refusal))


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    write_samples(folder)
    return folder


@pytest.fixture(scope="session")
def sample_store(corpus, tmp_path_factory):
    """The sample footage, indexed with the real backbone on Ray. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("sample") / "store"
    assert index(corpus, store=folder).indexed == 4
    return folder


@pytest.fixture(scope="session")
def program():
    def find(name):
        if path := shutil.which(name):
            return path
        give_up = pytest.fail if os.environ.get("GTPSEARCH_TEST_REQUIRE_PROGRAMS") else pytest.skip
        return give_up(f"{name} is not installed")

    return find


@pytest.fixture(scope="session")
def server(program):
    """The URL of a real OpenSearch, or of a front to the server at GTPSEARCH_TEST_SERVER."""
    own = os.environ.get("GTPSEARCH_TEST_SERVER")
    with (
        borrowed_server(own, _SERVER_SETTINGS) if own else opensearch(program("micromamba")) as url
    ):
        yield url


@pytest.fixture(scope="session")
def storage(program):
    """A real PostgreSQL and a real S3 server."""
    with cluster.storage(program("micromamba")) as made, pytest.MonkeyPatch.context() as patch:
        for name, value in made.environment.items():
            patch.setenv(name, value)
        yield made


@pytest.fixture
def database(storage):
    """The URL of an empty one."""
    with psycopg.connect(storage.database_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {(name := f'test{uuid.uuid4().hex}')}")
    return storage.database_url.removesuffix("postgres") + name


@pytest.fixture
def bucket(storage):
    return f"s3://{cluster.BUCKET}/{uuid.uuid4().hex}"


def pytest_generate_tests(metafunc):
    """A test that uses `any_store` runs on both kinds, unless it is marked `embedded`."""
    if "any_store" in metafunc.fixturenames:
        kinds = ["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)]
        only_embedded = metafunc.definition.get_closest_marker("embedded")
        metafunc.parametrize("any_store", kinds[: 1 if only_embedded else 2], indirect=True)


@pytest.fixture
def any_store(request, private_folders, monkeypatch):
    """The default store is in a folder, or on PostgreSQL with its blobs on S3."""
    if request.param == "postgresql":
        monkeypatch.setenv("GTPSEARCH_STORE", request.getfixturevalue("database"))
        index([], blobs=request.getfixturevalue("bucket"))


@pytest.fixture
def computed(monkeypatch):
    """Indexes without Ray or the backbone, and lists the files that were decoded in full."""
    names = []
    monkeypatch.setattr(Dispatcher, "_start_pool", lambda self: InlinePool(self._head, names))
    return names


@pytest.fixture
def no_adapter(monkeypatch):
    """The real one means nothing for made-up vectors."""
    zeros = np.zeros(768, np.float32)
    adapter = Adapter(zeros, np.diag(zeros), zeros, zeros, zeros[:1])
    monkeypatch.setattr(fit, "load_adapter", lambda: adapter)


@pytest.fixture
def made_up_backbone(monkeypatch, no_adapter):
    """For queries: a random vector for each sentence, and `computed`'s projection for pictures."""
    text_model = SimpleNamespace(
        embed=lambda texts: [made_up_sentence(seed=zlib.crc32(text.encode())) for text in texts],
        words=lambda text: [*text.split(), *["."] * 5][:5],
    )
    models = ProjectionModels(SHIPPED_HEAD)
    monkeypatch.setattr(Embedder, "_text_model", text_model)
    monkeypatch.setattr(Embedder, "_picture_model", staticmethod(lambda p: models.embed(p)()))


@pytest.fixture
def library(tmp_path):
    clock_video(tmp_path / "library/a.mp4", ticks(5), shade=10)
    clock_video(tmp_path / "library/deep/er/b.MKV", ticks(3), shade=200)
    return tmp_path / "library"


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, program):
    """Debian's builds, kept from asking their makers' servers for anything."""
    with sync_playwright() as playwright:
        if request.param == "chromium":
            quiet = ["background-networking", "component-update", "quic"]
            flags = [f"--disable-{part}" for part in quiet]
            yield playwright.chromium.launch(executable_path=program("chromium"), args=flags)
        else:
            yield playwright.firefox.launch(
                channel="moz-firefox",
                executable_path=program("firefox-esr"),
                firefox_user_prefs={"network.dns.disabled": True, "media.autoplay.default": 0},
            )
