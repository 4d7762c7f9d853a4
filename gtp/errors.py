"""The errors that gtpsearch raises on purpose. Their messages are written for the user."""


class GtpSearchError(Exception):
    """Base of every error that a user can fix."""


class InputError(GtpSearchError, ValueError):
    """A path, sentence, option or text file cannot be used."""


class FilterError(InputError):
    """The value of one filter cannot be used. `field` is that filter's name."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(field, message)
        self.field = field

    def __str__(self) -> str:
        return str(self.args[1])


class ModelError(GtpSearchError):
    """The backbone or a head cannot be loaded."""


class StoreError(GtpSearchError):
    """The store is missing, empty, busy, damaged, or was made by something else."""


class NoStoreError(StoreError):
    """Nothing has been indexed here yet."""


class GoneError(StoreError):
    """A video was pruned while it was being read."""

    def __init__(self) -> None:
        super().__init__("This video is no longer in the store.")


class ProxyVideoError(StoreError):
    """One video's proxy video is lost or damaged. The rest of the store can be used."""

    def __init__(self, path: object, reason: object) -> None:
        super().__init__(
            f"Cannot read the proxy video {path}: {reason}. `gtpsearch status --check` tells how "
            "to repair it."
        )


class VideoError(GtpSearchError):
    """One file cannot be read as video."""


class UnreadableError(VideoError):
    """The fault is the disk's or a permission's, so the same file may do next time."""

    def __init__(self, error: OSError) -> None:
        super().__init__(f"cannot be read ({error.strerror})")
