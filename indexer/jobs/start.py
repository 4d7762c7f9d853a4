"""Start our own Ray, however slow the machine is.

Ray gives each step of its start 15 to 60 s, which a busy machine overruns. The guard raises the
limits that have a setting. The two that have none are lifted here.
"""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import ray

from gtpsearch.gtp.runtimes.devices import CPU, show_only_usable_gpus, usable_cores
from gtpsearch.indexer.jobs.guard import START_SECONDS, require_guard
from gtpsearch.indexer.jobs.messages import Setup

# Ray would reserve 30% of the memory. Only a few batches of pictures are ever in flight.
_OBJECT_STORE_BYTES = 256 * 2**20
# The autoscaler, the forwarder of logs, and the server for usage statistics. They take a third of
# Ray's start, and 0.2 GB.
_UNUSED_SERVICES = ("start_monitor", "start_log_monitor", "start_api_server")
_UNUSED_PORTS = (
    "METRICS_AGENT_PORT_NAME",
    "METRICS_EXPORT_PORT_NAME",
    "DASHBOARD_AGENT_LISTEN_PORT_NAME",
    "RUNTIME_ENV_AGENT_PORT_NAME",
)


def start_here(setup: Setup, home: Path) -> Setup:
    """Gives the setup with "cpu" or "cuda" as its device."""
    require_guard()
    gpus = show_only_usable_gpus(setup.device)  # Ray would take them all.
    node_class: Any = ray._private.node.Node
    for name in _UNUSED_SERVICES:  # ray.init has no switch for them.
        setattr(node_class, name, lambda *_, **__: None)
    start_raylet = node_class.start_raylet

    def start_raylet_and_wait(node: Any, *arguments: Any, **options: Any) -> None:
        # The raylet aborts unless its agents name their ports in 15 s. -1 stands for "not in use".
        raylet: Any = ray._raylet
        for name in _UNUSED_PORTS:
            raylet.persist_port(
                node.get_session_dir_path(), node.node_id, getattr(raylet, name), -1
            )
        start_raylet(node, *arguments, **options)
        _wait_until_registered(node)

    node_class.start_raylet = start_raylet_and_wait
    ray.init(
        address="local",
        num_cpus=usable_cores(),
        num_gpus=gpus,
        resources={"TPU": 0},  # Ray asks a metadata address about any TPU that it finds.
        include_dashboard=False,
        object_store_memory=_OBJECT_STORE_BYTES,
        log_to_driver=False,
        _temp_dir=str(home),
    )
    return replace(setup, device="cuda" if gpus else CPU)


def _wait_until_registered(node: Any) -> None:
    """Ray's own wait for this ends after 30 s."""
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        if dead := node.dead_processes():
            raise RuntimeError(f"its {dead[0][0]} ended with status {dead[0][1].returncode}")
        try:
            ray._private.services.get_node(node.gcs_address, node.node_id)
        except RuntimeError:
            time.sleep(0.05)
        else:
            return
