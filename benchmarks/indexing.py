"""Indexing against the stock script: python -m benchmarks.indexing DATA WORK [CASE...]

Each side is a whole process, on a new store. Run nothing else meanwhile.
"""

import compileall
import shutil
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from huggingface_hub import snapshot_download

from benchmarks.large_footage import FULL_HD, UHD, write_large
from benchmarks.measure import Cost, measure
from benchmarks.stock_index import MODEL
from gtpsearch.gtp.backbone.onnx_towers import converted_tower
from gtpsearch.gtp.backbone.spec import backbone_files
from gtpsearch.gtp.runtimes.devices import usable_cores
from gtpsearch.indexer.media.decode import open_container
from gtpsearch.indexer.media.frames import Frames
from scripts.servers import GTPSEARCH

STOCK = Path(__file__).with_name("stock_index.py")
PARTS = {"backbone": "BackboneActor", "decoding and proxy videos": "video_task"}
BARE_SHARE = 0.2


def ours(store: Path, videos: Sequence[Path], *flags: str) -> Cost:
    shutil.rmtree(store, ignore_errors=True)
    return measure(GTPSEARCH, "index", *flags, "--store", store, *videos)


def bare_decoder_seconds(videos: Sequence[Path]) -> float:
    """The processor time for the frames that the full pass decodes. It is timed on a part."""
    started = time.process_time()
    for path in videos:
        with open_container(path) as container:
            frames = Frames(container, exact=False)
            next(end for _, end in frames if end >= BARE_SHARE * frames.stated_seconds)
    return (time.process_time() - started) / BARE_SHARE


def described(cost: Cost, stock: Cost) -> str:
    parts = {name: cost.processor_seconds(title) for name, title in PARTS.items()}
    parts["the rest"] = cost.processor_seconds() - sum(parts.values())
    parts["idle"] = usable_cores() * cost.seconds - cost.processor_seconds()
    shares = ", ".join(
        f"{name} {seconds / usable_cores():.0f} s" for name, seconds in parts.items()
    )
    return f"{cost}, {stock.seconds / cost.seconds:.2f}x ({shares})"


def main(data: Path, work: Path, *wanted: str) -> None:
    snapshot_download(MODEL, allow_patterns=["*.json", "*.safetensors"])
    converted_tower(backbone_files(), "vision", int8=True)
    for folder in ("gtp", "indexer", "integrations"):  # As an installation does.
        compileall.compile_dir(STOCK.parent.parent / folder, quiet=1)
    cases = {
        "1080p": [write_large(work / "1080p.mp4", data / "clips", FULL_HD, 1200)],
        "4k": [write_large(work / "4k.mp4", data / "clips", UHD, 240)],
        "msrvtt": sorted((data / "msrvtt/videos").iterdir())[::4],
    }
    for name in wanted or cases:
        videos, store = cases[name], work / name
        quick, both = ours(store, videos, "--quick"), ours(store, videos)
        again = measure(GTPSEARCH, "index", "--store", store, *videos, every_seconds=0.2)
        stock = measure(sys.executable, STOCK, work / f"{name}.npy", *videos)
        print(f"{name}: stock {stock}")
        print(f"  Quick pass: {described(quick, stock)}")
        print(f"  Both passes: {described(both, stock)}")
        print(f"  The bare decoder: {bare_decoder_seconds(videos) / usable_cores():.0f} s")
        print(f"  Again, unchanged: {again}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
