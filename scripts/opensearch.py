"""A real, throwaway OpenSearch on loopback, for tests and benchmarks. It comes from conda-forge."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from scripts.conda import USER, installed, running

PACKAGE = "opensearch=3.5"


@contextmanager
def opensearch(
    micromamba: str = "micromamba", more_settings: Mapping[str, str] | None = None
) -> Iterator[str]:
    """Yields its URL."""
    with installed(micromamba, PACKAGE) as folder:
        home = shutil.copytree(folder / "env/libexec/opensearch", folder / "home")
        (home / "plugins").mkdir(exist_ok=True)
        for path in [home, *home.rglob("*")] if USER else []:
            shutil.chown(path, "nobody")
        settings = {
            "discovery.type": "single-node",
            "network.host": "127.0.0.1",
            "http.port": "0",
            "transport.port": "0",
            "node.portsfile": "true",
            "cluster.routing.allocation.disk.threshold_enabled": "false",
            **(more_settings or {}),
        }
        environment = {
            "PATH": os.defpath,
            "OPENSEARCH_JAVA_HOME": str(folder / "env/lib/jvm"),
            "OPENSEARCH_JAVA_OPTS": "-Xms512m -Xmx512m",
            "OPENSEARCH_TMPDIR": str(home / "logs"),
        }
        command = [
            str(home / "bin/opensearch"),
            *(f"-E{key}={value}" for key, value in settings.items()),
        ]
        ports = home / "logs/http.ports"
        with running(command, lambda _: ports.exists(), cwd=home, env=environment, user=USER):
            yield f"http://{ports.read_text().split()[0]}"
