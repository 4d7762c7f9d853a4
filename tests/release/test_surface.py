"""Whatever a release let programs use still works. Never edit a recorded surface."""

import json

import pytest

from scripts import surface

RELEASES = sorted(surface.RELEASES.glob("*.json"))


def lost(now):
    assert RELEASES
    return [
        f"{release.stem}: {loss}"
        for release in RELEASES
        for part, facts in now.items()
        for loss in surface.lost(json.loads(release.read_text())[part], facts, part)
    ]


def test_python_names_and_arguments():
    assert lost({"python": surface.python_surface()}) == []


def test_commands_and_flags():
    assert lost({"commands": surface.command_surface()}) == []


@pytest.mark.slow
def test_routes_parameters_and_json_keys(tmp_path):
    assert lost(surface.running_surface(tmp_path)) == []


def test_a_loss_is_noticed_and_a_gain_is_not():
    now = surface.python_surface()
    search = now["gtpsearch.query"]["Searcher"]["search"]["arguments"]
    search |= {"k": "5", "new": "None"}
    del search["not_"]
    assert [loss.rpartition("/")[2] for loss in lost({"python": now})] == [
        "not_: is gone",
        "k: was '10', is '5'",
    ] * len(RELEASES)
