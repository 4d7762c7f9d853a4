"""An example is either run, or listed in not_run.py and checked."""

import re

import pytest

from tests.docs.not_run import NOT_RUN, check, is_listed
from tests.docs.pages import PAGES, blocks, examples
from tests.docs.reader import unknown_programs

_NOT_COMMANDS = {"", "text", "json", "html", "js", "nginx", "ini", "yaml", "toml"}


@pytest.mark.parametrize("page", PAGES)
def test_each_example_is_run_or_checked(page):
    markdown = PAGES[page].read_text()
    for language, body in blocks(markdown):
        assert language in {"sh", "python", *_NOT_COMMANDS}
        if language in ("", "text"):
            assert not re.match(r"(\$|gtpsearch|curl|pip) [a-z-]", body), "Mark commands as sh."
    for example in examples(markdown):
        if is_listed(example):
            check(example.text, markdown)
        elif example.language == "sh":
            assert not unknown_programs(example.text), f"Neither run nor listed: {example.text}"


def test_no_entry_is_stale():
    texts = [one.text for page in PAGES.values() for one in examples(page.read_text())]
    assert [start for start in NOT_RUN if not any(re.match(start, text) for text in texts)] == []


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ('pip install ".[speach]"', "no extra speach"),
        ("pip install ./gtpsearch", "neither the project"),
        ("pip install --no-dep .", "no --no-dep"),
        ("python -m benchmarks.fitting.banks", "no module"),
        ("python -m benchmarks.fitting.head DATA", "takes 3 to 3 arguments"),
        ("scripts/test tests/fuz", "no file tests/fuz"),
        ("pip install -r needs.txt", "Nothing writes needs.txt"),
        (". demo/.venv/bin/activate", "Nothing makes"),
        ("docker build -f deploy/Dockerfile .", "no file deploy/Dockerfile"),
        ("docker compose -f deploy/compose.yaml run indexer", "no service indexer"),
        ("sudo systemctl enable --now gtp", "no file deploy/gtp.service"),
        ("scripts/tests", "no program"),
    ],
)
def test_a_wrong_example_fails_its_check(command, message):
    with pytest.raises(AssertionError, match=message):
        check(command)
