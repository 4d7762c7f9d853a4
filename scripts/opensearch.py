"""A real, throwaway OpenSearch on loopback, for tests and benchmarks. It comes from conda-forge."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PACKAGE = "opensearch=3.5"


@contextmanager
def opensearch(micromamba: str = "micromamba") -> Iterator[str]:
    """Yields its URL."""
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        channel = ["--override-channels", "--channel", "conda-forge"]
        create = [micromamba, "create", "--quiet", "--yes", *channel, "--prefix", name + "/env"]
        subprocess.run([*create, PACKAGE], check=True)
        home = shutil.copytree(folder / "env/libexec/opensearch", folder / "home")
        (home / "plugins").mkdir(exist_ok=True)
        for path in [home, *home.rglob("*")] if user else []:
            shutil.chown(path, "nobody")
        settings = {
            "discovery.type": "single-node",
            "network.host": "127.0.0.1",
            "http.port": "0",
            "transport.port": "0",
            "node.portsfile": "true",
            "cluster.routing.allocation.disk.threshold_enabled": "false",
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
        log, ports = folder / "log", home / "logs/http.ports"
        with (
            log.open("wb") as output,
            subprocess.Popen(
                command, cwd=home, env=environment, user=user, stdout=output, stderr=output
            ) as server,
        ):
            try:
                deadline = time.monotonic() + 300
                while not ports.exists():
                    if server.poll() is not None or time.monotonic() > deadline:
                        raise RuntimeError(f"OpenSearch did not start:\n{log.read_text()[-3000:]}")
                    time.sleep(0.2)
                yield f"http://{ports.read_text().split()[0]}"
            finally:
                server.kill()
