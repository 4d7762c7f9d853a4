"""The lists of dependencies for small installs."""

import sys

import pytest
from packaging.requirements import Requirement

from tests.helpers import PROJECT, ROOT, run


def listed(*arguments, **options):
    """-S hides all installed packages, as in a new environment."""
    return run(
        "-S", ROOT / "scripts/requirements.py", *arguments, program=sys.executable, **options
    )


def names(lines, machine="x86_64"):
    parsed = map(Requirement, lines)
    here = {"platform_machine": machine}
    return {one.name for one in parsed if not one.marker or one.marker.evaluate(here)}


@pytest.mark.parametrize(
    ("kind", "left_out"),
    [("full", set()), ("cpu", {"torch"}), ("query", {"torch", "ray", "matplotlib"})],
)
def test_a_list_lacks_only_what_it_leaves_out(kind, left_out, tmp_path):
    lines = listed(kind, cwd=tmp_path).stdout.splitlines()
    assert names(lines) ^ names(PROJECT["project"]["dependencies"]) == left_out


@pytest.mark.parametrize("machine", ["x86_64", "AMD64", "aarch64", "arm64", "ppc64le", "riscv64"])
def test_every_processor_gets_one_runtime(machine):
    found = names(listed("query").stdout.splitlines(), machine)
    assert len(found & {"torch", "onnxruntime"}) == 1


def test_extras_are_added():
    lines = listed("cpu", "--extras", "cluster,mcp").stdout.splitlines()
    extras = PROJECT["project"]["optional-dependencies"]
    assert {*extras["cluster"], *extras["mcp"]} < set(lines)


@pytest.mark.parametrize(
    ("extra", "message"), [("speech", "needs torch, so use full"), ("gpu", "no extra 'gpu'")]
)
def test_an_extra_that_would_not_work_is_refused(extra, message):
    done = listed("cpu", "--extras", extra, status=2)
    assert message in done.stderr
    assert not done.stdout
