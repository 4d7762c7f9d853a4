"""The routes of collections."""

from pathlib import Path

from fastapi import APIRouter
from pydantic import BaseModel, Field

from gtpsearch.gtp.errors import NoStoreError
from gtpsearch.indexer.store.collections import all_rows
from gtpsearch.integrations.http.library import Library
from gtpsearch.integrations.http.routes.parameters import Number
from gtpsearch.integrations.http.shapes import API, Sent
from gtpsearch.integrations.reports.display import printable
from gtpsearch.query.collections import MAX_CUTS, Collection, Collections
from gtpsearch.query.cut import Cut
from gtpsearch.query.render.cuts import has_changed


class NewCut(BaseModel):
    """Other keys are ignored, so that a cut can be sent back as it came."""

    video: str = Field(description="A video's id.")
    start: float = Field(allow_inf_nan=False)
    end: float = Field(allow_inf_nan=False, description="Just after its last frame.")
    note: str = Field("", description="The search that found it, or any other text.")
    name: str = Field("", max_length=4096, description="To put back a cut whose video is gone.")

    def cut(self) -> Cut:
        path = Path(self.name) if self.name else None
        return Cut(self.video, self.start, self.end, self.note, path)


class CutInfo(BaseModel):
    video: str
    start: float
    end: float
    note: str
    name: str = Field(description="Of the video's file.")
    offline: bool
    changed: bool = Field(description="Its file is there, but no longer as it was indexed.")
    gone: bool = Field(description="Its video has been pruned, and may be indexed again.")


class NewCuts(Sent):
    name: str
    cuts: list[NewCut] = Field([], max_length=MAX_CUTS)


class ChangedCollection(NewCuts):
    cuts: list[NewCut] = Field(max_length=MAX_CUTS)
    revision: int = Field(description="As it was read. If it has changed since, the answer is 409.")


class CollectionName(BaseModel):
    number: int
    name: str
    count: int = Field(description="Of its cuts.")
    duration: float


class CollectionInfo(BaseModel):
    number: int
    name: str
    revision: int
    cuts: list[CutInfo]


def collection_routes(library: Library) -> APIRouter:
    router = APIRouter(prefix=f"{API}/collections")

    def info(collection: Collection) -> CollectionInfo:
        files = library.store.source_files([video.number for video in collection.videos.values()])
        changed = {file.path for file in files if has_changed(file)}
        cuts = [_cut_info(collection, cut, changed=cut.path in changed) for cut in collection.cuts]
        return CollectionInfo.model_validate(vars(collection) | {"cuts": cuts})

    @router.get("")
    def names() -> list[CollectionName]:
        """All collections, in order of name."""
        try:
            rows = all_rows(library.store)
        except NoStoreError:
            return []
        return [
            CollectionName(
                number=row.number,
                name=row.name,
                count=len(row.cuts),
                duration=sum(cut["end"] - cut["start"] for cut in row.cuts),
            )
            for row in rows
        ]

    @router.post("")
    def add(sent: NewCuts) -> CollectionInfo:
        """Put cuts at the end of the collection with this name. A new name makes one."""
        cuts = [one.cut() for one in sent.cuts]
        return info(Collections(library.store).change(sent.name, lambda old: [*old, *cuts]))

    @router.get("/{number}")
    def read(number: Number) -> CollectionInfo:
        """One collection, with its cuts."""
        return info(Collections(library.store).read(number))

    @router.put("/{number}")
    def replace(number: Number, sent: ChangedCollection) -> CollectionInfo:
        """Rename it, or reorder, trim or remove its cuts."""
        cuts = [one.cut() for one in sent.cuts]
        return info(Collections(library.store).replace(number, sent.revision, sent.name, cuts))

    @router.delete("/{number}", status_code=204)
    def delete(number: Number) -> None:
        """Delete a collection. No video is touched."""
        del Collections(library.store)[number]

    return router


def _cut_info(collection: Collection, cut: Cut, *, changed: bool) -> CutInfo:
    assert cut.path is not None
    return CutInfo(
        video=cut.id,
        start=cut.start,
        end=cut.end,
        note=cut.note,
        name=printable(cut.path.name),
        offline=collection.is_pruned(cut) or collection.is_offline(cut),
        changed=changed,
        gone=collection.is_pruned(cut),
    )
