"""Why a hit or a whole search stays plain. Each case is counted, and told in the log."""

import logging
import threading
import time
from collections import Counter
from enum import Enum

from gtpsearch.gtp.errors import GtpSearchError, InputError
from gtpsearch.integrations.http import metrics

_SECONDS_BETWEEN_WARNINGS = 60

_log = logging.getLogger(__name__)


class Plain(Enum):
    """Of a hit. Its name, in lower case, is the label in the metrics."""

    NO_FIELD = "the document has no video field"
    FILTERED_OUT = "the search left out the video field, and it could not be fetched"
    NOT_INDEXED = "the video is not in the store"
    OVER_BUDGET = "the thumbnails would have taken longer than the budget"
    NO_STORE = "the store cannot be used"
    FAULT = "something failed"


class Unread(Enum):
    """Of a search whose hits were not looked at."""

    TOO_LARGE = "the search or its response is too large"
    TEMPLATE = "the search is a template, and no parameter is named as its sentence"
    UNREADABLE = "the search or its response cannot be read"


class UnreadError(InputError):
    def __init__(self, reason: Unread, detail: str = "") -> None:
        super().__init__(told(reason, detail))
        self.reason, self.detail = reason, detail


class Tally:
    """Each cause is logged at once, and then at most once a minute, with the count since."""

    def __init__(self) -> None:
        self._untold: Counter[object] = Counter()
        self._next_warning: dict[object, float] = {}
        self._lock = threading.Lock()
        for outcome in ("thumbnail", "typical", *(reason.name.lower() for reason in Plain)):
            metrics.HITS.labels(outcome)
        for outcome in ("read", *(reason.name.lower() for reason in Unread)):
            metrics.SEARCHES.labels(outcome)

    def note_thumbnail(self, sentence: str | None) -> None:
        metrics.HITS.labels("thumbnail" if sentence else "typical").inc()

    def note_read(self) -> None:
        metrics.SEARCHES.labels("read").inc()

    def note(self, reason: Plain | Unread, detail: Exception | str = "", count: int = 1) -> None:
        is_hit = isinstance(reason, Plain)
        (metrics.HITS if is_hit else metrics.SEARCHES).labels(reason.name.lower()).inc(count)
        cause, now = (reason, type(detail)), time.monotonic()
        with self._lock:
            self._untold[cause] += count
            if now < self._next_warning.get(cause, now):
                return
            self._next_warning[cause] = now + _SECONDS_BETWEEN_WARNINGS
            count = self._untold.pop(cause)
        one, many = ("hit", "hits") if is_hit else ("search", "searches")
        bug = None if isinstance(detail, GtpSearchError | str) else detail
        _log.warning(
            "No thumbnails for %d %s: %s",
            count,
            one if count == 1 else many,
            told(reason, detail),
            exc_info=bug if reason is Plain.FAULT else None,
        )


def told(reason: Plain | Unread, detail: Exception | str) -> str:
    text = str(detail) if isinstance(detail, GtpSearchError | str) else repr(detail)
    return f"{reason.value}. {text}".strip()
