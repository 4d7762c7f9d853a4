"""Names that differ only in case, or in how their accents are encoded (NFC or NFD).

On macOS those are all one file, and on Windows those that differ in case are. Macs often write NFD,
and keyboards give NFC, so names that look the same differ on any system's disk.
"""

import os
import sys
import unicodedata

IGNORES_CASE = sys.platform in ("darwin", "win32")


def composed(name: object) -> str:
    return unicodedata.normalize("NFC", str(name))


def folded(name: object) -> str:
    return composed(name).casefold()


def comparable(name: object) -> str:
    """Equal for two names that a user of this system takes for the same."""
    return folded(name) if IGNORES_CASE else composed(name)


def spellings_of(character: str, *, any_case: bool) -> set[str]:
    cases = {character}
    if any_case:
        cases |= {character.upper(), character.lower(), character.casefold()}
        cases |= {"ς"} if character.upper() == "Σ" else set()
    return {unicodedata.normalize(form, one) for one in cases for form in ("NFC", "NFD")}


def are_one_file(one: object, other: object) -> bool:
    """Whether the disk takes two spellings for one name."""
    try:
        return folded(one) == folded(other) and os.path.samefile(str(one), str(other))  # noqa: PTH121
    except OSError:
        return False
