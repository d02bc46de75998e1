"""The geometry of plots; templates draw them as SVG."""

from ..benchmark.scoring.curves import Curve
from .drawing import spread

_MAX_POINTS = 200


def precision_recall_path(curve: Curve) -> str:
    """An SVG path in a square of 100, as steps whose area is the AUPRC."""
    shown = spread(len(curve.hits), _MAX_POINTS)
    if not shown.size:
        return ""
    xs, ys = 100 * curve.recall[shown], 100 * (1 - curve.precision[shown])
    steps = "".join(f"V{y:.1f}H{x:.1f}" for x, y in zip(xs, ys, strict=True))
    return f"M0 {ys[0]:.1f}{steps}V100"
