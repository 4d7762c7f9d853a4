"""Compute what stored videos are missing."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from gtpsearch.gtp.errors import UnreadableError
from gtpsearch.gtp.runtimes.on_numpy import Halves
from gtpsearch.indexer.jobs.dispatcher import Dispatcher, Errand
from gtpsearch.indexer.jobs.messages import (
    Analysed,
    AnalysisJob,
    Event,
    Failed,
    Outcome,
)
from gtpsearch.indexer.jobs.tally import Footage
from gtpsearch.indexer.jobs.work import LocalModels, analyse
from gtpsearch.indexer.outputs import CLIPS, FEATURES_FILE
from gtpsearch.indexer.report import Stage
from gtpsearch.indexer.scheduling.ledger import CHANGED, Ledger, storable
from gtpsearch.indexer.scheduling.plan import Need, searched_first
from gtpsearch.indexer.sources.files import Sighting
from gtpsearch.indexer.sources.side_files import read_side_file
from gtpsearch.indexer.store.clips import read_clips
from gtpsearch.indexer.store.rough import rough_videos
from gtpsearch.indexer.store.shots import read_with_shots
from gtpsearch.indexer.store.writer import StoreWriter


class Upkeep:
    def __init__(self, writer: StoreWriter, dispatcher: Dispatcher, ledger: Ledger) -> None:
        self._writer, self._dispatcher, self._ledger = writer, dispatcher, ledger
        self._models: Any = LocalModels(writer.store.head_path())  # Only a part of `Models`.
        self._started: set[tuple[object, ...]] = set()

    def compute(
        self, rank: int, stage: Stage, needs: Sequence[Need], then: Callable[[], None]
    ) -> None:
        errands = {}
        for need in needs:
            if need.input is None:
                self.compute_here(need)
            else:
                footage = Footage(need.input.size_bytes, need.video.duration_seconds)
                errands[need.video.number] = Errand(footage, partial(self._compute_on_ray, need))
        order = searched_first(self._writer.store, errands)
        self._dispatcher.add(rank, stage, list(errands.values()), then, order)

    def compute_here(self, need: Need) -> None:
        store = self._writer.store
        job = self._job(need, need.input.path if need.input else store.path_of(need.video))
        job = replace(job, beside=need.records[need.first].file)
        job.folder.mkdir(parents=True)
        outcome: Event
        try:
            if need.input is None:
                local = job.folder / FEATURES_FILE
                read_clips(store, need.video).features.tofile(local)
            else:
                (local := job.folder / "side-file").write_bytes(read_side_file(need.input))
            *_, outcome = analyse(job, local, self._models)
        except Exception as error:  # noqa: BLE001 (what must stop the run is raised again)
            outcome = Failed.of(error)
        self._finish(need, job, outcome)
        shutil.rmtree(job.folder, ignore_errors=True)

    def _compute_on_ray(self, need: Need) -> None:
        def ended(outcome: Outcome) -> None:
            fetched = outcome.video_id if isinstance(outcome, Analysed) else None
            if seen.has_changed() or fetched not in (None, need.video.id):
                self._started.remove(key)
                self._ledger.skip(job.source, CHANGED)
            else:
                self._finish(need, job, outcome)

        assert need.input is not None
        if (key := (need.video, need.input, *need.records.values())) in self._started:
            return  # A watcher has told of its file twice.
        self._started.add(key)
        job = replace(self._job(need, need.input.path), identifies=need.input.is_on_the_web)
        try:
            seen = Sighting.now(need.input)
        except OSError as error:
            self._finish(need, job, Failed.of(UnreadableError(error)))
            return
        if seen.source == need.input:
            self._dispatcher.submit(job, ended)
        else:
            self._ledger.skip(job.source, CHANGED)

    def _finish(self, need: Need, job: AnalysisJob, outcome: Event) -> None:
        if isinstance(outcome, Failed):
            reason = need.first.failure_prefix + storable(outcome.reason)
            if outcome.lasting:
                self._writer.fail_analysis(need.video, need.records[need.first], reason)
            self._ledger.report(job.source, reason, outcome.bug)
        elif isinstance(outcome, Analysed):
            if not self._ledger.save(need.video.id, job, need.records.values(), outcome):
                return
            self._ledger.computed[need.first.kind] += 1
            if need.first.kind == CLIPS:
                self._ledger.indexed.add(job.source)

    def _job(self, need: Need, source: Any) -> AnalysisJob:
        seconds = need.video.duration_seconds
        return AnalysisJob(
            source, self._ledger.new_folder(), [*need.records], seconds, self._stills(need)
        )

    def _stills(self, need: Need) -> dict[int, Halves]:
        """The features of the quick pass, if they are good enough for this one."""
        store, video = self._writer.store, need.video
        if rough_videos(store, [video.number]).get(video.number) not in need.first.accepted_makers:
            return {}
        _, shots = read_with_shots(store, video)
        return {
            round(1000 * at): row for at, row in zip(shots.seconds, shots.features, strict=True)
        }
