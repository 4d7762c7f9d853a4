"""Find the thresholds: python -m benchmarks.fitting.thresholds DATA MATERIAL

They are set on the quarter of the sources that is held out, with an adapter that was fitted on the
rest. A word is absent from a clip if none of its captions names it. Copy what is printed into
gtp/backbone/calibration.py.

| Cut-off | 4% of captions fall under it with their own clip. The promise is 5%. |
| Sure | 80% of libraries of 100 clips have nothing over it for an absent word. |
| Luck | As few hours, of 240 unrelated clips, may pass as those libraries. |
| Shows | 1% of frames pass it for an absent word. |
| Unwanted | 5% of clips pass it for an absent word. |
| Pictures | 20% of other sources' clips pass the cut-off, and 1% are sure. |
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.fitting.adapter import CAPTIONS, fit_adapter
from benchmarks.fitting.material import features_of, is_held_out, msrvtt_clips
from benchmarks.fitting.searches import mentions, plain_words, reserved_words, vectors_of
from gtpsearch.gtp.backbone.adapter import Adapter
from gtpsearch.gtp.backbone.calibration import CUTOFF_MARGIN, SENTENCE_SCALE, SURE_FIT
from gtpsearch.gtp.backbone.fit import Probe, clip_fits
from gtpsearch.gtp.runtimes.on_numpy import Floats, widened
from gtpsearch.query.evaluation.words import LIBRARY_VIDEOS, NAMING_CAPTIONS

_CLEAN_SHARE = 0.8
_CLIPS_IN_AN_HOUR = 240


def probes_of(texts: Sequence[str], adapter: Adapter) -> list[Probe]:
    return [Probe.of(vector, adapter) for vector in vectors_of(texts)]


def _clean_from(fits: Floats, size: int) -> float:
    """The bar that most random libraries stay under. `fits` is (words, clips)."""
    random, count = np.random.default_rng(0), fits.shape[1]
    bests = [fits[:, random.permutation(count)[:size]].max(1) for _ in range(200)]
    return float(np.quantile(bests, _CLEAN_SHARE))


def main(data: Path, material: Path) -> None:
    clips, reserved = msrvtt_clips(data, material), reserved_words(data)
    adapter = fit_adapter([clip for clip in clips if not is_held_out(clip.source)], reserved)
    held_out = [clip for clip in clips if is_held_out(clip.source)]
    passages = [features_of(clip.frames) for clip in held_out]
    own = [
        probe.passage_fits([passage])
        for clip, passage in zip(held_out, passages, strict=True)
        for probe in probes_of(clip.captions[:CAPTIONS], adapter)
    ]
    words = plain_words(clips, reserved)
    probes = [replace(probe, doubted=False) for probe in probes_of(words, adapter)]
    named = mentions(words, held_out)
    fits, absent = np.stack([probe.passage_fits(passages) for probe in probes]), named == 0
    wrong = np.where(absent, fits, -np.inf)
    cutoff, sure = float(np.quantile(own, 0.04)), _clean_from(wrong, LIBRARY_VIDEOS)
    stretch = (sure - cutoff) / SURE_FIT  # These fits are on the scale that is now in the file.
    frames = clip_fits(probes, np.stack([passage[0] for passage in passages]))
    print(f"CUTOFF_MARGIN = {CUTOFF_MARGIN + cutoff * SENTENCE_SCALE:.4f}")
    print(f"SENTENCE_SCALE = {SENTENCE_SCALE * stretch:.4f}")
    print(f"CHANCE_FIT_IN_AN_HOUR = {(_clean_from(wrong, _CLIPS_IN_AN_HOUR) - sure) / stretch:.2f}")
    print(f"SHOWS_FIT = {(np.quantile(frames[absent], 0.99) - cutoff) / stretch:.2f}")
    print(f"UNWANTED_FIT = {(np.quantile(fits[absent], 0.95) - cutoff) / stretch:.2f}")

    examples = widened(np.stack([passage[0] for passage in passages]))
    nearest = np.stack([(widened(passage) @ examples.T).max(0) for passage in passages])
    sources = np.array([clip.source for clip in held_out])
    low, high = np.quantile(nearest[sources[:, None] != sources], [0.8, 0.99])
    print(f"CUTOFF_PICTURE_COSINE = {low:.2f}\nPICTURE_SCALE = {(high - low) / SURE_FIT:.3f}")
    right = fits[named >= NAMING_CAPTIONS]
    print(f"Of right clips for {len(words)} words, {(right < cutoff).mean():.1%} are dropped.")
    print(f"Of wrong ones, {(fits[absent] >= cutoff).mean():.1%} are kept.")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
