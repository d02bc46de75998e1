"""The geometry of plots; templates draw them as SVG."""

import numpy as np

from ..benchmark.scoring.curves import Curve
from ..benchmark.truth import Indices

_MAX_POINTS = 200


def spread(count: int, most: int) -> Indices:
    """At most `most` of `count` positions, evenly from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).astype(np.intp)


def precision_recall_path(curve: Curve) -> str:
    """An SVG path in a square of 100, as steps whose area is the AUPRC."""
    shown = spread(len(curve.hits), _MAX_POINTS)
    if not shown.size:
        return ""
    xs, ys = 100 * curve.recall[shown], 100 * (1 - curve.precision[shown])
    steps = "".join(f"V{y:.1f}H{x:.1f}" for x, y in zip(xs, ys, strict=True))
    return f"M0 {ys[0]:.1f}{steps}V100"
