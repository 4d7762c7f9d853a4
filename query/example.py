"""Read an example picture as the backbone must see it."""

import io
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from gtpsearch.gtp.backbone.spec import PICTURE_SIDE
from gtpsearch.gtp.errors import InputError
from gtpsearch.indexer.sources.locations import StrPath

MAX_PICTURE_BYTES = 64 * 2**20
SKETCH_SIDE = 32

# Pillow would also hand PostScript to Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "BMP", "TIFF")


@dataclass(frozen=True)
class Example:
    """A picture's `feature`, and a `sketch` of it: small, square and grey."""

    feature: NDArray[np.float16]
    sketch: NDArray[np.uint8]


def sketch_of(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    grey = Image.fromarray(pixels).convert("L")
    return np.array(grey.resize((SKETCH_SIDE, SKETCH_SIDE), Image.Resampling.BOX))


def read_picture(image: StrPath | bytes) -> NDArray[np.uint8]:
    """From a file or its content: upright, on white where it is transparent, and squashed."""
    import pillow_heif  # type: ignore[import-untyped,unused-ignore]

    name = "The image" if isinstance(image, bytes) else Path(image).expanduser()
    pillow_heif.register_heif_opener()
    Image.init()
    try:
        content = image if isinstance(image, bytes) else _start_of(Path(name))
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from error
    if len(content) > MAX_PICTURE_BYTES:
        raise InputError(f"{name} is over the limit of {MAX_PICTURE_BYTES // 2**20} MB.")
    try:
        with warnings.catch_warnings(action="ignore"):  # Of 108-megapixel phones, and odd tags.
            formats = [format for format in _FORMATS if format in Image.OPEN]
            return _squashed(Image.open(io.BytesIO(content), formats=formats))
    except Image.DecompressionBombError as error:
        raise InputError(f"{name} is too large: {error}") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise InputError(
            f"{name} is damaged, or is not a picture in {', '.join(_FORMATS)}."
        ) from error


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_PICTURE_BYTES + 1)


def _squashed(picture: Image.Image) -> NDArray[np.uint8]:
    picture.draft(None, (4 * PICTURE_SIDE, 4 * PICTURE_SIDE))
    ImageOps.exif_transpose(picture, in_place=True)
    if picture.mode.startswith("I;16"):  # Converting would clip it.
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    small = picture.convert("RGBA").resize((PICTURE_SIDE,) * 2, Image.Resampling.BILINEAR)
    return np.array(Image.alpha_composite(Image.new("RGBA", small.size, "white"), small))[..., :3]
