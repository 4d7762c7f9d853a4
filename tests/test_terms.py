"""docs/terms.md names everything whose terms a user has to know."""

import itertools
import re

from tests.helpers import PROJECT, ROOT

PAGE = (ROOT / "docs/terms.md").read_text(encoding="utf-8")


def test_every_dependency_is_named():
    project = PROJECT["project"]
    lines = itertools.chain(project["dependencies"], *project["optional-dependencies"].values())
    names = {re.split(r"[^\w.-]", line)[0] for line in lines}
    assert names
    assert {name for name in names if f"`{name}`" not in PAGE} == set()


def test_every_shipped_weights_file_is_named():
    """A row of a table gives the file's path, or its name and its folder."""
    files = [file.relative_to(ROOT) for file in ROOT.glob("gtp/**/weights/**/*") if file.is_file()]
    rows = [set(re.findall(r"`([^`]+)`", line)) for line in PAGE.splitlines()]

    def is_named(file):
        apart = {file.name, f"{file.parent.as_posix()}/"}
        return any(file.as_posix() in row or apart <= row for row in rows)

    assert files
    assert [file for file in files if not is_named(file)] == []
