"""Do two releases agree on which scenes are hard, and on which detectors are good?"""

from collections.abc import Mapping, Sequence

import numpy as np

from ...core.records import Record
from ..truth import Floats
from .assessment import Assessment
from .recalls import misses_per_scene

_MIN_PAIRS = 5


class Agreement(Record, frozen=True):
    """How well paired figures from two releases correlate.

    None is "not estimable": under five pairs, or one side that does not vary.
    """

    pairs: dict[str, tuple[float, float]]
    pearson: float | None
    spearman: float | None


def scene_correlation(
    first: Assessment, second: Assessment, prompt: str | None = None
) -> Agreement:
    """Correlate the shares that are missed in the scenes that two releases have in common."""
    shares = misses_per_scene(first, prompt)
    if first.release and second.release:  # two sources may give different scenes one name
        ours, theirs = first.release.scenes, second.release.scenes
        shared = (name for name in shares if name in theirs)
        shares = {it: shares[it] for it in shared if ours[it].pixels == theirs[it].pixels}
    return agreement(shares, misses_per_scene(second, prompt))


def synthetic_against_real(
    synthetic: Sequence[Assessment], real: Sequence[Assessment], figure: str = "auprc"
) -> Agreement:
    """Correlate a figure between two releases, over the detectors and prompts run on both."""
    return agreement(*(_figures(side, figure) for side in (synthetic, real)))


def _figures(assessments: Sequence[Assessment], figure: str) -> dict[str, float]:
    return {
        ", ".join(filter(None, (each.name, result.prompt))): getattr(result, figure)
        for each in assessments
        for result in each.scores.results
    }


def agreement(first: Mapping[str, float], second: Mapping[str, float]) -> Agreement:
    pairs = {key: (value, second[key]) for key, value in first.items() if key in second}
    values = np.array(list(pairs.values())).T
    if len(pairs) < _MIN_PAIRS or not np.ptp(values, axis=1).all():
        return Agreement(pairs, None, None)
    pearson, spearman = (np.ravel(np.corrcoef(it))[1] for it in (values, list(map(_ranks, values))))
    return Agreement(pairs, float(pearson), float(spearman))


def _ranks(values: Floats) -> Floats:
    """Equal values share their mean rank."""
    ordered = np.sort(values)
    return (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / 2
