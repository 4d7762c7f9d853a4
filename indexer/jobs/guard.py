"""Keep the Ray that we start on this machine, and silent.

By default Ray listens on the machine's network address, and asks the cloud metadata addresses
even when usage statistics and the dashboard are off.
"""

import os
import site
from pathlib import Path

import psutil

START_SECONDS = 900
"""How long each step of Ray's start may take."""

_OVERLOAD_PER_CORE = 4
_SWITCHES = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "",  # The head of `ray start` would report that they are off.
    # Despite its name, this makes Ray use loopback on every system. It is read on import.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}
# A busy machine overruns Ray's own limits. Among the processes of one machine, none need be short.
_TIME_LIMITS = {
    "RAY_agent_register_timeout_ms": 1000 * START_SECONDS,
    "RAY_gcs_rpc_server_connect_timeout_s": START_SECONDS,
    "RAY_gcs_server_port_wait_time_s": START_SECONDS,
    "RAY_gcs_server_request_timeout_seconds": START_SECONDS,
    "RAY_py_gcs_connect_timeout_s": START_SECONDS,
    "RAY_health_check_timeout_ms": 1000 * START_SECONDS,
    "RAY_raylet_client_num_connect_attempts": START_SECONDS,  # One a second.
    "RAY_worker_register_timeout_seconds": START_SECONDS,
}
# Storage clients look for these in the home folder, so the private one links to the user's. Where
# no link can be made, as by an ordinary user of Windows, these variables lead to what is in them.
_CREDENTIAL_FOLDERS = {
    ".aws": {"AWS_SHARED_CREDENTIALS_FILE": "credentials", "AWS_CONFIG_FILE": "config"},
    ".azure": {"AZURE_CONFIG_DIR": ""},
    ".config/fsspec": {"FSSPEC_CONFIG_DIR": ""},
    ".config/gcloud": {"CLOUDSDK_CONFIG": ""},
    ".ssh": {},
}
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
    for name, variables in _CREDENTIAL_FOLDERS.items():
        if os.path.isdir(real := Path.home() / name):
            (home / name).parent.mkdir(exist_ok=True)
            try:
                (home / name).symlink_to(real, target_is_directory=True)
            except OSError:
                for variable, file in variables.items():
                    environment.setdefault(variable, str(real / file))
    return {
        **environment,
        **_SWITCHES,
        # At Ray's low priority, workers would get next to no time.
        **({"RAY_worker_niceness": "0"} if is_overloaded() else {}),
        **{name: str(limit) for name, limit in _TIME_LIMITS.items()},
        "HOME": str(home),
        "USERPROFILE": str(home),
        "PYTHONUSERBASE": site.getuserbase(),  # `pip install --user` lives under the real home.
    }


def is_overloaded() -> bool:
    """By far more than our own work."""
    return psutil.getloadavg()[0] > _OVERLOAD_PER_CORE * (os.cpu_count() or 1)


def require_guard() -> None:
    switched = all(os.environ.get(name) == value for name, value in _SWITCHES.items())
    if not (switched and (Path.home() / _CLUSTER_CONFIG).is_file()):
        raise RuntimeError("Ray must be started in guarded_environment().")
