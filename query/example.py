"""Read an example picture as the backbone must see it."""

import io
import struct
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from gtpsearch.gtp.backbone.spec import PICTURE_SIDE
from gtpsearch.gtp.errors import InputError
from gtpsearch.indexer.sources.locations import StrPath

MAX_PICTURE_BYTES = 64 * 2**20
MAX_SIDE, MAX_PIXELS, MAX_DECODED_PIXELS = 65_535, 450 * 10**6, 65 * 10**6
SKETCH_SIDE = 32

_STRIP_PIXELS = 2**21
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
        with warnings.catch_warnings(action="ignore"):  # Of odd tags.
            return _squashed(_within_limits(_opened(content), name))
    except InputError:
        raise
    except Image.DecompressionBombError as error:  # Of a part of it, such as a GIF's frame.
        raise InputError(f"{name} is too large: {error}") from error
    except (
        OSError,
        ValueError,
        SyntaxError,
        EOFError,
        RuntimeError,
        LookupError,
        TypeError,
        struct.error,
    ) as error:
        raise InputError(
            f"{name} is damaged, or is not a picture in {', '.join(_FORMATS)}."
        ) from error


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_PICTURE_BYTES + 1)


def _opened(content: bytes) -> Image.Image:
    """Not by `Image.open`, whose limit is the whole program's, and under that of some phones."""
    for format in _FORMATS:
        opener, accepts = Image.OPEN.get(format, (None, None))
        if opener and accepts and accepts(content[:16]) is True:
            return opener(io.BytesIO(content), "")
    raise ValueError("unknown format")


def _within_limits(picture: Image.Image, name: object) -> Image.Image:
    """Nothing is decoded yet. A large JPEG will be at an eighth, and of a HEIF the preview."""
    width, height = picture.size
    if max(width, height) <= MAX_SIDE and width * height <= MAX_PIXELS:
        is_reduced = width * height > MAX_DECODED_PIXELS
        picture.draft(None, (PICTURE_SIDE if is_reduced else 4 * PICTURE_SIDE,) * 2)
        held = (width, height) if picture.info.get("progressive") else picture.size
        if held[0] * held[1] <= MAX_DECODED_PIXELS:
            return picture
    raise InputError(
        f"{name} is too large, at {width}x{height}. The limits are {MAX_SIDE:,} pixels a side and "
        f"{MAX_DECODED_PIXELS // 10**6} megapixels, or {MAX_PIXELS // 10**6} for a camera's "
        "JPEG or HEIF."
    )


def _squashed(picture: Image.Image) -> NDArray[np.uint8]:
    """A strip at a time, so that the whole picture is never copied."""
    (width, height), bilinear = picture.size, Image.Resampling.BILINEAR
    narrow, rows = Image.new("RGBa", (PICTURE_SIDE, height)), max(1, _STRIP_PIXELS // width)
    for top in range(0, height, rows):
        strip = picture.crop((0, top, width, min(height, top + rows)))
        if strip.mode.startswith("I;16"):  # Converting would clip it.
            strip = Image.fromarray((np.asarray(strip) >> 8).astype(np.uint8))
        strip = strip.convert("RGBA").convert("RGBa")
        narrow.paste(strip.resize((PICTURE_SIDE, strip.height), bilinear), (0, top))
    small = narrow.resize((PICTURE_SIDE,) * 2, bilinear).convert("RGBA")
    small.getexif()[ExifTags.Base.Orientation] = picture.getexif().get(ExifTags.Base.Orientation, 1)
    ImageOps.exif_transpose(small, in_place=True)
    return np.array(Image.alpha_composite(Image.new("RGBA", small.size, "white"), small))[..., :3]
