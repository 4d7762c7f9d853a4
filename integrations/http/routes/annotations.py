"""The routes of the annotation queue."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from gtpsearch.gtp.timeline import clips_starting_at
from gtpsearch.indexer.store.annotations import Annotations
from gtpsearch.integrations.http.library import Library
from gtpsearch.integrations.http.shapes import API, NewAnnotation, NewTask, Queue, TaskInfo


def annotation_routes(library: Library) -> APIRouter:
    router = APIRouter(prefix=API)

    @router.get("/tasks")
    def tasks() -> list[TaskInfo]:
        """Every task, with what each annotator chose."""
        return list(map(TaskInfo.of, Annotations(library.store).all()))

    @router.post("/tasks")
    def add_task(task: NewTask) -> TaskInfo:
        """Put a video and a sentence in the queue, unless they are there."""
        return TaskInfo.of(
            Annotations(library.store).add_task(library.video(task.video), task.query)
        )

    @router.get("/queue")
    def queue(
        annotator: str,
        after: Annotated[
            int, Query(ge=0, lt=2**31, description="Skip tasks up to this number.")
        ] = 0,
    ) -> Queue:
        """The next task that this annotator has not done, and that fewer than four have."""
        task, waiting = Annotations(library.store).queue(annotator, after)
        return Queue(next=TaskInfo.of(task) if task else None, waiting=waiting)

    @router.post("/annotations")
    def annotate(sent: NewAnnotation) -> TaskInfo:
        """Save an annotator's clips, in place of any that they chose before."""
        video, clips = library.video(sent.video), clips_starting_at(sent.starts)
        saved = Annotations(library.store).annotate(video, sent.query, sent.annotator, clips)
        return TaskInfo.of(saved)

    @router.get("/labels.jsonl", response_class=Response)
    def labels() -> Response:
        """All annotations, as a label file for `gtpsearch train` and `gtpsearch eval`."""
        return Response(
            "".join(Annotations(library.store).export()), media_type="application/jsonl"
        )

    return router
