"""Make users' text fit where it goes, so that it stays text."""

import re

_NOT_TEXT = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_NOT_IN_NAMES = re.compile('[<>:"/\\\\|?*\ufffd\u202a-\u202e\u2066-\u2069]')


def plain(text: str) -> str:
    """What UTF-8 and XML can hold. A file's name may have bytes that are neither."""
    return _NOT_TEXT.sub("\ufffd", text)


def one_line(text: str) -> str:
    return plain(" ".join(text.split()))


def shortened(text: str, most_bytes: int) -> str:
    return text.encode()[:most_bytes].decode(errors="ignore")


def name_part(text: str, most_bytes: int) -> str:
    """For the middle of a file's name, on any system."""
    return shortened(one_line(_NOT_IN_NAMES.sub(" ", one_line(text))), most_bytes).strip(" .")
