"""Find hard cuts, dissolves and fades in the sketches of evenly spaced frames.

The thresholds were set on Kinetics clips, whole and joined.
"""

import itertools
import math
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
_CUT_RATIOS, _CUT_NOVELTIES = (1.4, 2.1, 6), (0.68, 0.5, 0.38)
_OTHER_SHOT_NOVELTY = 0.45
_MOTION_SECONDS = 0.4  # Long enough to see the steps of footage that repeats its frames.
_BLANK_CONTRAST = 2.5
# A quick fade may turn round between two frames, before it is blank.
_CONTRAST_DIP, _BRIGHTNESS_DIP = 0.3, 0.45
_BLEND_MISFIT = 0.55
_BLEND_SECONDS = (0.07, 0.13, 0.2, 0.3, 0.4, 0.55, 0.75, 1, 1.3)  # From the middle to each end.
_WIDTH_COST = 0.15
_SEARCH_SECONDS, _SEARCH_ROUNDS = 0.33, 4
_DISSOLVE_ERROR, _WORST_ERROR = 0.03, 0.08
_RAMP_SHARE = 0.3
_FLASH_SECONDS = 0.5
_FLASH_NOVELTY = 0.55


class Transition(NamedTuple):
    """The `last` clean frame of one shot and the `first` of the next, by their places."""

    last: int
    first: int


def find_transitions(sketches: Floats, fps: float) -> list[Transition]:
    """In order, and without overlap."""
    contrast, brightness = contrasts(sketches), sketches.mean((1, 2, 3))
    cuts = list(_hard_cuts(sketches, contrast, fps))
    found = [Transition(cut - 1, cut) for cut in cuts]
    for start, stop in itertools.pairwise([0, *cuts, len(sketches)]):
        shot = slice(start, stop)
        fades = list(_fades(sketches[shot], contrast[shot], brightness[shot], fps))
        for last, first in (*fades, *_dissolves(sketches[shot], fps, fades)):
            found.append(Transition(start + last, start + first))
    return list(_without_flashes(_joined(found), sketches, brightness, fps))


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


def _fades(
    sketches: Floats, contrast: Floats, brightness: Floats, fps: float
) -> Iterator[Transition]:
    """The contrast runs steadily down to nothing, or up from it."""
    blank, near = contrast < _BLANK_CONTRAST, max(1, round(fps / 3))
    for curve, share in ((contrast, _CONTRAST_DIP), (brightness, _BRIGHTNESS_DIP)):
        for dip in np.flatnonzero((curve[1:-1] < curve[:-2]) & (curve[1:-1] <= curve[2:])) + 1:
            before, after = curve[max(0, dip - near) : dip], curve[dip + 1 : dip + 1 + near]
            if curve[dip] < share * min(before.max(), after.max()):  # Or the light flickers.
                blank[dip] |= novelty(sketches[dip - 1], sketches[dip + 1]) > _OTHER_SHOT_NOVELTY
    for place in np.flatnonzero(blank[:-1] != blank[1:]).tolist():
        fades_in = bool(blank[place])
        rising = contrast[place:] if fades_in else contrast[place + 1 :: -1]
        length = _ramp_length(rising[: round(_LONGEST_SECONDS * fps) + near], near)
        if length and rising[length] > 2 * _BLANK_CONTRAST:
            last = place if fades_in else place + 1 - length
            yield Transition(last, last + length)


def _ramp_length(rising: Floats, stall: int) -> int:
    """The steps until it lags behind its own slope for `stall` frames.

    If it never does, it is the light that changes, and the answer is 0.
    """
    values, length = rising.tolist(), 1
    for place in range(2, len(values)):
        slope = (values[length] - values[0]) / length
        if values[place] - values[length] > _RAMP_SHARE * slope * (place - length):
            length = place
        elif place - length >= stall:
            break
    return length if length < len(values) - 1 else 0


def _dissolves(sketches: Floats, fps: float, fades: Sequence[Transition]) -> Iterator[Transition]:
    """Blends of two frames that are of different shots."""
    rows = sketches.reshape(len(sketches), -1)
    rows = rows - rows.mean(1, keepdims=True)
    gram, detail = rows @ rows.T / rows.shape[1], details(sketches)
    taken, widths_tried = np.zeros(len(rows), np.bool_), np.zeros(len(rows), np.intp)
    for last, first in fades:
        taken[last : first + 1] = True
    for a, b in _blends(gram, detail, fps):
        # A narrow window may show too little change, so a much wider one gets its turn.
        if taken[a + 1 : b].any() or 1.5 * widths_tried[(a + b) // 2] > b - a:
            continue
        widths_tried[a : b + 1] = b - a
        step = sketches[a + differences(sketches[a : b + 1]).argmax() :][:2]
        if novelty(sketches[a], sketches[b]) >= _OTHER_SHOT_NOVELTY and not is_camera_move(*step):
            found, error = _extent(gram, detail, a, b, fps)
            if error < _DISSOLVE_ERROR:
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
    # A wide window can span two dissolves and the shot between them, so narrow ones go first.
    order = np.argsort((misfit + _WIDTH_COST * (b - a) / fps)[likely], kind="stable")
    return [(int(a[n]), int(b[n])) for n in likely[order]]


def _extent(gram: Floats, detail: Floats, a: int, b: int, fps: float) -> tuple[Transition, float]:
    """The ends near `a` and `b` that best explain the frames between, and the mean error.

    In a dissolve the picture moves evenly from one end to the other, and its detail dips.
    """
    middle, reach = (a + b) // 2, math.ceil(_SEARCH_SECONDS * fps)
    for _ in range(_SEARCH_ROUNDS):
        start, stop = max(0, a - reach), min(len(gram), b + reach + 1)
        lasts = np.arange(start, middle)[:, None, None]
        firsts = np.arange(middle + 1, stop)[:, None]
        share = ((np.arange(start, stop) - lasts) / (firsts - lasts)).clip(0, 1)
        along = (gram[b] - gram[a]) / (gram[a, a] + gram[b, b] - 2 * gram[a, b] + 1)
        moves = along[lasts] * (1 - share) + along[firsts] * share - along[start:stop]
        dips = (detail[lasts] * (1 - share) ** 2 + detail[firsts] * share**2) / detail[start:stop]
        # A frame of another transition nearby must not outweigh all the others.
        errors = (np.square(moves) + np.square(np.log(dips)) / 2).clip(max=_WORST_ERROR).mean(-1)
        row, column = np.unravel_index(errors.argmin(), errors.shape)
        before, a, b = (a, b), int(lasts.flat[row]), int(firsts.flat[column])
        if (a, b) == before:
            break
    return Transition(a, b), float(errors.min())


def _joined(transitions: Sequence[Transition]) -> list[Transition]:
    joined: list[Transition] = []
    for one in sorted(transitions):
        if joined and one.last < joined[-1].first:
            joined[-1] = Transition(joined[-1].last, max(one.first, joined[-1].first))
        else:
            joined.append(one)
    return joined


def _without_flashes(
    transitions: Sequence[Transition], sketches: Floats, brightness: Floats, fps: float
) -> Iterator[Transition]:
    """In a flash, the picture grows brighter for a moment, and then the same shot goes on."""
    reach, over = round(_FLASH_SECONDS * fps), 0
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
