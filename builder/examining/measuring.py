"""The measures that need only pixels and masks."""

from typing import SupportsFloat

import cv2
import numpy as np

from ...benchmark.geometry import Mask
from .closeup import Closeup, Levels, depth, or_else

_CONVEX, _RAGGED = 0.02, 0.06  # of its hull that an area lacks; an oval's pixels lack a little
_FILLED = 0.97
_TOUCHING = 1.5  # pixels from the area's edge


def shape_measures(view: Closeup) -> dict[str, SupportsFloat]:
    case, cut_out = view.case, _cut_out(view.case.painted)
    mask = np.zeros_like(case.painted) if case.mask is None else case.mask
    share = mask[view.depths > 0].mean() if view.depths.max() > 0 else 0
    gaps = view.depths[depth(mask) == 1]
    # A cut-out fills and touches its area by its nature.
    filled = (share >= _FILLED) * (1 - cut_out)
    return {
        "found": mask.any() * (1 - filled),
        "filled": filled,
        "share": share * (1 - cut_out),
        "contact": np.mean(gaps <= _TOUCHING) * (1 - cut_out - filled) if mask.any() else 0,
        "cut_out": cut_out,
        "replacing": case.replaced is not None,
    }


def pixel_measures(view: Closeup) -> dict[str, SupportsFloat]:
    before, after = (_blurred(it, 1.5) for it in (view.before, view.after))
    old, new = _slopes(before), _slopes(after)
    gained = np.maximum(_size(new) - _blurred(_size(old), 1.5), 0)
    inner = or_else(view.area & ~view.rim, view.area)
    around = or_else(view.road & ~view.area, or_else(~view.area, view.area))
    outline = (depth(view.mask) == 1) & inner
    fine = _spread((view.after - _blurred(view.after, 3))[inner])
    old_edges, new_edges = old[inner].ravel(), new[inner].ravel()
    overlap = old_edges @ new_edges / (np.linalg.norm(old_edges) * np.linalg.norm(new_edges) + 1)
    at_rim, within = (np.quantile(_size(after - before)[it], 0.75) for it in (view.rim, inner))
    return {
        "rim_change": np.log1p(at_rim) - np.log1p(within),
        "outline": np.log1p(np.median(gained[outline])) if outline.any() else 0,
        "change": np.log1p(_spread((after - before)[inner])),
        "likeness": max(0, overlap) ** 2,
        "relief": np.log1p(_spread(after[inner])),
        "offset": np.log1p(np.abs(np.median(after[inner], 0) - np.median(after[around], 0)).max()),
        "new_edges": np.log1p(np.quantile(gained[inner], 0.95)),
        "grain": fine / (_spread(view.after[inner]) + 1),
    }


def _cut_out(painted: Mask) -> float:
    if not painted.any():
        return 0
    hull = np.zeros(painted.shape, np.uint8)
    cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(painted.astype(np.uint8))), 1)
    lacking = 1 - painted.sum() / np.count_nonzero(hull)
    return float(np.interp(lacking, (_CONVEX, _RAGGED), (0, 1)))


def _blurred(levels: Levels, sigma: float) -> Levels:
    return np.asarray(cv2.GaussianBlur(levels, (0, 0), sigma), np.float32)


def _slopes(levels: Levels) -> Levels:
    return np.dstack([np.gradient(levels, axis=axis) for axis in (0, 1)])


def _size(steps: Levels) -> Levels:
    return np.sqrt(np.square(steps).sum(axis=2) / 3)


def _spread(colours: Levels) -> float:
    return float(np.sqrt(colours.var(axis=0).mean()))
