"""Blind spots: regions that are found on one half of the samples, and confirmed on the other."""

from collections.abc import Iterator, Mapping

import numpy as np

from ...core.records import Record
from ..geometry import Box
from ..predictions import positions
from ..scoring.resampling import wilson
from ..truth import Flags, Floats
from .assessment import Assessment
from .heatmaps import PAPER_SCORE, mapped_scenes

_COLUMNS, _ROWS = 16, 10
_MIN_OBJECTS, _MAX_SHARE = 8, 0.5  # of the finding half, in a region
_MIN_Z, _PER_SCENE = 2.5, 3
_FIRST_DRAWS = 2000
_LEVEL = 0.025  # for all of a detector's regions together, as one side of a 95% interval


class BlindSpot(Record, frozen=True, kw_only=True):
    """A region of a scene where misses pile up. All figures are from the confirming half."""

    scene: str
    region: Box
    """Where the objects stand: the middle of their boxes' lower edge."""
    objects: int
    missed: float
    interval: tuple[float, float]
    missed_elsewhere: float
    p_value: float
    """Multiplied by the number of regions that were tried."""


def blind_spots(assessment: Assessment, prompt: str | None = None) -> list[BlindSpot]:
    """Find the regions in which a detector misses more than elsewhere, the surest first."""
    objects, missed = assessment.objects, assessment.missed(prompt, PAPER_SCORE)
    feet, by_scene = objects.feet, positions(objects.scene)
    rows = {scene: by_scene[scene] for scene in mapped_scenes(assessment)}
    return confirmed({scene: (feet[own], missed[own]) for scene, own in rows.items()})


def confirmed(scenes: Mapping[str, tuple[Floats, Floats]]) -> list[BlindSpot]:
    """From each scene's places, and how much the object at each is missed."""
    rng, tried = np.random.default_rng(0), []
    for scene, (places, missed) in scenes.items():
        finding = rng.permutation(len(places)) % 2 == 0
        for region in _suspects(places[finding], missed[finding]):
            tried.append((scene, region, _inside(places[~finding], region), missed[~finding]))
    spots = []
    for scene, region, inside, missed in tried:
        if not 0 < (count := int(inside.sum())) < len(inside):
            continue
        p_value = len(tried) * _chance(missed, inside, len(tried), rng)
        if p_value <= _LEVEL:
            rate = float(missed[inside].mean())
            spots.append(
                BlindSpot(
                    scene=scene,
                    region=region,
                    objects=count,
                    missed=rate,
                    interval=wilson(rate, count),
                    missed_elsewhere=float(missed[~inside].mean()),
                    p_value=p_value,
                )
            )
    return sorted(spots, key=lambda it: (it.p_value, it.missed_elsewhere - it.missed))


def _inside(places: Floats, region: Box) -> Flags:
    x, y = places.T
    return (x >= region.x) & (x < region.right) & (y >= region.y) & (y < region.bottom)


def _suspects(places: Floats, missed: Floats) -> Iterator[Box]:
    """The rectangles that stand out most from the rest of the scene, and do not overlap."""
    xs, ys = (
        np.unique(
            np.floor(np.quantile(values, np.linspace(0, 1, cells + 1)))
            + (np.arange(cells + 1) == cells)
        )
        for values, cells in zip(places.T, (_COLUMNS, _ROWS), strict=True)
    )
    (left, right), (top, bottom) = (np.triu_indices(len(edges), 1) for edges in (xs, ys))
    left, right = left[:, None], right[:, None]

    def totals(rows: Flags, weights: Floats) -> Floats:
        cells = np.histogram2d(*places[rows].T, bins=(xs, ys), weights=weights[rows])[0]
        sums = np.pad(cells.cumsum(0).cumsum(1), (1, 0))
        return sums[right, bottom] - sums[left, bottom] - sums[right, top] + sums[left, top]

    rest, free = np.ones(len(places), bool), np.ones((len(left), len(top)), bool)
    for _ in range(_PER_SCENE):
        if not (spread := missed[rest].std()) > 1e-9:
            return
        total, counts = rest.sum(), totals(rest, np.ones_like(missed))
        fits = free & (counts >= _MIN_OBJECTS) & (counts <= _MAX_SHARE * total)
        excess = totals(rest, missed - missed[rest].mean())
        z = np.where(fits, excess / spread / np.sqrt((counts * (1 - counts / total)).clip(1)), 0)
        across, down = np.unravel_index(z.argmax(), z.shape)
        if z[across, down] < _MIN_Z:
            return
        x0, x1, y0, y1 = left[across, 0], right[across, 0], top[down], bottom[down]
        yield (region := Box.between(xs.item(x0), ys.item(y0), xs.item(x1), ys.item(y1)))
        rest &= ~_inside(places, region)
        free &= (right <= x0) | (left >= x1) | (bottom <= y0) | (top >= y1)


def _chance(missed: Floats, inside: Flags, tried: int, rng: np.random.Generator) -> float:
    """How often as many objects from anywhere in the scene are missed as much."""
    levels, counts = np.unique(missed, return_counts=True)
    chance = 1.0
    for draws in (_FIRST_DRAWS, round(30 * max(tried, 10) / _LEVEL)):
        sums = rng.multivariate_hypergeometric(counts, inside.sum(), draws) @ levels
        chance = (1 + int((sums >= missed[inside].sum() - 1e-9).sum())) / (1 + draws)
        if chance > 3 * _LEVEL / tried + 3 / draws:  # most are hopeless after the first few
            break
    return chance
