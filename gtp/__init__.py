"""The backbone, the GTP network, its shipped weights, training and metrics.

Only the errors are public. This package does no SQL, Ray or video I/O.
"""

from gtpsearch.gtp.errors import GtpSearchError, InputError, ModelError, StoreError

__all__ = ["GtpSearchError", "InputError", "ModelError", "StoreError"]
