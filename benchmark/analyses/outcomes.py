"""What became of each object, at a detector's own score for one false alarm an image.

A fixed score would not do: detectors' scores differ in scale by orders of magnitude.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..scoring import Evaluation
from ..truth import Indices, Truth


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
