"""Tell which proxy videos are no longer as they were written."""

from collections.abc import Iterable, Iterator

import sqlalchemy as sa

from gtpsearch.gtp.errors import GoneError, ProxyVideoError, UnreadableError
from gtpsearch.indexer.layout import proxy_video_name
from gtpsearch.indexer.outputs import SHOTS
from gtpsearch.indexer.store.blobs import state_of
from gtpsearch.indexer.store.reader import Store, Video
from gtpsearch.indexer.store.schema import analyses


def lost_proxy_videos(store: Store) -> dict[Video, str]:
    """Those that are missing or of another size, each with which. It takes one listing."""
    videos, before = store.videos(), _states(store)
    sizes, lost = store.blobs.proxy_video_sizes(), {}
    after = _states(store)  # An indexer may have replaced some meanwhile.
    for number, video in videos.items():
        stated = {int(states[number].split()[0]) for states in (before, after) if number in states}
        if (size := sizes.get(video.id)) is None:
            lost[video] = "is missing"
        elif size == 0:
            lost[video] = "is empty"
        elif stated and size not in stated:
            lost[video] = f"has {size:,} bytes in place of {max(stated):,}"
    return {video: fault for video, fault in lost.items() if store.video_with_id(video.id)}


def changed_proxy_videos(store: Store, videos: Iterable[Video]) -> Iterator[Video]:
    """It reads each whole. One of format 1 has no checksum, and is decoded."""
    states, root = _states(store), store.blobs.root
    for video in videos:
        try:
            if video.number in states:
                found = state_of(root / proxy_video_name(video.id))
                is_sound = found == states[video.number] or found == _states(store).get(
                    video.number
                )
            else:
                with store.open_proxy_video(video.id) as whole:
                    is_sound = not any(frame.is_corrupt for frame in whole.decode(video=0))
        except GoneError:
            continue
        except (ProxyVideoError, UnreadableError):
            is_sound = store.video_with_id(video.id) is None
        if not is_sound:
            yield video


def _states(store: Store) -> dict[int, str]:
    query = sa.select(analyses.c.video, analyses.c.state).filter_by(kind=SHOTS, failure=None)
    with store.connect() as connection:
        if store.format_in(connection) == 1:
            return {}
        return dict(connection.execute(query.where(analyses.c.state.is_not(None))).all())
