"""An entry's line on the board, as the CSV and the JSON have it."""

from typing import Any

import numpy as np

from ...benchmark import coco_classes
from ...benchmark.analyses import Assessment
from ...benchmark.cars import CarAssessment
from ...benchmark.detectors import PROMPTS
from ...core.records import Record
from ..entries import Entry

OWN_PROMPTS, TRAINED, SEARCHED = "its own prompts", "trained on the scenes", "found by search"


class Line(Record, frozen=True, kw_only=True):
    name: str
    release: str
    rank: int | None = None
    prompting: str
    model: str | None
    interval_unit: str
    fingerprint: str
    verified: bool = False
    unranked: str | None
    """Why it has no rank."""
    version: str | None
    precision: str | None
    licence: str | None
    training_data: str | None
    run_by: str | None
    account: str | None
    links: tuple[str, ...]


class Standing(Line, frozen=True, kw_only=True):
    """An entry's line in the table of a street-scene release. Figures are means over prompts."""

    auprc: float
    auprc_low: float
    auprc_high: float
    worst_auprc: float
    worst_prompt: str | None
    ap: float
    ap50: float
    ar: float
    recall_at_1fp: float

    @property
    def headline(self) -> tuple[float, float, float]:
        return self.auprc, self.auprc_low, self.auprc_high


class CarStanding(Line, frozen=True, kw_only=True):
    """An entry's line in the table of a SCROD release."""

    error_rate: float
    error_rate_low: float
    error_rate_high: float
    worst_subgroup: str | None
    """Of those that were confirmed."""
    worst_error_rate: float | None
    missed: float
    another_vehicle: float
    another_class: float

    @property
    def headline(self) -> tuple[float, float, float]:
        return self.error_rate, self.error_rate_low, self.error_rate_high


def street_standing(entry: Entry, release: str, assessment: Assessment) -> Standing:
    def mean(figure: str) -> float:
        return round(float(np.mean([getattr(each, figure) for each in scores.results])), 6)

    scores, headline = assessment.scores, assessment.scores.headline
    return Standing(
        **_described(entry, release, PROMPTS, "five prompts", is_searched=False),
        interval_unit=scores.interval_unit,
        auprc=headline.auprc,
        auprc_low=round(headline.interval[0], 4),
        auprc_high=round(headline.interval[1], 4),
        worst_auprc=round(headline.worst_auprc, 6),
        worst_prompt=headline.worst_prompt,
        ap=mean("ap"),
        ap50=mean("ap50"),
        ar=mean("ar"),
        recall_at_1fp=mean("recall_at_1fp"),
    )


def car_standing(entry: Entry, release: str, assessment: CarAssessment) -> CarStanding:
    scores, result = assessment.scores, assessment.result
    rates = [(it.errors[assessment.name].rate.rate, it.where) for it in scores.subgroups]
    rate, where = max(rates, key=lambda it: it[0], default=(None, {}))
    is_searched = assessment.scorer.truth.search is not None
    return CarStanding(
        **_described(entry, release, (coco_classes.PROMPT,), "COCO's names", is_searched),
        interval_unit="car",
        error_rate=result.error_rate,
        error_rate_low=round(assessment.mean.interval[0], 4),
        error_rate_high=round(assessment.mean.interval[1], 4),
        worst_subgroup=", ".join(f"{name} {value}" for name, value in where.items()) or None,
        worst_error_rate=rate and round(rate, 6),
        missed=round(result.missed, 6),
        another_vehicle=round(result.another_vehicle, 6),
        another_class=round(result.another_class, 6),
    )


def _described(
    entry: Entry, release: str, standard: tuple[str, ...], called: str, is_searched: bool
) -> dict[str, Any]:
    """The fields of `Line` that need no score. The board's own prompts are `standard`."""
    detector, about = entry.detector, entry.about
    prompting = "fixed classes" if detector else "predictions file"
    if entry.prompts:  # prompts of one's own could have been chosen on the test set
        prompting = called if sorted(entry.prompts) == sorted(standard) else OWN_PROMPTS
    reasons = {
        SEARCHED: is_searched,
        TRAINED: about.trained_on_scenes,
        OWN_PROMPTS: prompting == OWN_PROMPTS,
    }
    recorded = detector.precision if detector and detector.precision != "unstated" else None
    return {
        "name": entry.name,
        "release": release,
        "fingerprint": entry.fingerprint,
        "prompting": prompting,
        "model": detector.model.id if detector and detector.model else None,
        "unranked": next((reason for reason, holds in reasons.items() if holds), None),
        "version": about.version,
        "precision": recorded or about.precision,
        "licence": about.licence,
        "training_data": about.training_data,
        "run_by": about.run_by,
        "account": entry.account,
        "links": about.links,
    }
