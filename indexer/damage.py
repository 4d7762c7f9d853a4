"""Find what is lost or damaged in a store, and repair it.

Sizes tell what was deleted, emptied or cut short. To be `thorough` is to read everything. The
vector index is left out, since whoever reads it mends it.
"""

import logging

from gtpsearch.gtp.errors import StoreError
from gtpsearch.indexer.layout import MIN_KEY_CHARACTERS, URL_KEY_NAME, proxy_video_name
from gtpsearch.indexer.store.pages import all_videos
from gtpsearch.indexer.store.proxies import changed_proxy_videos, lost_proxy_videos
from gtpsearch.indexer.store.reader import Store, Video
from gtpsearch.indexer.store.writer import StoreWriter

_INDEX, _CHECK = "`gtpsearch index`", "`gtpsearch index --check`"

_log = logging.getLogger(__name__)


def damage(store: Store, *, thorough: bool) -> list[str]:
    """What is wrong, and what to do. Raises StoreError if it is the database."""

    def of_proxy_video(video: Video, fault: str, command: str) -> str:
        return (
            f"{store.blobs.root / proxy_video_name(video.id)} {fault}. It is the proxy video of "
            f"{store.path_of(video)}, from which {command} makes it again."
        )

    if thorough:
        _check_database(store)
    lost = lost_proxy_videos(store)
    found = [of_proxy_video(video, fault, _INDEX) for video, fault in lost.items()]
    if _key_is_cut(store):
        found.append(f"{store.folder / URL_KEY_NAME} is cut short. {_INDEX} repairs that.")
    if thorough:
        others = changed_proxy_videos(store, (v for v in all_videos(store) if v not in lost))
        found += (of_proxy_video(video, "has changed", _CHECK) for video in others)
        if not store.has_sound_word_index():
            found.append(f"The index of words does not fit the lines. {_CHECK} makes it again.")
    return found


def repair(writer: StoreWriter, *, thorough: bool) -> None:
    """Proxy videos are left to the run that follows, which makes any that is lost."""
    store = writer.store
    if _key_is_cut(store):
        (store.folder / URL_KEY_NAME).unlink()
        _log.warning("The key for thumbnail URLs was cut short. The next server makes another.")
    if not thorough:
        return
    _check_database(store)
    if not store.has_sound_word_index():
        writer.rebuild_word_index()
        _log.warning("The index of words was damaged, and has been made again.")
    for video in changed_proxy_videos(store, all_videos(store)):
        if store.unchanged_source(video.id):  # Else what still plays of it is all that is left.
            store.blobs.delete(proxy_video_name(video.id))
        else:
            _log.warning(
                "The proxy video of %s is damaged, and that file is away.", store.path_of(video)
            )


def _check_database(store: Store) -> None:
    if faults := store.database.faults():
        raise StoreError(" ".join(faults))


def _key_is_cut(store: Store) -> bool:
    key = store.folder / URL_KEY_NAME
    return key.is_file() and key.stat().st_size < MIN_KEY_CHARACTERS
