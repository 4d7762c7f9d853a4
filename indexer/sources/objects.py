"""List all that lies under an fsspec address."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from upath import UPath

_KEYS_PER_REQUEST = 1000

Listed = tuple[str, dict[str, Any]]
"""A file's name, and what fsspec says of it."""


def objects_under(root: "UPath") -> Iterator[Listed]:
    """In order of name, or else the root itself if it is a file. Only S3's come a page at a time.

    It raises whatever the protocol's client does.
    """
    is_listed = False
    for name, info in _on_s3(root) if "s3" in root.protocol else ():
        is_listed = True
        if not name.endswith("/"):  # Consoles make an empty object to stand for a folder.
            yield name, info
    if not is_listed:
        yield from sorted(root.fs.find(root.path, detail=True).items())


def _on_s3(root: "UPath") -> Iterator[Listed]:
    """s3fs gathers every page before it returns any."""
    s3: Any = root.fs
    bucket, _, key = root.path.strip("/").partition("/")
    request = {"Bucket": bucket, "Prefix": key and f"{key}/", "MaxKeys": _KEYS_PER_REQUEST}
    while True:
        page = s3.call_s3("list_objects_v2", **request, **s3.req_kw)
        for one in page.get("Contents", ()):
            yield f"{bucket}/{one['Key']}", one | {"size": one["Size"]}
        if not page.get("IsTruncated"):
            return
        request["ContinuationToken"] = page["NextContinuationToken"]
