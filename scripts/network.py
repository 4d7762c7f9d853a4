"""Hosts with addresses of their own, as Linux network namespaces. It needs root and iproute2.

The switch is in a namespace too, and no host has a route out. This machine's own network is left
as it is.
"""

import ctypes
import os
import socket
import socketserver
import subprocess
import threading
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

_SUBNET = "192.0.2"  # Reserved for documentation.
_CLONE_NEWNET = 0x40000000


class NoNamespacesError(Exception):
    """This user or this system cannot make them."""


@dataclass(frozen=True)
class Host:
    namespace: str
    address: str
    switch: str
    port: str

    @contextmanager
    def entered(self) -> Iterator[None]:
        """The sockets, processes and threads that this thread makes meanwhile stay on the host."""
        with (
            Path("/proc/thread-self/ns/net").open("rb") as own,
            Path("/run/netns", self.namespace).open("rb") as other,
        ):
            _enter(other.fileno())
            try:
                yield
            finally:
                _enter(own.fileno())

    def set_link(self, *, up: bool) -> None:
        """At the switch, so that packets vanish and neither side is told."""
        _ip(
            "-n",
            self.switch,
            "link",
            "set",
            self.port,
            *(["master", "lan"] if up else ["nomaster"]),
        )

    def set_reach(self, other: "Host", *, up: bool) -> None:
        """Lose only what this host sends to the other."""
        change = ["del"] if up else ["replace", "lladdr", "02:00:00:00:00:00"]
        _ip("-n", self.namespace, "neighbour", *change, "to", other.address, "dev", "eth0")

    @contextmanager
    def forwarded(self, port: int) -> Iterator[int]:
        """Yields a port on this machine's loopback that leads in to one of the host's."""
        entered, address = self.entered, (self.address, port)

        class Handler(socketserver.BaseRequestHandler):
            def handle(self) -> None:
                with entered(), socket.create_connection(address) as inner:
                    threading.Thread(target=_pump, args=(inner, self.request), daemon=True).start()
                    _pump(self.request, inner)

        with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
            server.daemon_threads = True
            threading.Thread(target=server.serve_forever, daemon=True).start()
            try:
                yield server.server_address[1]
            finally:
                server.shutdown()


@contextmanager
def network(count: int) -> Iterator[list[Host]]:
    """So many hosts on one switch."""
    switch = f"gtp-{uuid.uuid4().hex[:8]}"
    hosts = [Host(f"{switch}-{n}", f"{_SUBNET}.{n}", switch, f"p{n}") for n in range(1, count + 1)]
    with ExitStack() as stack:
        try:
            for name in (switch, *(host.namespace for host in hosts)):
                _ip("netns", "add", name)
                stack.callback(_ip, "netns", "delete", name)
            _ip("-n", switch, "link", "add", "name", "lan", "up", "type", "bridge")
        except subprocess.CalledProcessError as error:
            raise NoNamespacesError(f"Cannot make network namespaces: {error.stderr}") from error
        for host in hosts:
            peer = ("peer", "name", "eth0", "netns", host.namespace)
            _ip("-n", switch, "link", "add", "name", host.port, "up", "type", "veth", *peer)
            _ip("-n", host.namespace, "address", "add", f"{host.address}/24", "dev", "eth0")
            for device in ("lo", "eth0"):
                _ip("-n", host.namespace, "link", "set", device, "up")
            host.set_link(up=True)
        yield hosts


def _ip(*arguments: str) -> None:
    subprocess.run(["ip", *arguments], check=True, capture_output=True, text=True)


def _enter(namespace: int) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(namespace, _CLONE_NEWNET):
        raise OSError(number := ctypes.get_errno(), os.strerror(number))


def _pump(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(2**16):
            target.sendall(data)
        target.shutdown(socket.SHUT_RDWR)
