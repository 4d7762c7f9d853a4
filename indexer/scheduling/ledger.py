"""Save what jobs give, and keep count of what a run has done and has skipped."""

import logging
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from gtpsearch.indexer.jobs.messages import Analysed, AnalysisJob, Failed
from gtpsearch.indexer.outputs import Record
from gtpsearch.indexer.report import Skipped
from gtpsearch.indexer.sources.files import SourceFile
from gtpsearch.indexer.sources.locations import Location
from gtpsearch.indexer.store.writer import StoreWriter

CHANGED = "changed while it was read; left for the next run"

_log = logging.getLogger(__name__)


class Ledger:
    """`computed` counts what was done for stored videos, by the kind that each need began with."""

    def __init__(self, writer: StoreWriter, on_saved: Callable[[], None]) -> None:
        self.indexed: set[Location] = set()
        self.skipped: list[Skipped] = []
        self.computed: Counter[str] = Counter()
        self._writer, self._on_saved = writer, on_saved

    def skip(self, path: Location, reason: str) -> None:
        _log.warning("Skipped %s: %s", path, reason)
        self.skipped.append(Skipped(path, reason))

    def report(self, path: Location, reason: str, bug: str | None) -> None:
        if bug is not None:
            _log.error("This is a bug in gtpsearch, not a fault of %s:\n%s", path, bug.rstrip())
        self.skip(path, reason)

    def save(
        self,
        video_id: str,
        job: AnalysisJob,
        records: Iterable[Record],
        analysed: Analysed,
        sources: Sequence[SourceFile] = (),
    ) -> bool:
        """False if the store will not take what this one file gave."""
        outputs = dict(zip(records, analysed.outputs, strict=True))
        try:
            self._writer.save(video_id, outputs, job.folder, sources, analysed.upload)
        except Exception as error:  # noqa: BLE001 (what must stop the run is raised again)
            failed = Failed.of(error)
            self.report(job.source, failed.reason, failed.bug)
            return False
        for output in analysed.outputs:
            if output.warning:
                _log.warning("%s %s", job.source, output.warning)
        self._on_saved()
        return True

    def new_folder(self) -> Path:
        return self._writer.staging / uuid.uuid4().hex


def storable(reason: str) -> str:
    return reason.encode(errors="backslashreplace").decode()  # It may quote a file's name.
