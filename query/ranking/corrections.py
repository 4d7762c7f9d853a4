"""Evidence from people: someone has chosen the clips of a video that show this sentence."""

from gtpsearch.indexer.store.annotations import Annotations
from gtpsearch.indexer.store.reader import Video
from gtpsearch.query.ranking.evidence import Evidence, Gathered
from gtpsearch.query.ranking.inquiry import Inquiry

_LOGIT = 1  # The video is a sure match, but one that shows the sentence clearly still beats it.


def find(inquiry: Inquiry, _: Gathered) -> dict[Video, Evidence]:
    request, store = inquiry.request, inquiry.store
    if not (request.is_plain and request.corrections):
        return {}
    tasks = {t.video_id: t for t in Annotations(store).all(text=request.query) if t.thumbnails}
    if not tasks:
        return {}
    return {
        video: Evidence(
            "people",
            "proof",
            _LOGIT,
            tuple(sorted(task.thumbnails[task.shown[0]])),
            enough=True,
            people=tuple(task.shown),
        )
        for video in store.videos_with_ids(tasks).values()
        if (inquiry.among is None or video.number in inquiry.among) and (task := tasks[video.id])
    }
