"""How `index` computes. All of it is checked before the store is touched."""

import math
import socket
from dataclasses import dataclass
from urllib.parse import urlsplit

from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.runtimes.devices import gpu_number, resolve_device
from gtpsearch.gtp.speech import speech_folder
from gtpsearch.gtp.text import check_encoding

STALL_SECONDS = 120


@dataclass(frozen=True)
class Options:
    device: str
    exact: bool = False
    stall_seconds: float = STALL_SECONDS
    ray_address: str | None = None
    speech_model: str | None = None
    subtitle_encoding: str | None = None

    def check(self, *, quick: bool = False) -> None:
        if quick and self.speech_model is not None:
            raise InputError(
                "--quick stops before --transcribe would start. Leave one of them out."
            )
        if self.subtitle_encoding is not None:
            check_encoding(self.subtitle_encoding)
        if not 1 <= self.stall_seconds < math.inf:
            raise InputError(f"The stall time is {self.stall_seconds} s; it must be at least 1.")
        if gpu_number(self.device) is not None and self.ray_address is not None:
            raise InputError(f"A cluster uses all its GPUs. Give cuda, not {self.device}.")
        if self.ray_address is None and self.device.startswith("cuda"):
            resolve_device(self.device)
        if self.ray_address is None and self.speech_model is not None:
            speech_folder(self.speech_model)
        if self.ray_address not in (None, "auto"):
            _check_cluster(str(self.ray_address))


def _check_cluster(address: str) -> None:
    """Ray would try for minutes. And given "local", it would start one of its own, unguarded."""
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host, port = None, None
    if not (host and port and parts.netloc == address):
        raise InputError(
            'The Ray address must be its head node\'s HOST:PORT, or "auto". Ray Client (ray://) '
            "cannot be used: run this on a machine of the cluster."
        )
    try:
        socket.create_connection((host, port), timeout=10).close()
    except OSError as error:
        raise InputError(f"No Ray cluster answers at {host}:{port}: {error}") from error
