"""Which backbone it is: its name, its shape and its files."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

from gtpsearch.gtp.errors import ModelError

BACKBONE = "google/siglip2-base-patch16-224"
FEATURE_SIZE = 768
LAYERS = 12
ATTENTION_HEADS = 12
PICTURE_SIDE = 224
PATCH_SIDE = 16
PATCHES_ACROSS = PICTURE_SIDE // PATCH_SIDE
TOKENS = 64
PAD_TOKEN = 0
VOCABULARY = 256_000

# All five were fitted on this backbone, as were the numbers in `calibration`.
SHIPPED_BANK = Path(__file__).parent / "weights" / "bank.safetensors"
SHIPPED_ADAPTER = SHIPPED_BANK.with_name("adapter.safetensors")
SHIPPED_LANGUAGES = SHIPPED_BANK.with_name("languages.safetensors")
SHIPPED_CODES = SHIPPED_BANK.with_name("codes.safetensors")
SHIPPED_SCALES = SHIPPED_BANK.with_name("scales.safetensors")

# Stored features are only comparable with those of the very same weights.
BACKBONE_REVISION = "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BackboneFiles:
    weights: Path
    tokenizer: Path
    converted: Path
    """The folder for what is made of the weights."""


def backbone_files() -> BackboneFiles:
    """Download the backbone if this user does not have it. Otherwise use no network."""
    from huggingface_hub import constants

    names = ("model.safetensors", "tokenizer.model")
    # The cache's documented layout. The hub's own lookup takes a quarter of a second to import.
    model = Path(constants.HF_HUB_CACHE, f"models--{BACKBONE.replace('/', '--')}")
    paths = [str(model / "snapshots" / BACKBONE_REVISION / name) for name in names]
    if not all(map(os.path.exists, paths)):
        from huggingface_hub import hf_hub_download

        _log.warning(
            "Downloading the backbone %s (1.5 GB) to %s. After this, everything works offline.",
            BACKBONE,
            constants.HF_HUB_CACHE,
        )
        try:
            paths = [hf_hub_download(BACKBONE, name, revision=BACKBONE_REVISION) for name in names]
        except Exception as error:  # The hub's HTTP and transfer clients share no base class.
            raise ModelError(
                f"Cannot download {BACKBONE}: {error}\nCheck the connection, or copy the Hugging "
                "Face cache from another machine and point HF_HOME at it."
            ) from error
    converted = Path(constants.HF_ASSETS_CACHE, "gtpsearch")
    weights, tokenizer = (Path(path).absolute() for path in paths)
    return BackboneFiles(weights, tokenizer, converted.absolute())
