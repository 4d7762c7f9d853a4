"""Thumbnails and moments on edits: python -m benchmarks.shots DATA KINETICS WORK

Each subject of an edit is asked for with a word or two and with a sentence. A rendered frame counts
as the frame of the edit that it is most like. It is foreign if that is of another subject, or lies
in a transition on the far side of its middle.
"""

import itertools
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.edited import FPS, SEEDS, edit, footage
from benchmarks.scenes import small_frames
from gtpsearch.indexer import index
from gtpsearch.query import Clip, Searcher
from scripts.edits import TrueShot

TOLERANCE_SECONDS = 0.2 + 1e-6


def subjects_shown(movie: Path, frames: np.ndarray, shots: Sequence[TrueShot]) -> list[str]:
    shown = small_frames(movie).astype(np.float32)
    rows, known = (some.reshape(len(some), -1) for some in (shown, frames))
    nearest = (np.square(known).sum(1) - 2 * rows @ known.T).argmin(1)
    middles = [(a.end + b.start) / 2 for a, b in itertools.pairwise(shots)]
    return [shots[n].subject for n in np.searchsorted(middles, (nearest + 0.5) / FPS)]


def score_moments(moments: Sequence[Clip], own: Sequence[TrueShot]) -> Counter[str]:
    def overlap(moment: Clip, shot: TrueShot) -> bool:
        return min(moment.end, shot.end) - max(moment.start, shot.start) > 0.2

    count = Counter(other=sum(not any(overlap(m, shot) for shot in own) for m in moments))
    for shot in own:
        errors = [max(abs(m.start - shot.start), abs(m.end - shot.end)) for m in moments]
        found = any(overlap(moment, shot) for moment in moments)
        is_brief = shot.end - shot.start < 1.01
        count.update(shots=1, found=found, exact=min(errors, default=1) <= TOLERANCE_SECONDS)
        count.update(brief=is_brief, brief_found=is_brief and found)
    return count


def main(data: Path, kinetics: Path, work: Path) -> None:
    for some, soft in itertools.product(footage(data, kinetics), (False, True)):
        edits = [edit(some, work, seed, soft=soft) for seed in SEEDS]
        index([path for path, _ in edits], store=work / "store")
        count: Counter[str] = Counter()
        with Searcher(work / "store") as searcher:
            for path, shots in edits:
                frames = small_frames(path).astype(np.float32)
                for subject in sorted({shot.subject for shot in shots}):
                    for text in some.searches[subject]:
                        (result,) = searcher.search(text, video=path, moments=True)
                        own = [shot for shot in shots if shot.subject == subject]
                        one = score_moments(result.moments or (), own)
                        one.update(
                            searches=1, flawless=one["exact"] == len(own) and not one["other"]
                        )
                        for name, made in {
                            "spans": searcher.render(result),
                            "source": searcher.render(
                                replace(result, moments=None), from_source=True, height=180
                            ),
                            "clips": searcher.render(replace(result, spans=())),
                        }.items():
                            shown = subjects_shown(made, frames, shots)
                            one.update({name: len(shown)})
                            one.update({f"foreign {name}": len(shown) - shown.count(subject)})
                        count.update(one)
        shares = (
            f"{n} {count[f'foreign {n}'] / count[n]:.1%}" for n in ("spans", "source", "clips")
        )
        print(
            f"{some.name}, {'soft' if soft else 'hard'}: foreign frames in {', '.join(shares)}. "
            "{found} of {shots} shots found, {exact} within 0.2 s, {brief_found} of {brief} of 1 s;"
            " {other} others; {flawless} of {searches} searches flawless".format_map(count),
            flush=True,
        )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
