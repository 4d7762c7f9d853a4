"""The dates that AVCHD and DV cameras write into the video stream, where FFmpeg does not look.

They are taken as the camera's clock showed them.
"""

import re

from gtpsearch.indexer.dates import Period

_AVCHD_MARK = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM"
_AVCHD_DATE, _AVCHD_TIME = 0x18, 0x19
_DV_DATE, _DV_TIME = 0x62, 0x63
_DV_BLOCK_BYTES, _DV_DETAILS_BLOCKS = 80, (3, 4, 5)
_PACK_BYTES = 5


def date_in_avchd(packet: bytes) -> Period | None:
    """After the mark comes a count of packs."""
    # H.264 puts a 3 after any two zeros. The first frame may have several blocks.
    for found in re.finditer(re.escape(_AVCHD_MARK) + b"(.)", packet, re.DOTALL):
        block = packet[found.end() :][:2000].replace(b"\0\0\3", b"\0\0")
        packs = _packs(block[: _PACK_BYTES * found[1][0]])
        if _AVCHD_DATE in packs and _AVCHD_TIME in packs:
            century, year, *rest = map(_decimal, packs[_AVCHD_DATE][1:] + packs[_AVCHD_TIME])
            return Period.of(100 * century + year, *rest) if year >= 0 else None
    return None


def date_in_dv(packet: bytes) -> Period | None:
    """Each block starts with three bytes of its own. Spare bits in the packs are masked off."""
    starts = (_DV_BLOCK_BYTES * block + 3 for block in _DV_DETAILS_BLOCKS)
    packs = _packs(b"".join(packet[start : start + 15 * _PACK_BYTES] for start in starts))
    if _DV_DATE not in packs:
        return None
    _, day, month, year = packs[_DV_DATE]
    _, second, minute, hour = packs.get(_DV_TIME, b"\xff" * 4)
    if (year := _decimal(year)) < 0:
        return None
    date = (year + (1900 if year >= 70 else 2000), _decimal(month & 0x1F), _decimal(day & 0x3F))
    clock = map(_decimal, (hour & 0x3F, minute & 0x7F, second & 0x7F))
    return Period.of(*date, *clock) or Period.of(*date)


def _packs(block: bytes) -> dict[int, bytes]:
    """Each is a byte for its kind, and four of data."""
    starts = range(0, len(block) - _PACK_BYTES + 1, _PACK_BYTES)
    return {block[at]: block[at + 1 : at + _PACK_BYTES] for at in starts}


def _decimal(byte: int) -> int:
    """Of two binary-coded digits. A camera whose clock is not set writes others, which give -1."""
    return int(digits) if (digits := f"{byte:x}").isdigit() else -1
