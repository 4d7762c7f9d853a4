"""Drives that `os.path.ismount` does not know, and the system's own."""

import shutil
from types import SimpleNamespace

import psutil
import pytest

from gtpsearch.indexer import index, prune
from gtpsearch.indexer.sources import mounts
from gtpsearch.indexer.sources.files import SourceFile, absent_files


@pytest.fixture
def mounted(monkeypatch):
    """Sets the system's table of mounts."""

    def set_table(*folders):
        table = [SimpleNamespace(mountpoint=str(folder)) for folder in folders]
        monkeypatch.setattr(psutil, "disk_partitions", lambda all: table)
        mounts._listed_mounts.cache_clear()

    yield set_table
    mounts._listed_mounts.cache_clear()


@pytest.mark.parametrize(("folder", "offline"), [("", 2), ("deep", 1), ("deep/er", 1)])
@pytest.mark.parametrize("was_known", [True, False], ids=["new store", "older store"])
def test_a_bind_mount_that_has_gone_is_offline(
    library, computed, mounted, folder, offline, was_known
):
    if not was_known:
        index(library)
    mounted(library / folder)
    index(library)
    mounted()
    shutil.rmtree(library / folder)
    (library / folder).mkdir()
    (library / folder / "under the mount.txt").touch()
    report = index()
    assert (report.offline, report.missing) == (offline, 0)
    assert (prune().files, prune().offline) == ([], offline)


def test_a_file_deleted_from_a_bind_mount_is_missing(library, computed, mounted):
    mounted(library)
    index(library)
    (library / "a.mp4").unlink()
    assert prune().files == [library / "a.mp4"]


@pytest.mark.parametrize(("mount", "is_missing"), [("E:\\", True), ("home", True), ("F:\\", False)])
def test_the_systems_drive_needs_no_other_video_to_vouch(
    library, mounted, monkeypatch, mount, is_missing
):
    monkeypatch.setenv("SYSTEMDRIVE", "E:")
    monkeypatch.setenv("HOME", str(library))
    mounted(library.parent)
    mount = str(library.parent) if mount == "home" else mount
    absent = absent_files([SourceFile(library / "gone.mp4", 1, 1, str(library), mount)])
    assert (len(absent.missing), len(absent.offline)) == (is_missing, not is_missing)
