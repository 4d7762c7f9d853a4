"""PostgreSQL, S3 and two Ray nodes, each on a host of its own: python -m scripts.cluster

The hosts are network namespaces, so it needs root on Linux. It opens a shell on the head node, and
runs until that ends.
"""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
import s3fs  # type: ignore[import-untyped]
from huggingface_hub.constants import HF_HOME

from gtpsearch.indexer.jobs.guard import guarded_environment
from scripts.conda import USER, installed, running
from scripts.network import Host, network

BUCKET = "media"
PASSWORD = "dummy-database-password"
SECRET_KEY = "dummy-secret-key"

_PACKAGES = ("postgresql=18", "seaweedfs=4")
_RAY_PORT = 6379
_RAY_SETTINGS = {
    "RAY_worker_niceness": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
    # A silent node is given up after about 12 s.
    "RAY_health_check_initial_delay_ms": "0",
    "RAY_health_check_period_ms": "500",
    "RAY_health_check_timeout_ms": "2500",
    "RAY_health_check_failure_threshold": "4",
    "RAY_gcs_rpc_server_reconnect_timeout_s": "900",
}


@dataclass(frozen=True)
class Storage:
    """`environment` lets a process reach the bucket, and nothing but it."""

    database_url: str
    environment: dict[str, str]
    programs: Path


@dataclass(frozen=True)
class RayNode:
    """`folder` has its temporary files. `environment` is for a driver on its host."""

    process: psutil.Process
    folder: Path
    environment: dict[str, str]


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [one.getsockname()[1] for one in sockets]


@contextmanager
def storage(micromamba: str = "micromamba") -> Iterator[Storage]:
    """On loopback."""
    with (
        installed(micromamba, *_PACKAGES) as folder,
        _servers(folder / "env/bin", "127.0.0.1") as made,
    ):
        _make_bucket(made)
        yield made


@contextmanager
def storage_on(host: Host, programs: Path) -> Iterator[tuple[Storage, Storage]]:
    """Yields it as the other hosts reach it, and as this machine does."""
    with ExitStack() as stack:
        with host.entered():
            inside = stack.enter_context(_servers(programs, host.address))

        def from_here(address: str) -> str:
            url = httpx.URL(address)
            port = stack.enter_context(host.forwarded(url.port or 0))
            return str(url.copy_with(host="127.0.0.1", port=port))

        endpoint = {"AWS_ENDPOINT_URL": from_here(inside.environment["AWS_ENDPOINT_URL"])}
        outside = Storage(from_here(inside.database_url), inside.environment | endpoint, programs)
        _make_bucket(outside)
        yield inside, outside


@contextmanager
def _servers(programs: Path, address: str) -> Iterator[Storage]:
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o755)
        with (
            _postgres(programs, folder, address) as url,
            _seaweedfs(programs, folder, address) as environment,
        ):
            yield Storage(url, environment, programs)


def _make_bucket(made: Storage) -> None:
    endpoint = made.environment["AWS_ENDPOINT_URL"]
    client = s3fs.S3FileSystem(key="dummy", secret=SECRET_KEY, endpoint_url=endpoint)
    client.mkdir(BUCKET)
    client.pipe(f"{BUCKET}/ready", b"yes")


@contextmanager
def _postgres(programs: Path, folder: Path, address: str) -> Iterator[str]:
    (data := folder / "tables").mkdir()
    (folder / "password").write_text(PASSWORD)
    if USER:
        shutil.chown(data, USER)
    make = ["-D", data, "-U", "gtp", "-E", "UTF8", "-A", "scram-sha-256", "--no-sync"]
    subprocess.run(
        [programs / "initdb", *make, f"--pwfile={folder}/password"],  # type: ignore[list-item]
        user=USER,
        cwd=data,
        check=True,
        stdout=subprocess.DEVNULL,
    )
    (data / "pg_hba.conf").write_text("host all all samenet scram-sha-256\n")
    (port,) = free_ports(1)
    command = [programs / "postgres", "-D", data, "-h", address, "-p", port, "-k", "", "-F"]
    with running(command, lambda log: "ready to accept" in log, user=USER, cwd=data) as server:
        yield f"postgresql://gtp:{PASSWORD}@{address}:{port}/postgres"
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
def _seaweedfs(programs: Path, folder: Path, address: str) -> Iterator[dict[str, str]]:
    names = [
        f"{part}.port{kind}"
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    endpoint = f"http://{address}:{ports['s3.port']}"
    environment = {
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    settings = {
        **ports,
        **dict.fromkeys(("ip", "ip.bind"), "127.0.0.1"),
        "s3.ip.bind": address,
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

    command = [programs / "weed", "server", "-s3", *(f"-{k}={v}" for k, v in settings.items())]
    with running(command, answers, env=environment, cwd=folder):
        yield environment


def ray_address(head: Host) -> str:
    return f"{head.address}:{_RAY_PORT}"


@contextmanager
def ray_node(
    host: Host,
    head: Host,
    environment: dict[str, str],
    *,
    cpus: int = 1,
    gpus: int = 0,
    under: Sequence[object] = (),
) -> Iterator[RayNode]:
    """`ray start`, behind the guard and with a cache of its own. `under` is a command to run it."""
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gtp", dir="/tmp")))
        own = {"HF_HOME": HF_HOME, "TMPDIR": str(home), "GTPSEARCH_CACHE": str(home / "cache")}
        guarded = guarded_environment(home) | _RAY_SETTINGS | environment | own
        role = (
            ["--head", f"--port={_RAY_PORT}", "--include-dashboard=false"]
            if host == head
            else [f"--address={ray_address(head)}"]
        )
        command = [
            *(*under, sys.executable, "-P", Path(__file__).with_name("ray_start.py"), host.address),
            *("--block", *role, f"--object-store-memory={2**28}"),
            *(f"--num-cpus={cpus}", f"--num-gpus={gpus}"),
            '--resources={"TPU": 0}',  # Ray asks a metadata address about any TPU that it finds.
        ]
        started = running(command, lambda log: "runtime started" in log, env=guarded, cwd=home)
        with host.entered():
            process = stack.enter_context(started)
        yield RayNode(process, home, guarded | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1"})


def main() -> None:
    with (
        installed("micromamba", *_PACKAGES) as folder,
        network(3) as (servers, head, other),
        storage_on(servers, folder / "env/bin") as (made, _),
        ray_node(head, head, made.environment) as node,
        ray_node(other, head, made.environment),
        head.entered(),
    ):
        print(
            f"gtpsearch index VIDEOS --blobs s3://{BUCKET}/blobs --ray-address {ray_address(head)}"
        )
        environment = node.environment | {"GTPSEARCH_STORE": made.database_url}
        subprocess.run([os.environ.get("SHELL", "sh")], env=environment, check=False)


if __name__ == "__main__":
    main()
