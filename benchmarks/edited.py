"""Seeded edits of real clips, with cuts anywhere, for the benchmarks of cuts and of shots."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from gtpsearch.indexer.media.pixels import Pixels
from scripts.edits import Take, TrueShot, read_frames, write_edit

FPS, SIZE = 25, (640, 360)
SEEDS = range(300, 304)  # Lower ones were looked at while the thresholds were set.
SHOTS_PER_EDIT = 18
SUBJECTS_PER_EDIT = 6

# A short and a long search for each subject, but not for the cars, which are often out of sight.
SIX_CLIPS = {
    "bottles": ("bottles", "plastic water bottles on a table"),
    "cars": (),
    "cockatoo": ("a parrot", "a white parrot looks into the camera"),
    "coffee": ("coffee", "someone pours coffee into a blue mug"),
    "dog": ("a dog", "a woman plays with her dog"),
    "football": ("football", "a man juggles a football in a park"),
}
# The Kinetics test clips that have no cut of their own. That and the sentences are model-labelled.
KINETICS = {
    "chopping_wood": ("chopping wood", "a man chops wood in a forest"),
    "clay_pottery_making": ("pottery", "hands shape a clay pot on a wheel"),
    "country_line_dancing": (),
    "drop_kicking": (),
    "eating_carrots": ("a baby", "a baby is fed with a spoon"),
    "eating_hotdog": ("a boy in red", "a boy in a red jacket eats on a sofa"),
    "javelin_throw": ("javelin", "an athlete throws a javelin on a track"),
    "juggling_fire": ("fire", "someone juggles burning torches at night"),
    "playing_trombone": ("a trombone", "a man plays the trombone beside a piano"),
    "pushing_cart": ("a golf course", "a golfer pushes a trolley over the grass"),
    "shuffling_cards": ("playing cards", "a girl shuffles a deck of cards"),
    "tap_dancing": (),
    "trimming_trees": ("palm trees", "tall palm trees against the sky"),
    "using_segway": (),
}


@dataclass(frozen=True)
class Footage:
    name: str
    files: Mapping[str, Path]
    searches: Mapping[str, Sequence[str]]


def footage(data: Path, kinetics: Path) -> list[Footage]:
    """`kinetics` has a folder for each class, with one clip."""
    return [
        Footage("six", {name: data / f"clips/{name}.mp4" for name in SIX_CLIPS}, SIX_CLIPS),
        Footage("kinetics", {n: next((kinetics / n).glob("*.mp4")) for n in KINETICS}, KINETICS),
    ]


@cache
def frames_of(path: Path) -> list[Pixels]:
    return read_frames(path, SIZE, 14, FPS)


def edit(some: Footage, work: Path, seed: int, *, soft: bool) -> tuple[Path, list[TrueShot]]:
    """Shots last from 1 to 5 s. If `soft`, dissolves and fades of 0.2 to 1.5 s lie between them."""
    path = work / f"{some.name}-{'soft' if soft else 'hard'}-{seed}.mp4"
    if not (truth := path.with_suffix(".json")).exists():
        truth.write_text(json.dumps(write_edit(path, _takes(some, seed, soft), FPS)))
    return path, [TrueShot(*shot) for shot in json.loads(truth.read_text())]


def _takes(some: Footage, seed: int, soft: bool) -> list[Take]:
    random = np.random.default_rng([seed, soft])
    subjects = random.permutation(list(some.files))[:SUBJECTS_PER_EDIT].tolist()
    overlaps = [0, *(random.integers(5, 38, SHOTS_PER_EDIT - 1) * soft).tolist(), 0]
    takes: list[Take] = []
    for place in range(SHOTS_PER_EDIT):
        subject = str(random.choice([s for s in subjects if not takes or s != takes[-1].subject]))
        frames = frames_of(some.files[subject])
        clean = FPS if place % 6 == 5 else int(random.integers(FPS, 5 * FPS))
        count = min(len(frames), overlaps[place] + clean + overlaps[place + 1])
        first = int(random.integers(len(frames) - count + 1))
        is_fade = random.random() < 1 / 3
        part = frames[first : first + count]
        takes.append(Take(subject, part, "fade" if is_fade else "dissolve", overlaps[place]))
    return takes
