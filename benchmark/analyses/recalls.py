"""Recall by size, by concept and by scene."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from ...core.records import Record
from ..scoring.resampling import interval, wilson
from ..truth import Floats, Indices
from .assessment import Assessment

_EDGES = np.array([0, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512])
"""COCO's 32 and 96 are among them."""

_MOST_CONCEPTS = 200
_OBJECTS_AT_ONCE = 256


class Recall(Record, frozen=True):
    """The share of a group's objects that are found, with its 95% interval."""

    group: str
    objects: int
    recall: float
    interval: tuple[float, float]


def size_classes(boxes: Floats) -> tuple[list[str], Indices]:
    """Sort boxes by the root of their area: the classes that occur, and each box's class."""
    found = np.searchsorted(_EDGES, np.sqrt(boxes[:, 2] * boxes[:, 3]), "right") - 1
    used, classes = np.unique(found, return_inverse=True)
    names = [
        f"{_EDGES[at]}–{_EDGES[at + 1]} px" if at + 1 < len(_EDGES) else f"from {_EDGES[at]} px"
        for at in used
    ]
    return names, classes


def recall_by_size(assessment: Assessment, prompt: str | None = None) -> list[Recall]:
    """Recall for each class of object size, the smallest first."""
    return _recalls(assessment, *size_classes(assessment.objects.boxes), prompt)


def recall_by_concept(
    assessment: Assessment, prompt: str | None = None, at_least: int = 5
) -> list[Recall]:
    """Recall for each concept with `at_least` objects, the lowest first; of the 200 commonest."""
    names, groups, counts = np.unique(
        assessment.objects.concept, return_inverse=True, return_counts=True
    )
    common = counts >= at_least
    common[np.argsort(-counts, kind="stable")[_MOST_CONCEPTS:]] = False
    groups = np.where(common, np.cumsum(common) - 1, -1)[groups]
    found = _recalls(assessment, names[common].tolist(), groups, prompt)
    return sorted(found, key=lambda each: (each.recall, -each.objects))


def misses_per_scene(assessment: Assessment, prompt: str | None = None) -> dict[str, float]:
    """The share of each scene's objects that are missed, the highest first."""
    names, scenes = np.unique(assessment.objects.scene, return_inverse=True)
    shares = (np.bincount(scenes, assessment.missed(prompt)) / np.bincount(scenes)).round(12)
    return {names.item(at): shares.item(at) for at in np.argsort(-shares, kind="stable")}


def distinct_ends(groups: Sequence[Recall]) -> tuple[Recall, Recall] | None:
    """Pick a low and a high group, if they differ by more than the extremes of so many would."""
    if len(groups) < 2:
        return None
    widening = NormalDist().inv_cdf(1 - 0.025 / len(groups)) / 1.96

    def end(group: Recall, side: int) -> float:
        return group.recall + widening * (group.interval[side] - group.recall)

    low, high = min(groups, key=lambda it: end(it, 1)), max(groups, key=lambda it: end(it, 0))
    return (low, high) if end(low, 1) < end(high, 0) else None


def _recalls(
    assessment: Assessment, names: list[str], groups: Indices, prompt: str | None
) -> list[Recall]:
    """Resamples of a small group vary too little, so no interval is narrower than Wilson's."""
    weights = assessment.scorer.resamples.weights
    units = assessment.scorer.resamples.unit_of_image[assessment.objects.image]
    recalls, per_prompt = [], list(assessment.hits(prompt))
    for number, name in enumerate(names):
        own = np.flatnonzero(groups == number)
        hits, counts = np.zeros((2, len(weights)))
        for part in np.array_split(own, 1 + len(own) // _OBJECTS_AT_ONCE):
            counted = weights.take(units[part], axis=1)
            for scores, floors in per_prompt:
                hits += np.einsum("ij,ij->i", counted, scores[part] >= floors[:, None])
            counts += len(per_prompt) * counted.sum(1)
        draws = (hits / counts.clip(1e-9))[counts > 0].clip(0, 1)
        ends = (*interval(draws), *wilson(draws[0], len(own)))
        recalls.append(Recall(name, len(own), round(float(draws[0]), 5), (min(ends), max(ends))))
    return recalls
