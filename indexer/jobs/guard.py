"""Keep the Ray that we start on this machine, and silent.

By default Ray listens on the machine's network address, and asks the cloud metadata addresses
even when usage statistics and the dashboard are off.
"""

import os
import site
from pathlib import Path

_SWITCHES = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, this makes Ray use loopback on every system. It is read on import.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}
# Storage clients look for these in the home folder, so the private one links to the user's.
_CREDENTIAL_FOLDERS = (".aws", ".azure", ".config/fsspec", ".config/gcloud", ".ssh")
# Ray skips the metadata probe when the home folder holds this file.
_CLUSTER_CONFIG = "ray_bootstrap_config.yaml"


def guarded_environment(home: Path, cluster: str | None = None) -> dict[str, str]:
    """The environment for Ray's processes, with `home` as their private home folder.

    To join a `cluster` we start none of Ray's servers, and need the user's settings for it.
    """
    (home / _CLUSTER_CONFIG).write_text("{}")
    # A user's own Ray settings, such as RAY_ADDRESS, are for their own cluster.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    if cluster is not None:
        environment = dict(os.environ)
    if search_path := environment.get("PYTHONPATH"):
        folders = (str(Path(folder).absolute()) for folder in search_path.split(os.pathsep))
        environment["PYTHONPATH"] = os.pathsep.join(folders)
    if cluster is not None:
        return {**environment, "RAY_USAGE_STATS_ENABLED": "0"}
    for name in _CREDENTIAL_FOLDERS:
        if os.path.isdir(real := Path.home() / name):
            (home / name).parent.mkdir(exist_ok=True)
            (home / name).symlink_to(real, target_is_directory=True)
    return {
        **environment,
        **_SWITCHES,
        "HOME": str(home),
        "USERPROFILE": str(home),
        "PYTHONUSERBASE": site.getuserbase(),  # `pip install --user` lives under the real home.
    }


def require_guard() -> None:
    switched = all(os.environ.get(name) == value for name, value in _SWITCHES.items())
    if not (switched and (Path.home() / _CLUSTER_CONFIG).is_file()):
        raise RuntimeError("Ray must be started in guarded_environment().")
