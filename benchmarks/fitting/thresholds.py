"""Find the thresholds: python -m benchmarks.fitting.thresholds DATA MATERIAL

They are set on the quarter of the sources that is held out, with an adapter that was fitted on the
rest. A word is absent from a clip if none of its captions names it. Copy what is printed into
gtp/backbone/calibration.py.

| Cut-off | 4% of captions fall under it with their own clip. The promise is 5%. |
| Sure | 80% of libraries of 100 clips have nothing over it for an absent word, or for a caption |
|      | of which they name at most half. |
| Luck | 90% of hours, of 240 unrelated clips, have nothing sure for an absent word. |
| Found | 95% of minutes, of 4 clips, have nothing over it. |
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
from benchmarks.fitting.material import Captioned, features_of, is_held_out, msrvtt_clips
from benchmarks.fitting.searches import mentions, plain_words, probes_of, reserved_words, stems
from gtpsearch.gtp.backbone.calibration import CUTOFF_MARGIN, SURE_FIT
from gtpsearch.gtp.backbone.fit import Probe, clip_fits
from gtpsearch.gtp.runtimes.on_numpy import Floats, widened
from gtpsearch.query.evaluation.words import LIBRARY_VIDEOS


def _clean_from(fits: Floats, size: int, share: float) -> float:
    """The bar that this share of random libraries stay under. `fits` is (searches, clips)."""
    random, count = np.random.default_rng(0), fits.shape[1]
    bests = [fits[:, random.permutation(count)[:size]].max(1) for _ in range(200)]
    return float(np.quantile(bests, share))


def _share_named(texts: Sequence[str], clips: Sequence[Captioned]) -> Floats:
    said = [stems(" ".join(clip.captions)) for clip in clips]
    return np.array([[len(t & s) / max(1, len(t)) for s in said] for t in map(stems, texts)])


def main(data: Path, material: Path) -> None:
    def margins_of(texts: Sequence[str]) -> list[Probe]:
        """These give margins, less the cut-off that is now in the file."""
        return [replace(probe, scale=1, doubted=False) for probe in probes_of(texts, adapter)]

    def table(texts: Sequence[str]) -> Floats:
        return np.stack([probe.passage_fits(passages) for probe in margins_of(texts)])

    clips, reserved = msrvtt_clips(data, material), reserved_words(data)
    adapter = fit_adapter([clip for clip in clips if not is_held_out(clip.source)], reserved)
    held_out = [clip for clip in clips if is_held_out(clip.source)]
    passages = [features_of(clip.frames) for clip in held_out]
    own = [
        probe.passage_fits([passage])
        for clip, passage in zip(held_out, passages, strict=True)
        for probe in margins_of(clip.captions[:CAPTIONS])
    ]
    cutoff, words = float(np.quantile(own, 0.04)), plain_words(clips, reserved)
    captions, absent = [clip.captions[0] for clip in held_out], mentions(words, held_out) == 0
    for_words = np.where(absent, table(words) - cutoff, -np.inf)
    for_captions = np.where(_share_named(captions, held_out) <= 0.5, table(captions) - cutoff, -1)
    scales = [_clean_from(t, LIBRARY_VIDEOS, 0.8) / SURE_FIT for t in (for_words, for_captions)]
    wrong: Floats = np.divide(for_words, scales[0])
    firsts = np.stack([passage[0] for passage in passages])
    frames = (clip_fits(margins_of(words), firsts) - cutoff) / scales[0]
    print(f"CUTOFF_MARGIN = {CUTOFF_MARGIN + cutoff:.4f}")
    print("WORD_SCALE, SENTENCE_SCALE = {:.4f}, {:.4f}".format(*scales))
    print(f"FOUND_IN_A_MINUTE = {_clean_from(wrong, 4, 0.95):.2f}")
    print(f"CHANCE_FIT_IN_AN_HOUR = {_clean_from(wrong, 240, 0.9) - SURE_FIT:.2f}")
    print(f"SHOWS_FIT = {np.quantile(frames[absent], 0.99):.2f}")
    print(f"UNWANTED_FIT = {np.quantile(wrong[absent], 0.95):.2f}")

    examples = widened(firsts)
    nearest = np.stack([(widened(passage) @ examples.T).max(0) for passage in passages])
    sources = np.array([clip.source for clip in held_out])
    low, high = np.quantile(nearest[sources[:, None] != sources], [0.8, 0.99])
    print(f"CUTOFF_PICTURE_COSINE = {low:.2f}\nPICTURE_SCALE = {(high - low) / SURE_FIT:.3f}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
