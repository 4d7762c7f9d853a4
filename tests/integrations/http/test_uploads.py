"""Pictures and uploads that would take the server's memory."""

import asyncio
import io
import struct
import sys
import zlib

import httpx
import numpy as np
import pytest
from PIL import Image

from gtpsearch.indexer import index
from gtpsearch.integrations.http import uploads
from gtpsearch.integrations.http.app import search_app
from gtpsearch.integrations.http.library import Library
from gtpsearch.query.example import read_picture
from tests.helpers import run_capped
from tests.integrations.http.test_api import client_of


def saved(picture, format, **options):
    picture.save(content := io.BytesIO(), format, **options)
    return content.getvalue()


def claiming(format, width, height, **options):
    """A small file whose header has another size."""
    data = bytearray(saved(Image.new("RGB", (8, 8)), format, **options))
    if format == "png":
        data[16:24] = struct.pack(">II", width, height)
        data[29:33] = zlib.crc32(data[12:29]).to_bytes(4)
    elif format == "jpeg":
        at = data.index(b"\xff\xc2" if options else b"\xff\xc0") + 5
        data[at : at + 4] = struct.pack(">HH", height, width)
    elif format == "bmp":
        data[18:26] = struct.pack("<ii", width, height)
    else:
        data[6:10] = struct.pack("<HH", width, height)
    return bytes(data)


@pytest.mark.parametrize(
    "picture",
    [
        claiming("png", 13300, 13300),
        claiming("png", 100_000_000, 1),
        claiming("png", 1, 70_000),
        claiming("bmp", 9000, 9000),
        claiming("gif", 13300, 13300),
        claiming("jpeg", 60_000, 60_000),
        claiming("jpeg", 13300, 13300, progressive=True),
    ],
    ids=range(7),
)
def test_a_huge_picture_is_refused_with_the_limits(picture, library, computed, made_up_backbone):
    index(library / "a.mp4")
    answer = client_of().post("images", content=picture)
    assert answer.status_code == 422
    assert "65,535 pixels a side and 65 megapixels" in answer.json()["detail"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("format", "mode", "size"), [("jpeg", "L", (16320, 12240)), ("png", "1", (8000, 8000))]
)
def test_the_largest_pictures_are_read_in_little_memory(tmp_path, format, mode, size):
    (tmp_path / "large").write_bytes(saved(Image.new(mode, size, "white"), format))
    program = "import sys, gtpsearch.query.example as e; print(e.read_picture(sys.argv[1]).min())"
    assert run_capped("-c", program, tmp_path / "large", program=sys.executable).stdout == "255\n"


def test_strips_give_what_the_whole_picture_would():
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 255, (30, 40, 3), np.uint8))
    picture = noise.resize((2400, 1800))
    whole = np.asarray(picture.resize((224, 224), Image.Resampling.BILINEAR))
    assert np.abs(read_picture(saved(picture, "bmp")) - whole.astype(int)).max() <= 1


@pytest.mark.slow
def test_uploads_that_stall_are_few_and_end(library, computed, made_up_backbone, monkeypatch):
    monkeypatch.setattr(uploads, "SILENCE_SECONDS", 0.3)
    index(library / "a.mp4")
    app = search_app(Library(None), None)

    async def stalling():
        yield b"the start"
        await asyncio.Event().wait()

    async def main():
        transport, length = httpx.ASGITransport(app), {"content-length": str(60 * 10**6)}
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost/api/v1") as c:
            posts = (c.post("images", content=stalling(), headers=length) for _ in range(16))
            answers = await asyncio.gather(*posts)
            return answers, await c.post("images", content=saved(Image.new("L", (9, 9)), "png"))

    answers, after = asyncio.run(main())
    assert sorted(answer.status_code for answer in answers) == [408] * 3 + [503] * 13
    assert (answers[-1].headers["retry-after"], after.status_code) == ("1", 200)


def test_a_client_that_hangs_up_is_no_error():
    sent, messages = [], [{"type": "http.disconnect"}]
    headers = [(b"host", b"localhost"), (b"content-length", b"1000")]
    scope = {"type": "http", "method": "POST", "path": "/api/v1/images", "query_string": b""}

    async def receive():
        return messages.pop()

    async def send(message):
        sent.append(message)

    asyncio.run(search_app(Library(None), None)(scope | {"headers": headers}, receive, send))
    assert sent[0]["status"] == 408
