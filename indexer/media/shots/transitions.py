"""Find hard cuts, dissolves and fades in the sketches of evenly spaced frames.

The thresholds were set on Kinetics clips, whole and joined.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gtpsearch.gtp.runtimes.on_numpy import Floats
from gtpsearch.indexer.media.shots.sketches import (
    contrasts,
    details,
    differences,
    is_camera_move,
    novelty,
)

_LONGEST_SECONDS = 3  # Of a dissolve or a fade that is found whole.
_CUT_DIFFERENCE = 8
# The novelty that a hard cut needs, by how many times larger its step is than those around it.
_CUT_RATIOS, _CUT_NOVELTIES = (1.4, 2.5, 6), (0.72, 0.495, 0.38)
_OTHER_SHOT_NOVELTY = 0.45
_MOTION_SECONDS = 0.4  # Long enough to see the steps of footage that repeats its frames.
_BLANK_CONTRAST = 2.5
_DIP_SHARE = 0.3  # A quick fade may turn round between two frames, before it is blank.
_BLEND_MISFIT = 0.46
_BLEND_SECONDS = (0.07, 0.13, 0.2, 0.3, 0.4, 0.55, 0.75, 1, 1.3)  # From the middle to each end.
_RAMP_SHARE = 0.3
_FLASH_SECONDS = 0.5
_FLASH_NOVELTY = 0.55


class Transition(NamedTuple):
    """The `last` clean frame of one shot and the `first` of the next, by their places."""

    last: int
    first: int


def find_transitions(sketches: Floats, fps: float) -> list[Transition]:
    """In order, and without overlap."""
    contrast = contrasts(sketches)
    cuts = list(_hard_cuts(sketches, contrast, fps))
    found = [Transition(cut - 1, cut) for cut in cuts]
    for start, stop in itertools.pairwise([0, *cuts, len(sketches)]):
        fades = list(_fades(contrast[start:stop], fps))
        for last, first in (*fades, *_dissolves(sketches[start:stop], fps, fades)):
            found.append(Transition(start + last, start + first))
    return list(_without_flashes(_joined(found), sketches, fps))


def _hard_cuts(sketches: Floats, contrast: Floats, fps: float) -> Iterator[int]:
    """The less a step stands out from its neighbours, the more novel its picture must be."""
    steps, near = differences(sketches), max(2, round(_MOTION_SECONDS * fps))
    padded = np.pad(steps, near)
    around = np.sort([padded[n : n + len(steps)] for n in range(2 * near + 1) if n != near], 0)
    ratios = steps / (around[-2] + 1)  # The largest may be a cut too, or the end of a flash.
    for place in np.flatnonzero((steps >= _CUT_DIFFERENCE) & (ratios >= _CUT_RATIOS[0])):
        needed = np.interp(ratios[place], _CUT_RATIOS, _CUT_NOVELTIES)
        sudden_blank = min(contrast[place : place + 2]) < _BLANK_CONTRAST and ratios[place] > 6
        pair = sketches[place : place + 2]
        if sudden_blank or (novelty(*pair) >= needed and not is_camera_move(*pair)):
            yield int(place) + 1


def _fades(contrast: Floats, fps: float) -> Iterator[Transition]:
    """The contrast runs steadily down to nothing, or up from it."""
    blank, near = contrast < _BLANK_CONTRAST, max(1, round(fps / 3))
    lowest = (contrast[1:-1] < contrast[:-2]) & (contrast[1:-1] <= contrast[2:])
    for dip in np.flatnonzero(lowest) + 1:
        before, after = contrast[max(0, dip - near) : dip], contrast[dip + 1 : dip + 1 + near]
        blank[dip] |= contrast[dip] < _DIP_SHARE * min(before.max(), after.max())
    for place in np.flatnonzero(blank[:-1] != blank[1:]).tolist():
        fades_in = bool(blank[place])
        rising = contrast[place:] if fades_in else contrast[place + 1 :: -1]
        rising = rising[: round(_LONGEST_SECONDS * fps) + 2]
        if (peak := rising.max()) > 4 * _BLANK_CONTRAST:
            half = max(1, int(np.argmax(rising >= peak / 2)))
            length = _ramp_length(np.diff(rising), (rising[half] - rising[0]) / half)
            last = place if fades_in else place + 1 - length
            if length < len(rising) - 1:  # Else it is the light that changes.
                yield Transition(last, last + length)


def _dissolves(sketches: Floats, fps: float, fades: Sequence[Transition]) -> Iterator[Transition]:
    """Blends of two frames that are of different shots."""
    rows = sketches.reshape(len(sketches), -1)
    rows = rows - rows.mean(1, keepdims=True)
    gram = rows @ rows.T / rows.shape[1]
    taken, widths_tried = np.zeros(len(rows), np.bool_), np.zeros(len(rows), np.intp)
    for last, first in fades:
        taken[last : first + 1] = True
    for a, b in _blends(gram, details(sketches), fps):
        # A narrow window may show too little change, so a much wider one gets its turn.
        if taken[a + 1 : b].any() or 1.5 * widths_tried[(a + b) // 2] > b - a:
            continue
        widths_tried[a : b + 1] = b - a
        step = sketches[a + differences(sketches[a : b + 1]).argmax() :][:2]
        if novelty(sketches[a], sketches[b]) >= _OTHER_SHOT_NOVELTY and not is_camera_move(*step):
            found = _extent(gram, a, b, round(_LONGEST_SECONDS * fps / 2))
            taken[found.last : found.first + 1] = True
            yield found


def _blends(gram: Floats, detail: Floats, fps: float) -> list[tuple[int, int]]:
    """Pairs of unlike frames whose middle frame is near their mean, with half their detail.

    The best come first. `gram` has the products of all frames with each other.
    """
    halves = np.unique(np.rint(np.multiply(_BLEND_SECONDS, fps)).clip(1).astype(np.intp))
    places = np.arange(len(gram))
    which, m = np.nonzero((places >= halves[:, None]) & (places + halves[:, None] < len(gram)))
    a, b = m - halves[which], m + halves[which]
    both = gram[a, a] + gram[b, b]
    distance = both - 2 * gram[a, b] + 1
    residual = gram[m, m] - gram[m, a] - gram[m, b] + (both + 2 * gram[a, b]) / 4
    progress = (gram[m, b] - gram[m, a] - gram[a, b] + gram[a, a]) / distance
    misfit = 2 * residual / distance + abs(2 * detail[m] / (detail[a] + detail[b]) - 0.48)
    unlike, halfway = distance > both / 4 + 25, abs(progress - 0.5) < 0.2
    (likely,) = np.nonzero(unlike & halfway & (misfit < _BLEND_MISFIT))
    return [(int(a[n]), int(b[n])) for n in likely[np.argsort(misfit[likely], kind="stable")]]


def _extent(gram: Floats, a: int, b: int, reach: int) -> Transition:
    """How far the steady move from frame `a` to frame `b` goes, to each side of their middle."""
    middle = (a + b) // 2
    for _ in range(2):  # The second round looks along the whole dissolve.
        along = gram[b] - gram[a]
        quarter = max(1, (b - a) // 4)
        near = along[max(0, middle - quarter) : middle + quarter + 1]
        slope, steps = (near[-1] - near[0]) / (len(near) - 1), np.diff(along)
        a = max(0, middle - _ramp_length(steps[:middle][::-1][:reach], slope) - 1)
        b = min(len(gram) - 1, middle + _ramp_length(steps[middle:][:reach], slope) + 1)
    return Transition(a, b)


def _ramp_length(steps: Floats, slope: float) -> int:
    """How many of the first steps keep up with a slope. A repeated frame does not end them."""
    return int(np.cumsum(steps - _RAMP_SHARE * slope).argmax()) + 1


def _joined(transitions: Sequence[Transition]) -> list[Transition]:
    joined: list[Transition] = []
    for one in sorted(transitions):
        if joined and one.last < joined[-1].first:
            joined[-1] = Transition(joined[-1].last, max(one.first, joined[-1].first))
        else:
            joined.append(one)
    return joined


def _without_flashes(
    transitions: Sequence[Transition], sketches: Floats, fps: float
) -> Iterator[Transition]:
    """In a flash, the picture grows brighter for a moment, and then the same shot goes on."""
    brightness, reach, over = sketches.mean((1, 2, 3)), round(_FLASH_SECONDS * fps), 0
    for one in transitions:
        if one.first > over:
            near = range(max(0, one.first - reach), min(len(sketches), one.last + reach + 1))
            over = _end_of_flash(one, near, brightness, sketches)
        if one.first > over:
            yield one


def _end_of_flash(one: Transition, near: range, brightness: Floats, sketches: Floats) -> int:
    """The first frame after the flash that a transition is part of, or else 0."""
    peak = one.last + int(brightness[one.last : one.first + 1].argmax())
    before = np.arange(near.start, min(one.last + 1, peak))
    after = np.arange(max(one.first, peak + 1), near.stop)
    if not (len(before) and len(after)):
        return 0
    ends = []
    for side in (before[::-1], after):
        if (rise := brightness[peak] - brightness[side].min()) < 20:
            return 0
        ends.append(int(side[np.argmax(brightness[side] <= brightness[peak] - 0.8 * rise)]))
    return ends[1] if novelty(sketches[ends[0]], sketches[ends[1]]) < _FLASH_NOVELTY else 0
