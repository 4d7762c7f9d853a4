"""The test of the examples can fail, and keeps to its own folder and servers."""

import pytest

from gtpsearch.gtp.errors import GtpSearchError
from tests.docs.pages import examples
from tests.docs.places import RefusedError, refuse_strays
from tests.docs.reader import Reader
from tests.docs.world import World


@pytest.fixture
def follow(tmp_path):
    with World(tmp_path, fixture=None) as world, Reader(world) as reader:

        def follow(body, language="sh"):
            for example in examples(f"```{language}\n{body}\n```"):
                reader.follow(example)

        yield follow


def test_a_page_is_one_shell(follow, tmp_path):
    follow("A='a # b'  # It's a comment.\nmkdir ~/in && cd in\necho \"$A\" \\\n  '\nc' > out")
    assert (tmp_path / "in/out").read_text() == "a # b \nc\n"


@pytest.mark.parametrize(
    ("command", "error", "message"),
    [
        ("gtpsearch status --wrong", AssertionError, "status 2"),
        ("gtpsearch collections show Trip", GtpSearchError, "No videos are indexed"),
        ("gtpsearch query $UNSET", AssertionError, "unbound variable"),
        ("curl https://example.com/missing.mp4", AssertionError, "404"),
        ("echo --out film.mp4", AssertionError, "did not write film.mp4"),
        ("cat missing | cat", AssertionError, "status 1"),
        ("echo && unheard-of", RefusedError, "not among the programs"),
        ("echo http://127.0.0.1:9200", RefusedError, "outside the test's world"),
        ("gtpsearch serve --help | cat", RefusedError, "a line to itself"),
    ],
)
def test_a_wrong_command_fails(follow, command, error, message):
    with pytest.raises(error, match=message):
        follow(command)


def test_wrong_python_fails(follow):
    with pytest.raises(ImportError):
        follow("from gtpsearch.query import Seeker", "python")
    with pytest.raises(RefusedError):
        follow("print('/var/videos')", "python")


@pytest.mark.parametrize(
    "word",
    [
        "https://example.org/a.mp4",
        "http://127.0.0.1:8765/api",
        "http://127.0.0.1:1234@example.org",
        "127.0.0.1:9200/media",
        "localhost/media",
        "192.0.2.1",
        "db.internal",
        "head:6379",
        "s3://other/a.mp4",
        "file:///var/videos",
        "/",
        "/world2/a.mp4",
        "/world/../var",
        "../videos",
        "~someone/Videos",
        "--store=/var/store",
        '{"paths": ["/world/a", "/var/b"]}',
    ],
)
def test_a_stray_host_or_path_is_refused(word):
    own = ["http://127.0.0.1:1234/a?b=c", "/world/a.mp4", "~/Videos", "$API/exports", "1:30"]
    refuse_strays(own, "/world", {"http://127.0.0.1:1234"})
    with pytest.raises(RefusedError):
        refuse_strays([word], "/world", {"http://127.0.0.1:1234"})
