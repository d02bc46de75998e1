"""The measures that need only pixels and masks."""

import cv2
import numpy as np

from ...benchmark.geometry import Mask
from .closeup import Closeup, Levels, depth, or_else
from .evidence import Case

_CONVEX, _RAGGED = 0.02, 0.06  # of its hull that an area lacks; an oval's pixels lack a little
_FILLED = 0.97
_WIDEST_FADE, _PARALLEL = 12, 2  # pixels
_STEP = 1.5  # levels a pixel, in an edge that anyone sees


def shape_measures(case: Case) -> dict[str, float]:
    inside, cut_out = depth(case.painted), _cut_out(case.painted)
    found = filled = share = contact = 0.0
    if case.mask is not None and case.mask.any():
        # The fade's width is not known, but a cut-off outline keeps the same distance from it.
        gaps = inside[depth(case.mask) == 1]
        nearest = np.quantile(gaps, 0.02)
        if nearest <= _WIDEST_FADE:
            contact = np.mean(gaps <= nearest + min(_PARALLEL, inside.max() / 10))
        share = case.mask.sum() / max(1, np.sum(inside >= min(nearest, _WIDEST_FADE)))
        filled = float(share >= _FILLED) * (1 - cut_out)
        found = 1 - filled
    return {
        "found": found,
        "filled": filled,
        "share": min(1, float(share)) * (1 - cut_out),
        "cut_out": cut_out,
        "contact": float(contact) * (1 - cut_out),
        "replacing": float(case.replaced is not None),
    }


def pixel_measures(view: Closeup) -> dict[str, float]:
    before, after = (_blurred(it, 1.5) for it in (view.before, view.after))
    old, new = _slopes(before), _slopes(after)
    gained = np.maximum(_size(new) - _blurred(_size(old), 1.5), 0)
    inner = or_else(depth(view.core) > 3, view.core)
    around = or_else(view.road & ~view.area, or_else(~view.area, view.area))
    outline = (depth(view.mask) == 1) & inner
    rim = or_else(view.area & ~inner, view.area)
    fine = _spread((view.after - _blurred(view.after, 3))[inner])
    old_edges, new_edges = old[inner].ravel(), new[inner].ravel()
    overlap = old_edges @ new_edges / (np.linalg.norm(old_edges) * np.linalg.norm(new_edges) + 1)
    measures = {
        "seam": np.mean(gained[rim] > _STEP),
        "outline": np.log1p(np.median(gained[outline])) if outline.any() else 0,
        "change": np.log1p(_spread((after - before)[inner])),
        "likeness": max(0, overlap) ** 2,
        "relief": np.log1p(_spread(after[inner])),
        "offset": np.log1p(np.abs(np.median(after[inner], 0) - np.median(after[around], 0)).max()),
        "new_edges": np.log1p(np.quantile(gained[inner], 0.95)),
        "grain": fine / (_spread(view.after[inner]) + 1),
    }
    return {name: float(value) for name, value in measures.items()}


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


def _size(slopes: Levels) -> Levels:
    return np.sqrt(np.square(slopes).sum(axis=2) / 3)


def _spread(colours: Levels) -> float:
    return float(np.sqrt(colours.var(axis=0).mean()))
