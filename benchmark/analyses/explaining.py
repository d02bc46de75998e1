"""Place against meaning: which of the two predicts a miss?

An additive model of size, scene, position and concept predicts objects that it was not fitted to.
A term's share is the error that leaving it out adds, as a share of the error with size alone.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import product
from typing import Literal

import numpy as np

from ...core.records import Record
from ..scoring.resampling import interval
from ..truth import Floats, Indices
from .assessment import Assessment, Objects

_FOLDS, _SWEEPS = 10, 6
_SHRINKAGES = (2, 8, 32, 256)  # objects at the mean that each group is given
_REACHES = (0.25, 0.5, 1, 2)  # of a position's neighbourhood, in median object sizes
_MIN_REPEATS, _MIN_OBJECTS = 5, 40
_MAX_CELLS = 48  # along a scene's longer side

Smoother = Callable[[Floats], Floats]
"""From each fold's residuals to its fit of them. Arrays are objects × folds."""


class Share(Record, frozen=True):
    value: float
    interval: tuple[float, float]


class Explanation(Record, frozen=True, kw_only=True):
    """Shares of the variation in misses that size leaves. None is "not estimable"."""

    place: Share | None = None
    """The scene, and the position in it."""
    position: Share | None = None
    """Within scenes only."""
    concept: Share | None = None
    stronger: Literal["place", "concept"] | None = None
    """If the interval of their difference excludes 0."""
    obstacle: str | None = None
    """Why something is not estimable."""


def place_against_meaning(assessment: Assessment, prompt: str | None = None) -> Explanation:
    """Estimate how much of the misses an object's place explains, and how much its concept."""
    objects, missed = assessment.objects, assessment.missed(prompt)
    if len(missed) < _MIN_OBJECTS or min(missed.sum(), (1 - missed).sum()) < _MIN_REPEATS:
        return Explanation(obstacle="there are too few hits or misses")
    scenes, concepts = (
        np.unique(it, return_inverse=True)[1] for it in (objects.scene, objects.concept)
    )
    places = np.unique(np.column_stack([scenes, objects.feet // 8]), axis=0, return_inverse=True)[1]
    visits = np.bincount(np.unique(np.column_stack([concepts, places]), axis=0)[:, 0])
    repeats = visits >= _MIN_REPEATS
    has_concepts = repeats.sum() > 1 and repeats[concepts].mean() >= 0.5
    has_places = (np.bincount(scenes)[scenes] >= _MIN_REPEATS).mean() >= 0.5
    obstacles = {
        "there is one concept"
        if len(visits) == 1
        else "concepts do not repeat across places": has_concepts,
        "scenes hold too few objects": has_places,
    }

    model = _Model(missed, objects)
    scene, concept = (
        model.best(model.by_group(it, each) for each in _SHRINKAGES) for it in (scenes, concepts)
    )
    cells = (model.by_position(objects, scenes, *it) for it in product(_REACHES, _SHRINKAGES[:3]))
    position = model.best(cells, given=[scene, concept])
    full, base = model.errors([scene, position, concept]), model.errors([])
    resamples, images = assessment.scorer.resamples, len(assessment.scorer.truth.scored_images)

    def lost(kept: Sequence[Smoother]) -> Floats:
        added, total = (
            np.bincount(objects.image, it, images) for it in (model.errors(kept) - full, base)
        )
        return resamples.mean(added) / resamples.mean(total).clip(1e-12)

    def share(draws: Floats) -> Share:
        return Share(round(float(draws[0].clip(0, 1)), 5), interval(draws[1:].clip(0, 1)))

    by_place, by_concept = lost([concept]), lost([scene, position])
    low, high = interval((by_place.clip(0) - by_concept.clip(0))[1:])
    stronger = "place" if low > 0 else "concept" if high < 0 else None
    return Explanation(
        place=share(by_place) if has_places else None,
        position=share(lost([scene, concept])) if has_places else None,
        concept=share(by_concept) if has_concepts else None,
        stronger=stronger if has_places and has_concepts else None,
        obstacle=", and ".join(why for why, is_met in obstacles.items() if not is_met) or None,
    )


class _Model:
    """Fitted by backfitting, for all folds at once."""

    def __init__(self, missed: Floats, objects: Objects) -> None:
        self._missed = missed[:, None]
        fold = np.random.default_rng(0).permutation(len(missed)) % _FOLDS
        self._held_out = fold[:, None] == np.arange(_FOLDS)
        self._fitted = 1.0 - self._held_out
        size = np.log(objects.sizes.clip(1))
        self._powers = np.vander(size - size.mean(), 3)
        grams = np.einsum("nf,ni,nj->fij", self._fitted, self._powers, self._powers)
        self._inverses = np.linalg.pinv(grams, hermitian=True, rcond=1e-9)

    def errors(self, terms: Sequence[Smoother]) -> Floats:
        """Each object's squared error, in the fold that left it out."""
        smoothers = [self._by_size, *terms]
        parts = [np.zeros_like(self._fitted) for _ in smoothers]
        residuals = self._missed - parts[0]
        for _, (at, smooth) in product(range(_SWEEPS), list(enumerate(smoothers))):
            residuals += parts[at]
            parts[at] = smooth(residuals * self._fitted)
            residuals -= parts[at]
        predicted = (self._missed - residuals).clip(0, 1)
        return (self._missed - predicted)[self._held_out] ** 2

    def best(self, options: Iterable[Smoother], given: Sequence[Smoother] = ()) -> Smoother:
        return min(options, key=lambda option: self.errors([*given, option]).sum())

    def _by_size(self, residuals: Floats) -> Floats:
        return self._powers @ np.einsum("fij,jf->if", self._inverses, self._powers.T @ residuals)

    def by_group(self, groups: Indices, shrinkage: float) -> Smoother:
        weights = _sums(groups, self._fitted) + shrinkage
        return lambda residuals: (_sums(groups, residuals) / weights)[groups]

    def by_position(
        self, objects: Objects, scenes: Indices, reach: float, shrinkage: float
    ) -> Smoother:
        """A Gaussian average of the neighbours, less their scene's own."""
        reach *= max(1, float(np.median(objects.sizes)))
        side = max(reach / 2, float(np.ptp(objects.feet, axis=0).max()) / _MAX_CELLS)
        cells, cell = np.unique(
            np.column_stack([scenes, objects.feet // side]), axis=0, return_inverse=True
        )
        cuts = np.flatnonzero(np.diff(cells[:, 0])) + 1
        kernels = [
            np.exp(-((side / reach * (it[:, None] - it)) ** 2).sum(-1) / 2)
            for it in np.split(cells[:, 1:], cuts)
        ]

        def blurred(values: Floats) -> Floats:
            pairs = zip(kernels, np.split(_sums(cell, values), cuts), strict=True)
            return np.vstack([kernel @ own for kernel, own in pairs])

        weights, scene_mean = blurred(self._fitted) + shrinkage, self.by_group(scenes, 1e-9)
        return lambda it: (blurred(it - scene_mean(it) * self._fitted) / weights)[cell]


def _sums(groups: Indices, values: Floats) -> np.ndarray:
    cells = (groups[:, None] * _FOLDS + np.arange(_FOLDS)).ravel()
    return np.bincount(cells, values.ravel()).reshape(-1, _FOLDS)
