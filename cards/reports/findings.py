"""A report's findings, in plain sentences. Each rests on an interval."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ...benchmark.analyses import Comparison, Explanation, distinct_ends
from ...benchmark.scoring import Result
from ...core.errors import plural

if TYPE_CHECKING:
    from .views import DetectorView

_FEWEST_IMAGES = 10
_EMPTY = ("pattern", "removed")


def of_detector(view: "DetectorView") -> Iterator[str]:
    results = view.scores.results
    missed = 1 - np.mean([each.recall_at_1fp for each in results])
    over = f", on average over {len(results)} prompts" if len(results) > 1 else ""
    yield f"It misses {missed:.0%} of the objects at one false alarm an image{over}."
    pairs = zip(results, view.assessment.per_prompt, strict=True)
    if any(result.score_at_1fp is None and len(boxes) for result, boxes in pairs):
        yield "Its top scores are tied, so that no score keeps to one false alarm an image."
    if results[0].controls:  # its objects are a few of another release's, which tells the rest
        yield _controls(results)
        return
    if (prompts := view.prompts) and prompts.interval[0] > 0:
        yield (
            f"The prompt matters: AUPRC falls by {prompts.gap:.2f} from “{prompts.best}” to "
            f"“{prompts.worst}”, and {prompts.disputed:.0%} of the objects are found by only some."
        )
    if ends := distinct_ends(view.sizes):
        low, high = (f"{each.recall:.0%} at {each.group}" for each in ends)
        yield f"Size matters: it finds {low}, and {high}."
    if ends := distinct_ends(view.concepts):
        low, high = (f"{each.recall:.0%} of “{each.group}”" for each in ends)
        yield f"Concepts differ: it finds {low}, and {high}."
    if view.spots:
        spot = view.spots[0]
        yield (
            f"It has {plural(len(view.spots), 'confirmed blind spot')}. In the surest it misses "
            f"{spot.missed:.0%}, against {spot.missed_elsewhere:.0%} elsewhere in that scene."
        )
    elif view.maps:
        yield "No blind spot was confirmed."
    yield from _place_or_meaning(view.explanation)


def _place_or_meaning(explanation: Explanation) -> Iterator[str]:
    if explanation.place and explanation.position and explanation.concept:
        verdict = {
            "place": "Place matters more than meaning",
            "concept": "Meaning matters more than place",
            None: "Neither place nor meaning clearly matters more",
        }[explanation.stronger]
        yield (
            f"{verdict}: where an object stands explains {explanation.place.value:.0%} of the "
            f"misses, and what it is {explanation.concept.value:.0%}. Its position within a scene "
            f"accounts for {explanation.position.value:.0%}."
        )


def _controls(results: list[Result]) -> str:
    def rate(wanted: bool) -> str:
        own = [
            each
            for result in results
            for each in result.controls
            if each.kind != "smoothed" and (each.kind in _EMPTY) == wanted
        ]
        mean = own and np.average([it.rate for it in own], weights=[it.images for it in own])
        return (
            f"{mean:.0%} of {'edits that hold no object' if wanted else 'flat ovals'}"
            if own
            else ""
        )

    rates = " and ".join(filter(None, (rate(False), rate(True))))
    return (
        f"It reacts to {rates}." if rates else "The controls show how smoothing moves its scores."
    )


def of_comparison(comparison: Comparison, images: int) -> str:
    if images < _FEWEST_IMAGES:
        return f"There are too few images to tell {comparison.first} from {comparison.second}."
    low, high = comparison.interval
    lead = f"{comparison.lead:.3f} AUPRC (95%: {low:.3f} to {high:.3f})".replace("-", "−")
    if low > 0:
        return f"{comparison.first} is better than {comparison.second}, by {lead}."
    return f"{comparison.first} and {comparison.second} cannot be told apart: the lead is {lead}."
