"""`ray start` on one address, for `scripts.cluster`, which runs this behind the guard.

The guard keeps Ray from looking for its own address, which it does by connecting a socket to a
public name server. But `ray start` then refuses to join a cluster, so here it is told the address.
"""

import sys
from typing import Any

from gtpsearch.indexer.jobs.guard import require_guard

# They only slow the start. The server with the usage module stays, to show that the guard holds it.
_UNUSED_SERVICES = ("start_monitor", "start_log_monitor", "start_ray_client_server")


def main(address: str, *arguments: str) -> None:
    require_guard()
    import ray.scripts.scripts

    private: Any = ray._private
    private.ray_constants.ENABLE_RAY_CLUSTER = True
    private.services.node_ip_address_from_perspective = lambda *_: address
    for name in _UNUSED_SERVICES:
        setattr(private.node.Node, name, lambda *_, **__: None)
    ray.scripts.scripts.cli(["start", f"--node-ip-address={address}", *arguments])


if __name__ == "__main__":
    main(*sys.argv[1:])
