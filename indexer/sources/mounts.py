"""Where the drive that holds a file is mounted."""

import os
import sys
from functools import lru_cache
from pathlib import Path

from cachetools.func import ttl_cache


def mount_of(path: Path, device: int) -> str:
    folder = (path.resolve() if path.is_symlink() else path).parent
    return _mount_above(folder, device, _listed_mounts())


def system_mounts() -> set[str]:
    """Those of the system and of the user's home. No other drive takes their place."""
    home = Path(os.path.expanduser("~"))  # noqa: PTH111 (pathlib raises if there is none)
    own = {_mount_above(home, 0, _listed_mounts())} if home.is_absolute() else set()
    return {"/", f"{os.environ.get('SYSTEMDRIVE', 'C:')}\\", *own}


@lru_cache(64)
def _mount_above(folder: Path, _device: int, listed: frozenset[str]) -> str:
    real = folder.resolve()
    mounts = (one for one in (real, *real.parents) if str(one) in listed or os.path.ismount(one))
    return str(next(mounts, real.anchor))


@ttl_cache(ttl=0.1)
def _listed_mounts() -> frozenset[str]:
    """`ismount` looks for another device, so it misses Linux's bind mounts of the same disk."""
    import psutil

    try:
        mounts = psutil.disk_partitions(all=True) if sys.platform == "linux" else ()
    except OSError:  # A sandbox may hide the table.
        mounts = ()
    return frozenset(mount.mountpoint for mount in mounts)
