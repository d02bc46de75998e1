"""Two detectors that see no picture. If they score well, the benchmark is weak."""

from collections.abc import Callable

import numpy as np

from ...benchmark.analyses.assessment import Objects
from ...benchmark.predictions import Predictions, positions, ranks
from ...benchmark.scoring.matching import NMS_IOU, overlaps, survivors
from ...benchmark.truth import Floats, Truth

RANDOM, PRIOR = "Random boxes", "Place prior"

_BOXES = 30
_TRIES = 400
_CANDIDATES = 500


def random_boxes(truth: Truth) -> Predictions:
    """Boxes of the objects' sizes whose feet are on the road: in the frame, and in no crowd box."""
    rng, sizes = np.random.default_rng(0), Objects.of(truth).boxes[:, 2:]
    starts = np.searchsorted(truth.image, np.arange(len(truth.images) + 1))
    found = []
    for at, image in enumerate(truth.scored_images):
        own = slice(starts[at], starts[at + 1])
        crowd = truth.boxes[own][truth.crowd[own]]
        feet = rng.random((_TRIES, 1, 2)) * (image.width, image.height)
        inside = (feet >= crowd[:, :2]) & (feet < crowd[:, :2] + crowd[:, 2:])
        feet = feet[~(inside[..., 0] & inside[..., 1]).any(axis=1), 0][:_BOXES]
        size = sizes[rng.integers(len(sizes), size=len(feet))]
        found.append(np.hstack([feet - size * (0.5, 1), size]))
    image = np.repeat(np.arange(len(found)), [len(each) for each in found])
    return Predictions.ordered(None, image, np.concatenate(found), rng.random(len(image)))


def place_prior(truth: Truth) -> Predictions:
    """Each half of a scene's images gets the commonest boxes of the other half.

    So no image is told its own answer. A scene's only image gets those of all other scenes' half.
    """
    objects, images = Objects.of(truth), truth.scored_images
    scene = np.unique([str(it.scene) for it in images], return_inverse=True)[1]
    scene = np.where(np.bincount(scene)[scene] > 1, scene + 1, 0)
    parts = [(np.empty(0, np.intp), np.empty((0, 4)), np.empty(0))]
    # Images take turns within their scene, and each half has a number.
    order = np.argsort(scene, kind="stable")
    half = np.empty_like(scene)
    half[order] = 2 * scene[order] + ranks(scene[order]) % 2
    images_of, objects_of = positions(half), positions(half[objects.image])
    for own, asked in images_of.items():
        if (known := objects_of.get(own ^ 1)) is not None:
            boxes, shares = _commonest(objects.boxes[known[:_CANDIDATES]])
            image = np.repeat(asked, len(boxes))
            parts.append((image, np.tile(boxes, (len(asked), 1)), np.tile(shares, len(asked))))
    return Predictions.ordered(None, *map(np.concatenate, zip(*parts, strict=True)))


def _commonest(boxes: Floats) -> tuple[Floats, Floats]:
    """Some of these, each with the share of all that it would hit."""
    image = np.zeros(len(boxes), np.intp)
    every = Predictions(None, image, boxes, np.ones(len(boxes)))
    pairs = overlaps(every, every, np.zeros(len(boxes), bool), NMS_IOU)
    shares = np.bincount(pairs.first, minlength=len(boxes)) / len(boxes)
    ranked = Predictions.ordered(None, image, boxes, shares)
    kept = ranked.where(survivors(ranked))
    return kept.boxes[:_BOXES], kept.scores[:_BOXES]


BASELINES: dict[str, Callable[[Truth], Predictions]] = {PRIOR: place_prior, RANDOM: random_boxes}
