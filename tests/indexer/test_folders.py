"""The store remembers its folders and exclusions."""

import shutil

import pytest

from gtpsearch.gtp import InputError
from gtpsearch.indexer import index, prune
from tests.helpers import clock_video, held, json_lines, run, ticks

pytestmark = pytest.mark.usefixtures("computed", "any_store")


def folders():
    return json_lines(run("status", "--json").stdout)[0]["folders"]


@pytest.mark.slow
def test_each_folder_is_brought_up_to_date_with_its_own_exclusions(library, tmp_path):
    clock_video(tmp_path / "more/c.mp4", ticks(1), shade=1)
    index(library, exclude=["deep", "*.mov"])
    index(tmp_path / "more")
    for shade, name in enumerate(["library/d.mp4", "library/e.mov", "more/deep/f.mov"]):
        clock_video(tmp_path / name, ticks(1), shade=50 + 50 * shade)
    report = index()
    assert (report.indexed, report.unchanged) == (2, 2)
    assert set(held()) == {"a.mp4", "c.mp4", "d.mp4", "f.mov"}
    assert folders() == {str(library): ["deep", "*.mov"], str(tmp_path / "more"): []}


@pytest.mark.slow
def test_a_file_that_was_named_is_followed_but_its_folder_is_not(library):
    index(library / "a.mp4", quick=True)
    clock_video(library / "a.mp4", ticks(9))
    assert (index().rough, held(), folders()) == (0, {"a.mp4": 5}, {})
    (library / "a.mp4").unlink()
    assert index().missing == 1


@pytest.mark.slow
def test_naming_a_folder_again_replaces_its_exclusions_and_says_so(library, caplog):
    index(library, exclude="deep")
    assert index(exclude="a.mp4").unchanged == 0
    assert (index(library).indexed, folders()) == (1, {str(library): []})
    assert f"No longer left out of {library}: deep" in caplog.text


def test_a_stored_file_that_is_excluded_later_is_left_alone(library, computed):
    index(library, quick=True)
    index(library, quick=True, exclude="deep")
    assert (index().rough, computed) == (1, ["a.mp4"])


@pytest.mark.slow
def test_a_folder_that_is_away_stops_nothing(library, tmp_path):
    (empty := tmp_path / "empty").mkdir()
    index([library, empty])
    shutil.rmtree(library)
    empty.rmdir()
    assert index().offline == 2
    assert "0 unchanged" in run("index").stdout


@pytest.mark.slow
def test_pruning_a_folder_forgets_it(library, tmp_path):
    (empty := tmp_path / "empty").mkdir()
    index([library, empty])
    prune(empty)
    assert folders() == {str(library): []}
    prune(library)
    with pytest.raises(InputError, match="Name a folder"):
        index()


@pytest.mark.slow
@pytest.mark.embedded
def test_without_a_store_there_is_nothing_to_update(tmp_path):
    for flags in ([], ["--watch"]):
        assert "Name a folder" in run("index", *flags, status=1).stderr
    assert not (tmp_path / "default-store").exists()
