"""What became of each object, at a detector's own score for one false alarm an image.

A fixed score would not do: detectors' scores differ in scale by orders of magnitude.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..core.files import PathLike
from .run import Run
from .scoring import Evaluation, Scorer
from .truth import Indices, Truth


@dataclass(frozen=True)
class Outcomes:
    """Rows of the evaluation's predictions and of the truth."""

    hits: Indices
    """Prediction rows, best first."""
    found: Indices
    """The truth row of each hit."""
    missed: Indices
    """Truth rows, largest first."""
    false_alarms: Indices
    """Prediction rows, best first."""

    @classmethod
    def of(cls, evaluation: Evaluation, truth: Truth) -> Self:
        scores, matches = evaluation.predictions.scores, evaluation.matches
        floor = evaluation.result.score_at_1fp
        counted = scores >= (np.inf if floor is None else floor)

        best_first = np.argsort(-scores[matches.hits], kind="stable")
        best_first = best_first[counted[matches.hits[best_first]]]
        found = matches.found[best_first]
        missed = np.setdiff1d(np.flatnonzero(~truth.crowd), found)
        alarms = np.flatnonzero(matches.false_alarms & counted)
        return cls(
            matches.hits[best_first],
            found,
            missed[np.argsort(-truth.boxes[missed, 2:].prod(axis=1), kind="stable")],
            alarms[np.argsort(-scores[alarms], kind="stable")],
        )


def miss_rates(run: PathLike) -> dict[str, float]:
    """For each scene, the share of its objects that a run misses, over all prompts."""
    run = Run.open(run)
    scorer = Scorer(run.find_release(cure="Put it back there."))
    truth, per_prompt = scorer.truth, run.predictions(scorer.truth)
    scene_of_row = np.array([str(image.scene) for image in truth.images])[truth.image]
    missed = [Outcomes.of(scorer.evaluate(each), truth).missed for each in per_prompt]
    misses = Counter(scene_of_row[np.concatenate(missed)].tolist())
    objects = Counter(scene_of_row[~truth.crowd].tolist())
    return {scene: misses[scene] / (count * len(per_prompt)) for scene, count in objects.items()}


def most_and_least_missed(run: PathLike, count: int) -> dict[str, float]:
    """So many scenes, half from each end, with their miss rates."""
    rates = sorted(miss_rates(run).items(), key=lambda item: (-item[1], item[0]))
    return dict(rates[: count - count // 2] + rates[::-1][: count // 2])
