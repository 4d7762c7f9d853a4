"""Tell which of a video's views show what was asked for."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gtpsearch.gtp.backbone.bank import DISCOUNT_SHARE, discounts
from gtpsearch.gtp.backbone.calibration import (
    SAME_SUBJECT_WEIGHTS,
    SHOWS_FIT,
    WEAKER_FIT_DROP,
    WEAKER_FIT_SHARE,
)
from gtpsearch.gtp.backbone.fit import Probe, clip_fits, picture_fits
from gtpsearch.gtp.runtimes.on_numpy import Floats, cosines_of, sigmoid, unit, widened
from gtpsearch.query.embedder import RequestEmbedding
from gtpsearch.query.views import Places, Views

_LIKELY = 0.5
_SURE = 0.9
_CANDIDATES_FOR_BEST = 4

Chances = NDArray[np.float64]


class Judge:
    """A view is judged beside the video's `best`: by how well it fits, and how alike they look.

    A fit is on the scale of a logit, with 0 at the cut-off for videos. With no sentence and no
    example, every view matches and the most typical fits best. `cosines` go by row. The clips'
    `backgrounds` may come with their encodings, which saves comparing them with the bank.
    """

    def __init__(self, views: Views, wanted: RequestEmbedding, backgrounds: ArrayLike = ()) -> None:
        self._views, self._wanted = views, wanted
        self._discounts = np.full(views.row.max() + 1, np.nan, np.float32)
        known = np.asarray(backgrounds, np.float32)[: len(self._discounts)]
        self._discounts[: len(known)] = DISCOUNT_SHARE * known
        self.allowed = _allowed(views, wanted.unwanted)
        # NaN stands for what is worked out when it is first needed.
        self._fits = np.full(len(views), np.nan)
        self._chances = np.where(self.allowed, 1 if wanted.direction is None else np.nan, 0.0)
        (places,), direction = np.nonzero(self.allowed), wanted.direction
        if direction is None:
            direction = unit(widened(views.features(places)).mean(0))
        self.direction, self.cosines = direction, views.cosines(direction)
        order = np.argsort(-self.cosines[views.row[places]], kind="stable")
        nearest = places[order[:_CANDIDATES_FOR_BEST]]
        self.best = int(nearest[self.fits(nearest).argmax()])
        self.best_fit = float(self._fits[self.best])

    def fits(self, places: Places | Sequence[int]) -> NDArray[np.float64]:
        if (unknown := np.isnan(self._fits[places])).any():
            new = np.unique(np.asarray(places)[unknown])
            self._fits[new] = self._fits_of(new)
        return self._fits[places]

    def chances(self, places: Places | Sequence[int]) -> Chances:
        """That each is of the same subject as the best."""
        if (unknown := np.isnan(self._chances[places])).any():
            new = np.asarray(places)[unknown]
            chances = sigmoid(self.signs(new) @ SAME_SUBJECT_WEIGHTS)
            self._chances[new] = np.where(new == self.best, chances.clip(_LIKELY), chances)
        return self._chances[places]

    def signs(self, places: Places | Sequence[int]) -> NDArray[np.float64]:
        """What `chances` weighs: 1, the mean fit around a view, the best fit, and the likeness."""
        views, own = self._views, np.asarray(places)
        around = (own + np.array([[-1], [0], [1]])).clip(0, len(views) - 1)
        around = np.where(views.shot[around] == views.shot[own], around, own)
        fits, ones = self.fits(around.ravel()).reshape(3, -1).mean(0), np.ones(len(own))
        likeness = cosines_of(views.features(own), widened(views.features([self.best]))[0])
        return np.stack([ones, fits, self.best_fit * ones, likeness], 1)

    def matches(
        self, places: Places | Sequence[int], best_fits: ArrayLike | None = None
    ) -> Chances:
        """The chance of each view that matches, and 0 for the others.

        Frames of one setting look alike with or without the subject, so each must also fit well
        beside the best: the video's, or any that are given.
        """
        chances, best = (
            self.chances(places),
            np.asarray(self.best_fit if best_fits is None else best_fits),
        )
        least = np.minimum(best - WEAKER_FIT_DROP, WEAKER_FIT_SHARE * best)
        fits_well = (self.fits(places) >= least) | (self._wanted.direction is None)
        return chances * (chances >= _LIKELY) * fits_well

    def rows_match(self, rows: Places) -> NDArray[np.bool_]:
        """A clip's frame that lies in a transition is no view's, and never matches."""
        places = np.full(len(self.cosines), -1)
        places[self._views.row] = np.arange(len(self._views))
        matching = (wanted := places[rows]) >= 0
        if matching.any():
            matching[matching] = self.matches(wanted[matching]) > 0
        return matching

    def equals_of_best(self, places: Places) -> list[int]:
        """Those that surely match and fit about as well, best first."""
        if not len(places):
            return []
        fits = self.fits(places)
        good = (self.chances(places) >= _SURE) & (fits >= self.best_fit - WEAKER_FIT_DROP)
        return places[good][np.argsort(-fits[good], kind="stable")].tolist()

    def _fits_of(self, places: Places) -> NDArray[np.floating]:
        probe, picture, logits = self._wanted.probe, self._wanted.picture, []
        views, rows = self._views, self._views.row[places]

        def cosines_to(vector: Floats) -> Floats:
            known = vector is self.direction
            return self.cosines[rows] if known else cosines_of(views.features(places), vector)

        if probe is not None:
            discount = self._discounts[rows]
            if (unknown := np.isnan(discount)).any():
                discount[unknown] = discounts(widened(views.features(places[unknown])))
            logits.append(probe.fits(cosines_to(probe.direction), discount))
        if picture is not None or probe is None:
            logits.append(picture_fits(cosines_to(self.direction if picture is None else picture)))
        return sum(logits[1:], logits[0]) / len(logits)


def _allowed(views: Views, unwanted: Sequence[Probe]) -> NDArray[np.bool_]:
    """If every view shows an unwanted thing, the half that show it least are left."""
    allowed = views.visible
    if not unwanted:
        return allowed
    shown = clip_fits(unwanted, views.features()).max(0)
    clean = allowed & (shown < SHOWS_FIT)
    return clean if clean.any() else allowed & (shown <= np.median(shown[allowed]))
