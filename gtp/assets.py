"""Where the models' files are. Importing this module does not import torch."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

from gtpsearch.gtp.errors import ModelError
from gtpsearch.gtp.files import absolute

BACKBONE = "google/siglip2-base-patch16-224"
SPEECH_MODEL = "openai/whisper-base"
FEATURE_SIZE = 768
PICTURE_SIDE = 224
SHIPPED_HEAD = Path(__file__).parent / "weights" / "head.safetensors"
SHIPPED_BANK = Path(__file__).parent / "weights" / "bank.safetensors"
SHIPPED_LANGUAGES = Path(__file__).parent / "weights" / "languages.safetensors"
SHIPPED_SCALES = Path(__file__).parent / "weights" / "scales.safetensors"

# Stored features are only comparable with those of the very same weights.
_REVISION = "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BackboneFiles:
    weights: Path
    tokenizer: Path
    converted: Path
    """The folder for what is made of the weights."""


def cache_folder() -> Path:
    """Holds only what can be made again."""
    import platformdirs  # Here, so that the models need only torch and safetensors.

    folder = os.environ.get("GTPSEARCH_CACHE") or platformdirs.user_cache_path("gtpsearch")
    return absolute(folder)


def thumbnails_folder() -> Path:
    """A file here that shows one video is named by that video's id, a dash and more."""
    return cache_folder() / "thumbnails"


def backbone_files() -> BackboneFiles:
    """Download the backbone if this user does not have it. Otherwise use no network."""
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

    names = ("model.safetensors", "tokenizer.model")
    cached = [try_to_load_from_cache(BACKBONE, name, revision=_REVISION) for name in names]
    paths = [path for path in cached if isinstance(path, str)]
    if len(paths) < len(names):
        _log.warning(
            "Downloading the backbone %s (1.5 GB) to %s. After this, everything works offline.",
            BACKBONE,
            constants.HF_HUB_CACHE,
        )
        try:
            paths = [hf_hub_download(BACKBONE, name, revision=_REVISION) for name in names]
        except Exception as error:  # The hub's HTTP and transfer clients share no base class.
            raise ModelError(
                f"Cannot download {BACKBONE}: {error}\nCheck the connection, or copy the Hugging "
                "Face cache from another machine and point HF_HOME at it."
            ) from error
    converted = Path(constants.HF_ASSETS_CACHE, "gtpsearch")
    weights, tokenizer = (Path(path).absolute() for path in paths)
    return BackboneFiles(weights, tokenizer, converted.absolute())
