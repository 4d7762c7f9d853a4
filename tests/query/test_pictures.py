"""Example pictures, as phones and editors save them."""

import io

import numpy as np
import pillow_heif
import pytest
from PIL import Image

from gtpsearch.gtp import InputError
from gtpsearch.query.example import read_picture
from tests.encoding import colours_of, quadrants

COLOURS = [(250, 0, 0), (0, 250, 0), (0, 0, 250), (250, 250, 250)]
UPRIGHT = Image.fromarray(quadrants(*COLOURS))


def saved(picture, format, **options):
    pillow_heif.register_heif_opener()
    picture.save(content := io.BytesIO(), format, **options)
    return content.getvalue()


@pytest.mark.parametrize("format", ["JPEG", "HEIF", "PNG", "WEBP"])
@pytest.mark.parametrize(("tag", "stored_turn"), [(1, 0), (6, 90), (3, 180), (8, 270)])
def test_a_phone_photo_is_turned_upright(format, tag, stored_turn):
    (exif := Image.Exif())[0x0112] = tag
    content = saved(UPRIGHT.rotate(stored_turn, expand=True), format, exif=exif.tobytes())
    assert colours_of(read_picture(content)) == pytest.approx(np.array(COLOURS), abs=12)


@pytest.mark.parametrize(
    ("picture", "format", "grey"),
    [
        (Image.new("RGBA", (9, 9), (0, 0, 0, 0)), "PNG", 255),
        (Image.new("I;16", (9, 9), 100 * 256), "PNG", 100),
        (Image.new("CMYK", (9, 9), (0, 0, 0, 155)), "JPEG", 100),
    ],
)
def test_other_modes(picture, format, grey):
    assert read_picture(saved(picture, format)) == pytest.approx(
        np.full((224, 224, 3), grey), abs=2
    )


@pytest.mark.parametrize("content", [b"", saved(UPRIGHT, "EPS"), saved(UPRIGHT, "JPEG")[:700]])
def test_what_is_no_picture(content):
    with pytest.raises(InputError, match="damaged, or is not a picture"):
        read_picture(content)


def test_a_missing_or_huge_picture(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*No such file"):
        read_picture(tmp_path / "none.jpg")
    with pytest.raises(InputError, match="too large"):
        read_picture(saved(Image.new("1", (15_000, 15_000)), "PNG"))
