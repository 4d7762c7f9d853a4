"""The script that a user would write: python stock_index.py OUT.npy VIDEO...

PyAV decodes every frame, on all cores, and transformers embeds one frame per 2 s in float32, in
batches of 16.
"""

import sys
from collections.abc import Iterator
from itertools import islice

import av
import numpy as np
import torch
from PIL import Image
from transformers import AutoModel, SiglipImageProcessorPil

MODEL = "google/siglip2-base-patch16-224"


def pictures(paths: list[str]) -> Iterator[Image.Image]:
    for path in paths:
        with av.open(path) as container:
            container.streams.video[0].thread_type = "AUTO"
            due = 1.0
            for frame in container.decode(video=0):
                if frame.time >= due:
                    due += 2
                    yield frame.to_image()


@torch.inference_mode()
def main(out: str, *paths: str) -> None:
    model = AutoModel.from_pretrained(MODEL, dtype=torch.float32)
    processor = SiglipImageProcessorPil.from_pretrained(MODEL)
    features, remaining = [], pictures(list(paths))
    while batch := list(islice(remaining, 16)):
        inputs = processor(images=batch, return_tensors="pt")
        features.append(model.get_image_features(**inputs).pooler_output.numpy())
    np.save(out, np.concatenate(features))


if __name__ == "__main__":
    main(*sys.argv[1:])
