"""Every `sh` and `python` block of the docs is run, page by page, in a scratch home folder.

A new example needs no new test. It may need a file (files.py), a host or an absolute path
(places.py), something that its prose asks for (`PREPARED`), or a reason not to run (not_run.py).
"""

import shutil

import pytest

from gtpsearch.gtp.speech import SPEECH_MODEL, speech_folder
from tests.docs.files import STORE, furnish
from tests.docs.in_process import without_ray
from tests.docs.not_run import is_listed
from tests.docs.pages import PAGES, Example, examples
from tests.docs.reader import Reader
from tests.docs.world import World

pytestmark = pytest.mark.slow

# Here each command is a process of its own, and `index` starts Ray.
AS_PROCESSES = {"README.md", "usage.md"}
WITHOUT_A_STORE = {"README.md"}

_TOKEN = Example("sh", "export GTPSEARCH_TOKEN=a-long-secret-for-the-examples")
# What the prose leaves to the reader. It is done before a page's first example with this text.
PREPARED = {
    ("collections.md", "curl"): Example("sh", "gtpsearch serve"),
    ("deployment.md", "--host"): _TOKEN,
    ("editors.md", "Best"): Example("sh", "gtpsearch collections add Best holiday.mp4 2 4"),
    ("elasticsearch.md", "wrap(client)"): Example(
        "python", "import opensearchpy; client = opensearchpy.OpenSearch('http://localhost:9200')"
    ),
    ("running.md", "curl"): Example(
        "sh",
        "gtpsearch proxy --upstream http://localhost:9200 --video-field video --path-map =$HOME",
    ),
    ("server.md", "labels export"): Example(
        "sh",
        "curl http://127.0.0.1:8765/api/v1/annotations --json "
        """'{"video": "ID", "query": "a dog jumps", "annotator": "first", "starts": [0, 2]}'""",
    ),
    ("server.md", "--allow"): _TOKEN,
}


def to_run(page):
    return [one for one in examples(PAGES[page].read_text()) if not is_listed(one)]


@pytest.fixture(scope="module")
def furnished(corpus, tmp_path_factory):
    """The store holds absolute paths, so every page gets a fresh copy in the same place."""
    folder = tmp_path_factory.mktemp("docs")
    speech_folder(SPEECH_MODEL)  # The examples run offline, so it is downloaded now.
    with without_ray():
        furnish(folder / "home", corpus)
        yield (folder / "home").rename(folder / "furnished")


@pytest.fixture
def home(furnished):
    yield shutil.copytree(furnished, furnished.with_name("home"))
    shutil.rmtree(furnished.with_name("home"))


@pytest.mark.parametrize("page", [page for page in PAGES if to_run(page)])
def test_the_examples_work(page, home, request):
    if page in WITHOUT_A_STORE:
        shutil.rmtree(home / STORE)
    waiting = {text: step for (name, text), step in PREPARED.items() if name == page}
    with (
        World(home, request.getfixturevalue) as world,
        Reader(world, processes=page in AS_PROCESSES) as reader,
    ):
        for example in to_run(page):
            for text in [text for text in waiting if text in example.text]:
                reader.follow(waiting.pop(text))
            reader.follow(example)
    assert not waiting, "No example needs these any more."
