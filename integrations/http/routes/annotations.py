"""The routes of the annotation queue."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from gtpsearch.gtp.timeline import clips_starting_at
from gtpsearch.indexer.store.annotations import Annotations
from gtpsearch.integrations.http.library import Library
from gtpsearch.integrations.http.routes.parameters import Number
from gtpsearch.integrations.http.shapes import API, NewAnnotation, NewTask, Queue, TaskInfo


def annotation_routes(library: Library) -> APIRouter:
    router = APIRouter(prefix=API)

    @router.get("/tasks")
    def tasks(video: str | None = None, query: str | None = None) -> list[TaskInfo]:
        """Every task, or those of a video or a sentence, with what each annotator chose."""
        among = None if video is None else library.video(video)
        return list(map(TaskInfo.of, Annotations(library.store).all(among, query)))

    @router.delete("/tasks/{number}", status_code=204)
    def remove_task(number: Number) -> None:
        """Take a task out of the queue, with all that was chosen for it."""
        Annotations(library.store).remove_task(number)

    @router.delete("/tasks/{number}/annotations", status_code=204)
    def withdraw(number: Number, annotator: str) -> None:
        """Take back what one annotator chose."""
        Annotations(library.store).withdraw(number, annotator)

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
