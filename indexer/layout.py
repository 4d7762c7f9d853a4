"""The names of the files in a store."""

import re

DATABASE_NAME = "gtpsearch.db"
PROXIES_FOLDER = "proxies"
PROXY_VIDEO_NAME = re.compile(rf"{PROXIES_FOLDER}/([0-9a-f]{{2}})/(\1[0-9a-f]{{18}})\.mp4$")


def proxy_video_name(video_id: str) -> str:
    return f"{PROXIES_FOLDER}/{video_id[:2]}/{video_id}.mp4"


def head_name(head_id: str) -> str:
    return f"heads/{head_id}.safetensors"
