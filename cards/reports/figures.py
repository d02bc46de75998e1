"""The report's charts."""

from collections.abc import Sequence

import numpy as np

from ...benchmark.analyses import Explanation, Recall
from ...benchmark.scoring import Evaluation, Result
from ..charts import Bar, Series, bar_chart, line_chart
from ..drawing import Axis, Drawing, spread

MISSED = Axis("Share missed", format="{:.0%}")

_POINTS, _AT_EACH_END = 200, 8


def precision_recall(title: str, evaluations: Sequence[Evaluation]) -> Drawing:
    """As steps, whose area is the AUPRC."""
    series = []
    for each in evaluations:
        shown = spread(len(each.curve.hits), _POINTS)
        recall, precision = (
            np.repeat(each.curve.recall[shown], 2),
            np.repeat(each.curve.precision[shown], 2),
        )
        series.append(Series(each.result.prompt or "all classes", [0, *recall], [*precision, 0]))
    return line_chart(
        f"Precision against recall, {title}", series, Axis("Recall"), Axis("Precision")
    )


def recalls(title: str, groups: Sequence[Recall]) -> Drawing:
    bars = [Bar(f"{it.group} ({it.objects:,})", it.recall, it.interval) for it in groups]
    return bar_chart(title, bars, Axis("Recall (objects in brackets)", format="{:.0%}"))


def both_ends(groups: Sequence[Recall]) -> Sequence[Recall]:
    return [*groups[:_AT_EACH_END], *groups[_AT_EACH_END:][-_AT_EACH_END:]]


def prompts(title: str, results: Sequence[Result]) -> Drawing:
    bars = [Bar(it.prompt or "", it.auprc, it.intervals["auprc"]) for it in results]
    return bar_chart(f"AUPRC by prompt, {title}", bars, Axis("AUPRC"))


def explained(title: str, explanation: Explanation) -> Drawing:
    shares = {
        "Place": (explanation.place, 0),
        "within a scene": (explanation.position, 5),
        "Concept": (explanation.concept, 1),
    }
    bars = [Bar(name, it.value, it.interval, colour) for name, (it, colour) in shares.items() if it]
    most = max(0.1, *(1.1 * it.interval[1] for it, _ in shares.values() if it))
    axis = Axis("Share of misses explained", 0, min(1, most), "{:.0%}")
    return bar_chart(f"Place against meaning, {title}", bars, axis)
