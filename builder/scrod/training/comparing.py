"""Growth with the LoRA against growth without it, pair by pair."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ....benchmark.scoring.resampling import MIN_DRIVES, Resamples, interval, wilson
from ....benchmark.truth import CocoImage, Floats
from ....core.errors import UserError, some
from ....core.records import Record
from ..steps.growth import GROWN

ARMS = WITHOUT, WITH = ("without", "with")

_FEWEST_PAIRS = 2  # one alone would have an interval of no width


class Estimate(Record, frozen=True):
    value: float
    interval: tuple[float, float]


class Figures(Record, frozen=True):
    growth: Estimate
    """The mean, as a share of the car's area."""
    grown: Estimate
    """The share of images that would go to curation."""


class Overgeneration(Record, frozen=True):
    without_lora: Figures
    with_lora: Figures
    difference: Figures
    """With the LoRA, less without it."""
    cars: int
    pairs: int
    left_out: dict[str, int]
    """Images without a figure, by reason. Each takes the other of its pair with it."""
    intervals: str
    """What they mean."""


def compared(cars: Sequence[str], growths: Sequence[Sequence[float | str]]) -> Overgeneration:
    """For each pair its car, and for each of `ARMS` the growth, or why there is none."""
    left_out = Counter(
        f"{it}, {arm} the LoRA"
        for pair in growths
        for arm, it in zip(ARMS, pair, strict=True)
        if isinstance(it, str)
    )
    whole = [at for at, pair in enumerate(growths) if not any(isinstance(it, str) for it in pair)]
    if len(whole) < _FEWEST_PAIRS:
        causes = some([f"{count:,} × {reason}" for reason, count in left_out.items()], "; ")
        raise UserError(
            f"Only {len(whole)} of {len(growths):,} pairs could be measured"
            f"{causes and f' ({causes})'}. Look at the sheet, and give more cars or --scenes."
        )
    # The scenes of one car are no independent trials, just as the frames of one drive are not.
    images = [CocoImage(at, scene=cars[at], group=cars[at]) for at in whole]
    resamples = Resamples.of(images, np.arange(len(whole)))

    def estimate(values: Floats, *within: float) -> Estimate:
        means = resamples.mean(values)
        ends = (*interval(means[1:]), *within)
        return Estimate(round(float(means[0]), 5), (min(ends), max(ends)))

    grew = np.array([growths[at] for at in whole], float).T
    grown = (grew > GROWN).astype(float)
    # Resamples cannot vary what never happened: 0 of 4 is no proof of 0%. Wilson's bounds can.
    without, with_lora = (
        Figures(estimate(values), estimate(flags, *wilson(flags.mean(), len(whole))))
        for values, flags in zip(grew, grown, strict=True)
    )
    change, unseen = grown[1] - grown[0], wilson(0, len(whole))[1]
    within = (change.mean() + np.array([-unseen, unseen])).clip(-1, 1).round(5).tolist()
    difference = Figures(estimate(grew[1] - grew[0]), estimate(change, *within))
    meaning = "95% intervals, from resamples of whole cars"
    if resamples.unit != "drive":
        meaning = f"95% intervals for these cars only: under {MIN_DRIVES}, scenes are resampled"
    count = len({cars[at] for at in whole})
    return Overgeneration(
        without, with_lora, difference, count, len(whole), dict(left_out), meaning
    )
