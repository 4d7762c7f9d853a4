"""The two main commands, installed outside the checkout."""

import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from tests.helpers import ROOT, json_lines, run

pytestmark = pytest.mark.slow


def pip(*arguments, python=sys.executable):
    run("-m", "pip", *arguments, "--quiet", "--no-deps", "--no-build-isolation", program=python)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A commit of the working tree as it is now."""
    folder = tmp_path_factory.mktemp("repository")
    listed = run("ls-files", "-z", "-co", "--exclude-standard", program="git", cwd=ROOT).stdout
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "Test"]):
        subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True)
    return folder


def wheel(repository, folder):
    pip("wheel", repository, "--wheel-dir", folder)
    (path,) = folder.glob("*.whl")
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
    assert {name.split("/")[0] for name in names if ".dist-info" not in name} == {"gtpsearch"}
    assert sum(name.endswith("py.typed") for name in names) == 4
    return path


def git_url(repository, folder):
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_index_and_query(source, repository, corpus, tmp_path):
    venv.create(tmp_path / "venv", symlinks=True)
    python, command = tmp_path / "venv/bin/python", tmp_path / "venv/bin/gtpsearch"
    # The dependencies are borrowed. Their folder's own .pth files are not read, so the editable
    # install of this checkout stays out of sight.
    packages = Path(sysconfig.get_path("purelib", vars={"base": tmp_path / "venv"}))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    pip("install", "--ignore-installed", source(repository, tmp_path), python=python)
    where = "import gtpsearch.gtp as m; print(m.__file__)"
    assert run("-c", where, program=python, cwd=tmp_path).stdout.startswith(str(packages))

    run("index", corpus / "photos", program=command, cwd=tmp_path)
    done = run("query", "a smiling astronaut", "--json", program=command, cwd=tmp_path)
    (result,) = json_lines(done.stdout)[0]["results"]
    assert Path(result["thumbnail"]).stat().st_size > 1000
