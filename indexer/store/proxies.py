"""Tell which proxy videos are no longer as they were written."""

from collections.abc import Iterable, Iterator

import sqlalchemy as sa

from gtpsearch.gtp.errors import GoneError, ProxyVideoError, UnreadableError
from gtpsearch.indexer.layout import proxy_video_name
from gtpsearch.indexer.outputs import SHOTS
from gtpsearch.indexer.store.blobs import state_of
from gtpsearch.indexer.store.pages import in_pages, rows_by_key
from gtpsearch.indexer.store.reader import Store, Video
from gtpsearch.indexer.store.records import saved_state
from gtpsearch.indexer.store.schema import analyses, videos


def lost_proxy_videos(store: Store) -> dict[Video, str]:
    """Those that are missing or of another size, each with which.

    It takes one listing, and a second if any seems so: an indexer may be replacing some.
    """
    if not (suspects := dict(_suspects(store))):
        return {}
    sizes = dict(pair for pair in store.blobs.proxy_videos() if pair[0] in suspects)
    lost = {}
    for some in in_pages(suspects):
        for video in store.videos_with_ids(some).values():
            states = suspects[video.id], saved_state(store, SHOTS, video.number)
            if fault := _fault(sizes.get(video.id), *states):
                lost[video] = fault
    return dict(sorted(lost.items(), key=lambda pair: pair[0].number))


def _suspects(store: Store) -> Iterator[tuple[str, str | None]]:
    """Each id with its state. The videos and the listing are read side by side, in order of id."""
    own = sa.select(analyses.c.state).filter_by(kind=SHOTS, video=videos.c.number, failure=None)
    with store.connect() as connection:
        states = sa.null() if store.format_in(connection) == 1 else own.limit(1).scalar_subquery()
    listing = store.blobs.proxy_videos()
    listed = next(listing, None)
    for video_id, state in rows_by_key(store, sa.select(videos.c.id, states), ""):
        while listed and listed[0] < video_id:
            listed = next(listing, None)
        if _fault(listed[1] if listed and listed[0] == video_id else None, state):
            yield video_id, state


def _fault(size: int | None, *states: str | None) -> str | None:
    stated = {int(state.split()[0]) for state in states if state}
    if not size:
        return "is missing" if size is None else "is empty"
    if stated and size not in stated:
        return f"has {size:,} bytes in place of {max(stated):,}"
    return None


def changed_proxy_videos(store: Store, some: Iterable[Video]) -> Iterator[Video]:
    """It reads each whole. One of format 1 has no checksum, and is decoded."""
    root = store.blobs.root
    for video in some:
        try:
            if state := saved_state(store, SHOTS, video.number):
                found = state_of(root / proxy_video_name(video.id))
                is_sound = found == state or found == saved_state(store, SHOTS, video.number)
            else:
                with store.open_proxy_video(video.id) as whole:
                    is_sound = not any(frame.is_corrupt for frame in whole.decode(video=0))
        except GoneError:
            continue
        except (ProxyVideoError, UnreadableError):
            is_sound = store.video_with_id(video.id) is None
        if not is_sound:
            yield video
