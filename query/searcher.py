"""`Searcher`: the one way to search, for programs, commands, the server, the hook and `eval`."""

import contextlib
import inspect
import itertools
import logging
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from gtpsearch.gtp.batching import Batcher
from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.files import absolute
from gtpsearch.gtp.runtimes.devices import resolve_device
from gtpsearch.gtp.runtimes.on_numpy import one_blas_thread
from gtpsearch.gtp.summary.request import Length, concepts_of
from gtpsearch.indexer.batches import in_batches
from gtpsearch.indexer.lines import Line
from gtpsearch.indexer.sources.locations import Named, StrPath, is_reachable, locate
from gtpsearch.indexer.store.filters import Filters, with_stored_folder
from gtpsearch.indexer.store.paths import searched_path
from gtpsearch.indexer.store.reader import Store, Video
from gtpsearch.indexer.store.rough import rough_videos
from gtpsearch.indexer.vectors import open_vector_index
from gtpsearch.indexer.vectors.base import VectorIndex
from gtpsearch.query import catalogue
from gtpsearch.query.catalogue import IndexedVideo
from gtpsearch.query.collections import Collections
from gtpsearch.query.cut import Cut, cuts_of
from gtpsearch.query.demand import Demand
from gtpsearch.query.embedder import Embedder
from gtpsearch.query.example import read_picture
from gtpsearch.query.export import export, export_format
from gtpsearch.query.picker import Picked, Picker
from gtpsearch.query.ranking.evidence import Ranked
from gtpsearch.query.ranking.inquiry import Inquiry
from gtpsearch.query.ranking.ranker import page_of
from gtpsearch.query.render.cache import ThumbnailCache
from gtpsearch.query.render.explanations import render_explanation
from gtpsearch.query.render.summaries import render_summary
from gtpsearch.query.render.thumbnails import Thumbnail, render, render_from_source
from gtpsearch.query.request import SearchRequest, seconds_at
from gtpsearch.query.result import Explanation, Result, times_in
from gtpsearch.query.summary import Summary, summarize

if TYPE_CHECKING:
    import torch
    from PIL.Image import Image

_CALLS_PER_BATCH, _SEARCHES_PER_CALL = 8, 32

Answers = list[list[Result]]
"""The results of each of some requests."""

_log = logging.getLogger(__name__)


class Searcher:
    """Searches the videos in a store, and makes thumbnails, exports and summaries of them.

    The models load on first use and stay loaded, so make one searcher and keep it. Threads may
    share it. Each search sees what the store holds at that moment, and needs none of the original
    video files. Use it in a `with` block, or call `close`.

    - `store`: the store's folder, or its `postgresql://` URL. The default is `GTPSEARCH_STORE`, or
      else a folder in your user's data folder.
    - `head`: the file of a head (the network that picks a thumbnail's clips) to use instead of the
      store's own, or "shipped" for the one in the package. The store's choice is not changed.
    - `vectors`: the vector index to use instead of the store's own: "faiss", or the URL of an
      Elasticsearch or OpenSearch server. The store's choice is not changed.
    - `device`: where the models run: "cpu", "cuda", "cuda:1" and so on, or "auto" for a GPU if
      there is one.

    The attribute `collections` holds the store's `Collections`.

    Raises `StoreError` if the store is missing, empty or damaged, `ModelError` if the head cannot
    be loaded, and `InputError` if the device cannot be used. Any method can also raise
    `StoreError`, and one that runs a model can raise `ModelError`.
    """

    def __init__(
        self,
        store: StrPath | Store | None = None,
        *,
        head: StrPath | None = None,
        vectors: str | None = None,
        device: "torch.device | str" = "auto",
    ) -> None:
        with contextlib.ExitStack() as on_error:
            if not isinstance(store, Store):  # Our servers pass their own, which may be empty.
                store = on_error.enter_context(Store(store))
                if store.is_empty():
                    raise store.empty_error()
            self._store, self._device = store, resolve_device(device)
            self.embedder, self.picker = Embedder(self._device), Picker(store, head, self._device)
            self._vectors_place = vectors
            self._vector_index: VectorIndex | None = None
            self._batcher = Batcher(self._answer_calls, most=_CALLS_PER_BATCH)
            self._is_cold = True
            self._cache, self._demand = ThumbnailCache(), Demand(store)
            self.collections = Collections(store)
            on_error.pop_all()

    def search(
        self,
        query: str | None = None,
        *,
        image: StrPath | bytes | None = None,
        like: "Result | Named | None" = None,
        at: float | str | Sequence[float | str] = (),
        not_: str | Sequence[str] = (),
        filters: Filters | None = None,
        k: int = 10,
        video: "Named | None" = None,
        all: bool = False,
        explain: bool = False,
        moments: bool = False,
        length: float | str | None = None,
    ) -> list[Result]:
        """Find the videos that match a sentence, an example, or both.

        - `query`: what is seen or said, such as "a dog on a beach".
        - `image`: an example picture, as a file's path or its bytes.
        - `like`: an example video: an earlier `Result`, or the path or id of an indexed video. That
          video is left out of the results. Give `image` or `like`, not both.
        - `at`: one or more times in `like` to use as the example, in seconds or as text such as
          "1:30". The default is a result's thumbnail, or the whole of a video.
        - `not_`: up to eight things that you do not want. Videos that show them rank lower.
        - `filters`: the `Filters` that a video must pass. With no sentence and no example, the
          search lists the videos that pass, newest first.
        - `k`: the most results to return, from 1 to 1,000.
        - `video`: the path or id of one indexed video to search inside. It is then the only result,
          whatever its score and the filters.
        - `all`: also return poor matches. Normally a result needs a score of at least 0.5.
        - `explain`: fill in each result's `explanation`.
        - `moments`: fill in each result's `moments`, which are all of its ranges that match.
        - `length`: the longest that a thumbnail may be, in seconds or as text such as "4s". It must
          be at least 0.5 s.

        Returns a list of `Result`, best first. It is empty if nothing matches.

        Raises `InputError` if there is nothing to search by, a value is out of range, the picture
        cannot be read, or a video or folder is not in the store.
        """
        asking = {"image": image, "like": like, "at": at, "not_": not_, "video": video}
        giving = {"k": k, "all": all, "explain": explain, "moments": moments, "length": length}
        return self.search_many([{"query": query, "filters": filters, **asking, **giving}])[0]

    def search_many(
        self, searches: Iterable[str | Mapping[str, Any]], **shared: Any
    ) -> list[list[Result]]:
        """Run many searches, in batches, which is faster than one at a time.

        - `searches`: each is a sentence, or a dictionary of arguments for `search`.
        - `shared`: arguments for `search` that apply to every search that does not give its own.

        Returns a list of results for each search, in the order given.

        Raises `InputError` if any one search is invalid. No results are returned then.
        """
        if isinstance(searches, str | Mapping):
            raise InputError('Give a list of searches, such as ["a dog", "a cat"].')
        asked = [shared | ({"query": s} if isinstance(s, str) else dict(s)) for s in searches]
        if unknown := [name for one in asked for name in one if name not in _SEARCH_DEFAULTS]:
            known = ", ".join(_SEARCH_DEFAULTS)
            raise InputError(f'A search has no "{unknown[0]}". It takes {known}.')
        requests = [self._request(_SEARCH_DEFAULTS | arguments) for arguments in asked]
        answers: Answers = []
        for some in in_batches(requests, _SEARCHES_PER_CALL):
            answers += self.submit(some).result()
        return [self._as_named(r, one.get("video")) for r, one in zip(answers, asked, strict=True)]

    def videos(
        self, filters: Filters | None = None, *, k: int | None = None, offset: int = 0
    ) -> list[IndexedVideo]:
        """List the indexed videos, newest first. No model runs.

        - `filters`: the `Filters` that a video must pass.
        - `k`: the most videos to return. The default is all of them.
        - `offset`: how many videos to skip first.

        Returns a list of `IndexedVideo`.

        Raises `InputError` if `k` is under 1, `offset` is negative, or the filters' folder is not
        in the store.
        """
        return catalogue.list_videos(self._store, filters or Filters(), offset, k)

    def transcript(self, video: "Result | IndexedVideo | Named", *, track: int = 0) -> list[Line]:
        """Read a video's subtitles or recognised speech.

        - `video`: a `Result`, an `IndexedVideo`, or the path or id of an indexed video.
        - `track`: which track to read, counting from 0. Subtitle tracks come first, then recognised
          speech.

        Returns a list of `Line` in time order. It is empty if the video has no tracks.

        Raises `InputError` if the video is not in the store, or has no such track.
        """
        return catalogue.transcript(self._store, self._video(video), track)[1]

    def frame(
        self, video: "Result | IndexedVideo | Named", at: float | str, *, height: int | None = None
    ) -> "Image":
        """Get the picture that a video shows at one time.

        It comes from the original file. If that is offline or has changed, it comes from the proxy
        video, the store's small copy.

        - `video`: a `Result`, an `IndexedVideo`, or the path or id of an indexed video.
        - `at`: the time, in seconds or as text such as "1:30".
        - `height`: the picture's height in pixels, an even number from 32 to 1,080. By default it
          is not scaled.

        Returns a Pillow image.

        Raises `InputError` if the video is not in the store or cannot be decoded, or if the time or
        the height is out of range.
        """
        return catalogue.frame(self._store, self._video(video), seconds_at(at), height)

    def render(
        self,
        result: Result,
        *,
        out: StrPath | None = None,
        format: str = "mp4",
        from_source: bool = False,
        height: int | None = None,
    ) -> Path:
        """Write a result's thumbnail to a file.

        - `result`: the `Result` whose `spans` are played.
        - `out`: the folder to write to. The default is a cache, from which old files are deleted.
        - `format`: "mp4", "webp", "gif", or "poster" for a JPEG of the best frame.
        - `from_source`: cut an MP4 from the original file, at full size and with sound. If the
          result was found with `moments`, it plays those. By default the thumbnail is cut from the
          proxy video, the store's small silent copy.
        - `height`: the height in pixels, an even number from 32 to 1,080. By default it is not
          scaled, except that a GIF shrinks until it is under 2 MB.

        Returns the file's path.

        Raises `InputError` if the format, the height or a range is invalid. With `from_source`, it
        also does if the original file is offline or has changed.
        """
        if from_source and format != "mp4":
            raise InputError(f"A cut from the source is an MP4, and cannot be a {format}.")
        thumbnail = Thumbnail.of(result, "source" if from_source else format, height)
        if from_source:
            return self._noted(render_from_source(self._store, thumbnail, self._folder(out)), out)
        return self._noted(render(self._store, thumbnail, self._folder(out), format), out)

    def render_explanation(self, result: Result, *, out: StrPath | None = None) -> Path:
        """Draw heat maps that show how the head picked a result's clips.

        - `result`: a `Result` that was found with `explain=True`.
        - `out`: the folder to write to. The default is a cache, from which old files are deleted.

        Returns the path of an SVG file.

        Raises `InputError` if the result has no `explanation`.
        """
        return self._noted(render_explanation(self._store, result, self._folder(out)), out)

    def export(
        self,
        items: Iterable[Cut | Result],
        path: StrPath,
        *,
        format: str | None = None,
        handles: float | str = 0,
        progress: Callable[[float], None] | None = None,
    ) -> Path:
        """Write ranges of videos as one film, as separate files, or as a timeline for an editor.

        - `items`: any mix of `Cut` and `Result`, in the order to play them. A result stands for its
          `moments` if it was found with those, and otherwise for its `spans`.
        - `path`: the file or folder to write. An existing file is replaced, unless it is an indexed
          video.
        - `format`: "mp4" for one film, "cuts" for a folder of MP4s, "zip" for an archive of them,
          or "otio", "fcpxml" or "edl" for a timeline. By default it follows the path's ending, and
          a path without one is a folder.
        - `handles`: extra time at both ends of each cut, in seconds or as text such as "1s".
        - `progress`: a function that is called with the share that is done, from 0 to 1. If it
          raises an exception, the export stops and leaves nothing behind.

        Returns the absolute path.

        Raises `InputError` if the format or a range is invalid, a video is no longer in the store,
        the path cannot be written, or there are no cuts (which only "otio" allows). MP4s need the
        original files, so it also does if one is offline or has changed. For a timeline, that is
        only logged as a warning.
        """
        path = absolute(path)
        warnings = export(
            self._store,
            cuts_of(items),
            path,
            format or export_format(path),
            name=path.stem,
            handles_seconds=seconds_at(handles, "handles"),
            progress=progress or (lambda _: None),
        )
        for warning in warnings:
            _log.warning("%s", warning)
        return path

    def write_timeline(self, results: Iterable[Result], path: StrPath) -> Path:
        """Write results as an OpenTimelineIO timeline.

        This is `export` with the format "otio", except that it skips videos that are no longer in
        the store.

        - `results`: the results, in the order to play them.
        - `path`: the file to write, which usually ends in `.otio`.

        Returns the absolute path.

        Raises `InputError` if a range is invalid, or the path cannot be written.
        """
        kept = (result for result in results if self._store.video_with_id(result.id))
        return self.export(kept, path, format="otio")

    def summarize(
        self, video: Named, query: str | None = None, *, length: str | float | None = None
    ) -> Summary:
        """Choose the clips that sum up one long video. `render_summary` makes a film of them.

        - `video`: the path or id of an indexed video.
        - `query`: what to favour: up to eight concepts between commas, such as "dog, beach", or one
          sentence. Without it, the summary is a general one.
        - `length`: the longest that the summary may be: seconds, a time such as "90s", or a share
          of the video such as "2%". The default is 2%, or 10 s if that is more.

        Returns a `Summary`.

        Raises `InputError` if the video is not in the store, or the query or the length is invalid.
        """
        found, names, limit = self._store.find_video(video), concepts_of(query), Length.of(length)
        concepts = self.embedder.sentences(names)
        with one_blas_thread:
            summary = summarize(self._store, found, concepts, limit)
        if video == summary.id:
            return summary
        return replace(summary, path=searched_path(self._store, video))

    def render_summary(
        self, summary: Summary, *, out: StrPath | None = None, from_source: bool = False
    ) -> Path:
        """Write a summary as an MP4 with chapters.

        - `summary`: a `Summary` from `summarize`.
        - `out`: the folder to write to. The default is a cache, from which old files are deleted.
        - `from_source`: cut it from the original file, at full size and with sound. By default it
          is cut from the proxy video, the store's small silent copy.

        Returns the file's path.

        With `from_source`, raises `InputError` if the original file is offline or has changed.
        """
        return self._noted(
            render_summary(self._store, summary, self._folder(out), from_source), out
        )

    def close(self) -> None:
        """Close the store and the vector index. Leaving a `with` block does the same."""
        self._demand.flush()
        if self._vector_index:
            self._vector_index.close()
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def submit(
        self, requests: Sequence[SearchRequest], max_waiting: float = math.inf
    ) -> "Future[Answers]":
        """Not public. They go in one batch. Raises queue.Full if `max_waiting` calls wait."""
        return self._batcher.submit(requests, max_waiting)

    def _request(self, arguments: Mapping[str, Any]) -> SearchRequest:
        """From all the arguments of `search`. Those that are not named here pass as they are."""
        rest = dict(arguments)
        video, image, like, at, not_, filters = map(
            rest.pop, ("video", "image", "like", "at", "not_", "filters")
        )
        at = at if isinstance(at, Sequence) and not isinstance(at, str) else [at]
        return SearchRequest(
            videos=None if video is None else [self._video(video)],
            image=None if image is None else self.embedder.picture(read_picture(image)),
            like=None if like is None else self._video(like),
            at=at or (times_in(like) if isinstance(like, Result) else ()),
            not_=[not_] if isinstance(not_, str) else not_,
            filters=filters or Filters(),
            **rest,
        )

    def _video(self, video: "Result | IndexedVideo | Named") -> Video:
        name = video.id if isinstance(video, Result | IndexedVideo) else video
        return self._store.find_video(name)

    def _as_named(
        self, results: list[Result], video: "Result | IndexedVideo | Named | None"
    ) -> list[Result]:
        """With the path by which the video was asked for, and not that of some copy."""
        if video is None or isinstance(video, Result | IndexedVideo):
            return results
        if not results or video == results[0].id:
            return results
        path = searched_path(self._store, video)
        return [replace(results[0], path=path, offline=not is_reachable(path))]

    def _answer_calls(self, calls: Sequence[Sequence[SearchRequest]]) -> list[Answers]:
        requests = [request for call in calls for request in call]
        if self._is_cold:
            self._load_side_by_side(requests)
        with one_blas_thread:
            answers = iter(self._answer(requests))
        return [list(itertools.islice(answers, len(call))) for call in calls]

    def _load_side_by_side(self, requests: Sequence[SearchRequest]) -> None:
        """Each part would load when it is first needed, but one after another."""
        texts = [text for request in requests for text in request.texts]
        loads: list[Callable[[], object]] = [
            partial(self.embedder.sentences, texts),
            self.picker.head.load,
        ]
        if any(r.videos is None and r.among is None and not r.is_listing for r in requests):
            loads.append(self._vectors)
        with ThreadPoolExecutor(len(loads)) as threads:
            list(threads.map(operator.call, loads))
        self._is_cold = False

    def _answer(self, requests: Sequence[SearchRequest]) -> Answers:
        """The flow of a search. Only the batcher's thread comes here."""
        requests = list(map(self._with_stored_folder, requests))
        embeddings = self.embedder.requests(self._store, requests)
        inquiries = list(map(partial(Inquiry, self._store, self._vectors), requests, embeddings))
        pages = list(map(page_of, inquiries))
        pairs = zip(inquiries, pages, strict=True)
        picked = self.picker.pick(pair for pair in pairs if pair[0].request.thumbnails)
        return [list(self._results(*pair, picked)) for pair in zip(requests, pages, strict=True)]

    def _vectors(self) -> VectorIndex:
        if self._vector_index is None:
            self._vector_index = open_vector_index(self._store, self._vectors_place, self._device)
        self._vector_index.follow()  # It lags while indexing runs, or after a crash.
        return self._vector_index

    def _results(
        self, request: SearchRequest, page: list[Ranked], picks: Iterator[Picked | None]
    ) -> Iterator[Result]:
        """A video that has just been pruned is left out."""
        videos = [entry.video for entry in page]
        folder = request.filters.folder if request.videos is None else None
        paths = self._store.paths_of(videos, None if folder is None else locate(folder))
        rough = rough_videos(self._store, [video.number for video in videos])
        self._demand.note(video.number for video in videos if video.number in rough)
        for entry in page:
            video, picked = entry.video, next(picks) if request.thumbnails else None
            if (path := paths.get(video.number)) is None or (request.thumbnails and not picked):
                continue
            yield Result(
                video.id,
                path,
                entry.score,
                video.duration_seconds,
                offline=not is_reachable(path),
                line=entry.line,
                evidence=entry.evidence,
                rough=video.number in rough,
                query=request.query,
                **(self._thumbnail(request, picked) if picked else {"clips": ()}),
            )

    def _thumbnail(self, request: SearchRequest, picked: Picked) -> dict[str, Any]:
        """The fields of a result that come from the head."""
        explanation = self._explain(request, picked) if request.explain else None
        found = {"moments": picked.moments, "relevance": picked.relevance}
        reasons = {"picked_by": picked.picked_by, "why": picked.why}
        return {**vars(picked.thumbnail), **found, **reasons, "explanation": explanation}

    def _explain(self, request: SearchRequest, picked: Picked) -> Explanation:
        words = [] if request.query is None else self.embedder.words(request.query)
        return self.picker.explain(picked, words)

    def _with_stored_folder(self, request: SearchRequest) -> SearchRequest:
        if request.filters.folder is None or request.videos is not None:
            return request
        return replace(request, filters=with_stored_folder(self._store, request.filters))

    def _folder(self, out: StrPath | None) -> Path:
        return self._cache.folder if out is None else absolute(out)

    def _noted(self, path: Path, out: StrPath | None) -> Path:
        return self._cache.note(path) if out is None else path


_SEARCH_DEFAULTS = {
    name: parameter.default
    for name, parameter in inspect.signature(Searcher.search).parameters.items()
    if name != "self"
}
