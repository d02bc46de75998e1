"""What a detector made of each image's car."""

from collections import Counter
from collections.abc import Mapping
from typing import Literal

import numpy as np

from ...core.errors import UserError
from ..coco_classes import CAR, OTHER_VEHICLES
from ..predictions import Predictions
from ..truth import Floats, Indices

Kind = Literal["missed", "another vehicle", "another class"]

MISSED = ""


def verdicts(
    cars: Floats, predictions: Predictions, iou: float = 0.5, threshold: float = 0.1
) -> tuple[np.ndarray, Indices]:
    """For each image's car, the class of the best box on it and that box's row; or `MISSED`, −1."""
    if predictions.labels is None:
        raise UserError("These predictions have no classes, and on SCROD the class decides.")
    boxes, own = predictions.boxes, cars[predictions.image]
    sides = np.minimum(boxes[:, :2] + boxes[:, 2:], own[:, :2] + own[:, 2:])
    shared = (sides - np.maximum(boxes[:, :2], own[:, :2])).clip(0).prod(1)
    union = boxes[:, 2:].prod(1) + own[:, 2:].prod(1) - shared
    rows = np.flatnonzero((shared > iou * union) & (predictions.scores >= threshold))
    images, first = np.unique(predictions.image[rows], return_index=True)
    classes, best = np.full(len(cars), MISSED, object), np.full(len(cars), -1)
    classes[images], best[images] = predictions.labels[rows[first]], rows[first]
    return classes, best


def is_counted(attributes: Mapping[str, str]) -> bool:
    """Nobody need see a car in its background's colour."""
    return attributes.get("colour", "") != attributes.get("background")


def kind_of_error(name: str) -> Kind:
    if name == MISSED:
        return "missed"
    return "another vehicle" if name in OTHER_VEHICLES else "another class"


def commonest_errors(classes: np.ndarray) -> tuple[Kind | None, str | None]:
    """The commonest kind of error, and the commonest wrong class."""
    wrong = sorted(classes[classes != CAR])
    kinds, names = Counter[Kind](map(kind_of_error, wrong)), Counter(filter(None, wrong))
    kind = max(kinds, key=kinds.__getitem__, default=None)
    return kind, max(names, key=names.__getitem__, default=None)
