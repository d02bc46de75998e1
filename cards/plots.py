"""The geometry of plots; templates draw them as SVG."""

import numpy as np

from ..benchmark.scoring.curves import Curve

_MAX_POINTS = 200


def precision_recall_path(curve: Curve) -> str:
    """An SVG path in a square of 100, as steps whose area is the AUPRC."""
    count = len(curve.hits)
    shown = np.linspace(0, count - 1, min(count, _MAX_POINTS)).astype(int)
    if not count:
        return ""
    xs, ys = 100 * curve.recall[shown], 100 * (1 - curve.precision[shown])
    steps = "".join(f"V{y:.1f}H{x:.1f}" for x, y in zip(xs, ys, strict=True))
    return f"M0 {ys[0]:.1f}{steps}V100"
