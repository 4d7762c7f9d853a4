"""The checks on the project itself."""

import ast
import importlib
import itertools
import re
import shutil
import sys
from importlib.metadata import packages_distributions

from gtpsearch.gtp.head.file import SHIPPED_HEAD
from scripts import cli_reference, python_reference
from tests.helpers import GTPSEARCH, PROJECT, ROOT, run

LAYERS = ("gtp", "indexer", "query", "integrations")
SOURCES = [file for layer in LAYERS for file in (ROOT / layer).rglob("*.py")]


def imports(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def test_the_import_check_catches_what_it_should(tmp_path):
    for layer in LAYERS:
        shutil.copytree(ROOT / layer, tmp_path / "gtpsearch" / layer)
    faults = {
        "gtp/files.py": "import av",
        "gtp/text.py": "import gtpsearch.query.result",
        "indexer/store/clips.py": "import gtpsearch.indexer.jobs.pool",
        "query/picker.py": "def f():\n    import sqlalchemy",
    }
    for name, line in faults.items():
        with (tmp_path / "gtpsearch" / name).open("a") as file:
            print(line, file=file)
    done = run(
        *("--config", ROOT / ".importlinter", "--no-cache"),
        program=GTPSEARCH.with_name("lint-imports"),
        cwd=tmp_path,
        status=1,
    )
    for contract in ("no search", "The four packages", "Inside indexer", "stays in the store"):
        assert f"{contract} BROKEN" in done.stdout


def test_every_imported_package_is_declared():
    extras = PROJECT["project"]["optional-dependencies"].values()
    lines = itertools.chain(PROJECT["project"]["dependencies"], *extras)
    declared = {re.split("[<>=]", line)[0] for line in lines}
    modules = {name.split(".")[0] for file in SOURCES for name in imports(file)}
    providers = packages_distributions()
    for module in modules - sys.stdlib_module_names - {"gtpsearch"}:
        assert {name.lower().replace("_", "-") for name in providers[module]} & declared, module


def test_every_folder_of_source_is_packaged():
    folders = {".".join(("gtpsearch", *file.parent.relative_to(ROOT).parts)) for file in SOURCES}
    assert folders == set(PROJECT["tool"]["setuptools"]["packages"])


def test_the_command_reference_is_current():
    assert cli_reference.PAGE.read_text() == cli_reference.reference()


def test_the_python_reference_is_current():
    assert python_reference.PAGE.read_text() == python_reference.reference()


def test_the_docs_list_exactly_the_public_names():
    rows = re.findall(
        r"^\| `(gtpsearch\.[\w.]+)` \|(.*)", (ROOT / "docs/python.md").read_text(), re.M
    )
    assert len(rows) == 4
    for package, names in rows:
        assert set(re.findall(r"`(\w+)`", names)) == set(importlib.import_module(package).__all__)


def test_links_between_the_docs_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (file or page.name)
            assert target.exists(), (page, file)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                anchors = {re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings}
                assert anchor in anchors, (page, file, anchor)


def test_the_shipped_head_is_small():
    assert SHIPPED_HEAD.stat().st_size < 20e6
