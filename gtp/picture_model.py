"""Choose the runtime that embeds pictures. Only the slower ones import torch."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.assets import BackboneFiles
from gtpsearch.gtp.int8_backbone import Int8Tower, int8_is_fast_here

EmbedPictures = Callable[[NDArray[np.uint8]], NDArray[np.float16]]
"""RGB pictures (B, 224, 224, 3) to unit features (B, 768)."""


def picture_model(
    files: BackboneFiles, device: str, threads: int, *, exact: bool = False
) -> EmbedPictures:
    if device == "cpu" and not exact and int8_is_fast_here():
        return Int8Tower(files, "vision", threads).embed_pictures
    import torch

    from gtpsearch.gtp.backbone import PictureEmbedder
    from gtpsearch.gtp.devices import resolve_device

    torch.set_num_threads(threads)
    return PictureEmbedder(files, resolve_device(device), exact=exact).embed
