"""PostgreSQL, S3 and two Ray nodes, all on loopback: python -m scripts.cluster

It prints the settings for another shell, and runs until Ctrl-C.
"""

import secrets
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
import s3fs  # type: ignore[import-untyped]
from huggingface_hub.constants import HF_HOME

from gtpsearch.indexer.jobs.guard import guarded_environment
from scripts.conda import USER, installed, running

BUCKET = "media"
PASSWORD = "dummy-database-password"
SECRET_KEY = "dummy-secret-key"
RAY_SETTINGS = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
}
"""For the nodes, and for a driver that joins them."""


@dataclass(frozen=True)
class Storage:
    """`environment` lets a process reach the bucket, and nothing but it."""

    database_url: str
    environment: dict[str, str]


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [one.getsockname()[1] for one in sockets]


@contextmanager
def storage(micromamba: str = "micromamba") -> Iterator[Storage]:
    with (
        installed(micromamba, "postgresql=18", "seaweedfs=4") as folder,
        _postgres(folder) as url,
        _seaweedfs(folder) as environment,
    ):
        yield Storage(url, environment)


@contextmanager
def _postgres(folder: Path) -> Iterator[str]:
    (data := folder / "tables").mkdir()
    (folder / "password").write_text(PASSWORD)
    if USER:
        shutil.chown(data, USER)
    make = ["-D", data, "-U", "gtp", "-E", "UTF8", "-A", "scram-sha-256", "--no-sync"]
    subprocess.run(
        [folder / "env/bin/initdb", *make, f"--pwfile={folder}/password"],  # type: ignore[list-item]
        user=USER,
        cwd=data,
        check=True,
        stdout=subprocess.DEVNULL,
    )
    (port,) = free_ports(1)
    command = [
        folder / "env/bin/postgres",
        "-D",
        data,
        "-h",
        "127.0.0.1",
        "-p",
        port,
        "-k",
        "",
        "-F",
    ]
    with running(command, lambda log: "ready to accept" in log, user=USER, cwd=data) as server:
        yield f"postgresql://gtp:{PASSWORD}@127.0.0.1:{port}/postgres"
        server.send_signal(signal.SIGINT)  # Killed, it would leave its shared memory behind.
        server.wait(60)


@contextmanager
def pgbouncer(program: str, database_url: str, pool_mode: str) -> Iterator[str]:
    """Yields the URL of the same database, through the pooler."""
    server_port, (port,) = httpx.URL(database_url).port, free_ports(1)
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o755)
        (folder / "users").write_text(f'"gtp" "{PASSWORD}"\n')
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={server_port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = plain\nauth_file = {folder / 'users'}\npool_mode = {pool_mode}\n"
            # So that nothing passes by the luck of getting the same session again.
            "server_reset_query_always = 1\nserver_round_robin = 1\n"
        )
        command = [program, *(["-u", USER] if USER else []), folder / "pgbouncer.ini"]
        with running(command, lambda log: "process up" in log):
            yield str(httpx.URL(database_url).copy_with(port=port))


@contextmanager
def _seaweedfs(folder: Path) -> Iterator[dict[str, str]]:
    names = [
        f"{part}.port{kind}"
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    environment = {
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    settings = {
        **ports,
        **dict.fromkeys(("ip", "ip.bind", "s3.ip.bind"), "127.0.0.1"),
        "s3.port.iceberg": 0,
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 64,
        "volume.max": 100,
        "volume.minFreeSpace": "10MiB",
        "dir": folder,
    }

    def answers(_: str) -> bool:
        with suppress(httpx.TransportError):
            return httpx.get(endpoint, trust_env=False).status_code < 500
        return False

    command = [
        folder / "env/bin/weed",
        "server",
        "-s3",
        *(f"-{k}={v}" for k, v in settings.items()),
    ]
    with running(command, answers, env=environment, cwd=folder):
        client = s3fs.S3FileSystem(key="dummy", secret=SECRET_KEY, endpoint_url=endpoint)
        client.mkdir(BUCKET)
        client.pipe(f"{BUCKET}/ready", b"yes")
        yield environment


@contextmanager
def ray_cluster(environment: dict[str, str]) -> Iterator[tuple[str, psutil.Process]]:
    """Yields the head's address, and the other node. Each has one core and a cache of its own."""
    said: list[str] = []

    def ready(log: str) -> list[str]:
        said[:] = log.partition("Ready:")[2].split()[:2]
        return said

    with tempfile.TemporaryDirectory(prefix="gtp", dir="/tmp") as home:
        guarded = (
            guarded_environment(Path(home)) | RAY_SETTINGS | environment | {"HF_HOME": HF_HOME}
        )
        program = Path(__file__).with_name("two_nodes.py")
        with running([sys.executable, "-P", program], ready, env=guarded, cwd=home):
            yield said[0], psutil.Process(int(said[1]))


def main() -> None:
    with storage() as made, ray_cluster(made.environment) as (address, _):
        settings = {**made.environment, "GTPSEARCH_STORE": made.database_url, **RAY_SETTINGS}
        for name, value in settings.items():
            print(f"export {name}={shlex.quote(value)}")
        print(
            f"gtpsearch index VIDEOS --blobs s3://{BUCKET}/blobs --ray-address {address}",
            flush=True,
        )
        with suppress(KeyboardInterrupt):
            signal.pause()


if __name__ == "__main__":
    main()
