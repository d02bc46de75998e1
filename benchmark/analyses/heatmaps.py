"""Recall and misses, pixel by pixel."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...core.errors import UserError, unknown
from .assessment import Assessment

MIN_PLACES = 40
"""A scene with objects at fewer places gives no map."""

THIN = 5
"""A pixel that fewer objects cover has no recall."""

PAPER_SCORE = 0.2
_SAME_PLACE = 8  # pixels


@dataclass(frozen=True)
class Heatmap:
    """A scene's objects and misses at each pixel. Arrays have the frame's rows and columns."""

    scene: str
    objects: NDArray[np.float32]
    """How many objects' boxes cover each pixel."""
    misses: NDArray[np.float32]

    @property
    def recall(self) -> NDArray[np.float32]:
        """NaN where the sampling is thin."""
        return np.where(self.objects >= THIN, 1 - self.misses / self.objects.clip(1), np.nan)


def mapped_scenes(assessment: Assessment) -> list[str]:
    """List the scenes whose objects stand at enough places for a heatmap."""
    objects = assessment.objects
    names, scenes = np.unique(objects.scene, return_inverse=True)
    places = np.unique(np.column_stack([scenes, objects.feet // _SAME_PLACE]).astype(int), axis=0)
    return names[np.bincount(places[:, 0]) >= MIN_PLACES].tolist()


def heatmap(assessment: Assessment, scene: str, prompt: str | None = None) -> Heatmap:
    """Count, for each pixel of a scene, the objects that cover it and those that are missed."""
    objects = assessment.objects
    if not (own := objects.scene == scene).any():
        raise unknown("scene", scene, mapped_scenes(assessment))
    image = assessment.scorer.truth.images[objects.image[own][0]]
    if not np.isfinite([image.width, image.height]).all():
        raise UserError(f"The ground truth does not give the size of {image.file_name}.")
    width, height, boxes = int(image.width), int(image.height), objects.boxes[own]
    corners = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]).clip(0, (width, height) * 2)
    left, top, right, bottom = corners.round().astype(np.intp).T

    def covering(weights: np.ndarray) -> NDArray[np.float32]:
        edges = np.zeros((height + 1, width + 1), np.int32)
        for rows, columns, sign in (
            (top, left, 1),
            (top, right, -1),
            (bottom, left, -1),
            (bottom, right, 1),
        ):
            np.add.at(edges, (rows, columns), sign * weights)
        return edges.cumsum(0, np.int32).cumsum(1, np.int32)[:-1, :-1].astype(np.float32)

    prompts = len(assessment.prompts)  # whole numbers leave no rounding behind
    missed = np.rint(prompts * assessment.missed(prompt, PAPER_SCORE)[own]).astype(np.int32)
    return Heatmap(scene, covering(np.ones_like(missed)), covering(missed) / np.float32(prompts))
