"""Two Ray nodes on loopback, for `scripts.cluster`, which runs this behind the guard.

`ray start` will not add a node while Ray is held to loopback, so this uses Ray's own helper for
clusters on one machine. It prints the head's address and the other node's process.
"""

import os
import signal
from pathlib import Path
from typing import Any

from gtpsearch.indexer.jobs.guard import require_guard


def main() -> None:
    require_guard()
    from ray.cluster_utils import Cluster

    cluster: Any = Cluster()
    quick_to_notice = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 1000}
    for name, own in (("head", {"_system_config": quick_to_notice}), ("other", {})):
        ((folder := Path.home() / name) / "ray").mkdir(parents=True)
        os.environ["TMPDIR"] = os.environ["GTPSEARCH_CACHE"] = str(folder)
        node = cluster.add_node(
            num_cpus=1,
            num_gpus=int(name == "head"),  # As Ray counts on a Mac, where torch has no CUDA.
            resources={"TPU": 0},
            object_store_memory=2**28,
            include_dashboard=False,
            node_ip_address="127.0.0.1",
            temp_dir=str(Path.home()),
            **own,
        )
    print("Ready:", cluster.address, node.all_processes["raylet"][0].process.pid, flush=True)
    signal.pause()


if __name__ == "__main__":
    main()
