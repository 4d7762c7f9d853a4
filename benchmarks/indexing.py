"""Indexing against the stock script: python -m benchmarks.indexing DATA WORK

Each side is a whole process, on a new store. Run nothing else meanwhile.
"""

import shutil
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download

from benchmarks.large_footage import FULL_HD, UHD, write_large
from benchmarks.measure import Cost, measure
from benchmarks.stock_index import MODEL
from gtpsearch.gtp.backbone.onnx_towers import converted_tower
from gtpsearch.gtp.backbone.spec import backbone_files
from gtpsearch.indexer.store.clips import read_clips
from gtpsearch.indexer.store.reader import Store
from scripts.servers import GTPSEARCH

STOCK = Path(__file__).with_name("stock_index.py")


def ours(store: Path, videos: Sequence[Path]) -> Cost:
    shutil.rmtree(store, ignore_errors=True)
    return measure(GTPSEARCH, "index", "--store", store, *videos)


def repeats(store: Path) -> str:
    with Store(store) as opened:
        videos = [read_clips(opened, video).features for video in opened.videos().values()]
    same = sum(int(np.all(rows[1:] == rows[:-1], axis=1).sum()) for rows in videos)
    clips = sum(map(len, videos))
    return f"{clips} clips, {same / clips:.0%} reused"


def main(data: Path, work: Path) -> None:
    snapshot_download(MODEL, allow_patterns=["*.json", "*.safetensors"])
    for kind in ("vision", "text"):
        with tempfile.TemporaryDirectory() as empty:
            started = time.monotonic()
            converted_tower(replace(backbone_files(), converted=Path(empty)), kind, int8=True)
            print(f"One-time conversion, {kind}: {time.monotonic() - started:.1f} s")
        converted_tower(backbone_files(), kind, int8=True)

    msrvtt = sorted((data / "msrvtt/videos").iterdir())[::4]
    cases = {
        "4k": [write_large(work / "4k.mp4", data / "clips", UHD, 120)],
        "1080p": [write_large(work / "1080p.mp4", data / "clips", FULL_HD, 600)],
        "msrvtt": msrvtt,
    }
    tenths = {
        "1080p": [write_large(work / "1080p-tenth.mp4", data / "clips", FULL_HD, 60)],
        "msrvtt": msrvtt[::10],
    }
    for name, videos in cases.items():
        mine = ours(work / name, videos)
        stock = measure(sys.executable, STOCK, work / f"{name}.npy", *videos)
        ratio = stock.seconds / mine.seconds
        print(f"{name} ({repeats(work / name)}): stock {stock}; ours {mine}; {ratio:.2f}x")
        if name in tenths:
            print(f"  A tenth of it: {ours(work / 'tenth', tenths[name])}")
        again = measure(GTPSEARCH, "index", "--store", work / name, *videos, every_seconds=0.2)
        print(f"  Again, unchanged: {again}", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
