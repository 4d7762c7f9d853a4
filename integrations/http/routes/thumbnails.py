"""The route that serves thumbnails. It needs the store's proxy videos, and no model."""

import time
from typing import Literal

from fastapi import APIRouter, HTTPException
from fastapi.responses import FileResponse

from gtpsearch.gtp.errors import GoneError, StoreError
from gtpsearch.integrations.http.library import Library
from gtpsearch.integrations.http.signing import THUMBNAILS_PATH
from gtpsearch.query.render.thumbnails import MEDIA_TYPES, Thumbnail


def thumbnail_routes(library: Library) -> APIRouter:
    router = APIRouter()

    @router.head(THUMBNAILS_PATH + "/{name}.{format}", include_in_schema=False)
    @router.get(THUMBNAILS_PATH + "/{name}.{format}", response_class=FileResponse)
    def thumbnail(
        name: str,
        format: Literal["mp4", "webp", "gif", "jpg"],
        expires: str = "",
        signature: str = "",
    ) -> FileResponse:
        """Take the URL from a result. It is signed, so it needs no token, and it expires."""
        try:
            if not library.signer.is_signed(name, expires, signature):
                raise HTTPException(403, "The signature is wrong.")
            if (seconds_left := int(expires) - time.time()) < 0:
                raise HTTPException(410, "This URL has expired. Search again for a new one.")
            wanted = Thumbnail.named(name)
            caching = library.cache_control(wanted.video_id, seconds_left)
            path = library.thumbnail(wanted, "poster" if format == "jpg" else format)
        except GoneError as error:
            raise HTTPException(404, str(error)) from error
        except StoreError as error:  # Its message names paths, and anyone may be asking.
            raise HTTPException(503, "The store or the proxy video cannot be read.") from error
        # The name tells the content. The file's own time only tells when it was last used.
        headers = caching | {"ETag": f'"{path.name}"'}
        return FileResponse(path, media_type=MEDIA_TYPES[path.suffix], headers=headers)

    return router
