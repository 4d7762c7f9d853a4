"""The names of the files in a store, and the size of its proxy videos."""

import re

from gtpsearch.gtp.errors import InputError

DATABASE_NAME = "gtpsearch.db"
URL_KEY_NAME, MIN_KEY_CHARACTERS = "url.key", 32
PROXIES_FOLDER, UPLOADS_FOLDER = "proxies", "uploads"
PROXY_VIDEO_NAME = re.compile(rf"{PROXIES_FOLDER}/([0-9a-f]{{2}})/(\1[0-9a-f]{{18}})\.mp4$")

PROXY_HEIGHT = 240
"""The short side, as in "240p"."""
MIN_HEIGHT, MAX_HEIGHT = 32, 1080
"""Of proxy videos and thumbnails."""


def check_height(height: int | None, name: str = "height") -> None:
    if height is not None and height not in range(MIN_HEIGHT, MAX_HEIGHT + 1, 2):
        raise InputError(
            f"The {name} is {height!r}; it must be even, and from {MIN_HEIGHT} to {MAX_HEIGHT}."
        )


def proxy_video_name(video_id: str) -> str:
    return f"{PROXIES_FOLDER}/{video_id[:2]}/{video_id}.mp4"


def head_name(head_id: str) -> str:
    return f"heads/{head_id}.safetensors"
