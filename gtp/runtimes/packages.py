"""The heavy packages that a small install leaves out."""

import importlib.util

from gtpsearch.gtp.errors import GtpSearchError


def require(package: str, purpose: str) -> None:
    """Say so before any work is done. This does not import it."""
    if importlib.util.find_spec(package) is None:
        raise GtpSearchError(
            f"{purpose} needs {package}, which is not installed. Run `pip install {package}`."
        )
