"""Error rates over a SCROD release."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ...core.errors import UserError
from ...core.records import Record
from ..coco_classes import CAR, PROMPT
from ..predictions import Predictions
from ..releases.release import Release
from ..releases.versions import Identity
from ..run import DetectorSettings
from ..scoring import Settings
from ..truth import Truth
from .statistics import Rate, Trials, mean_rate, rate_of
from .statistics.findings import too_few_cars
from .subgroups import Subgroup, subgroups
from .verdicts import commonest_errors, is_counted, kind_of_error, verdicts


class CarResult(Record, frozen=True, kw_only=True):
    """Shares of the counted images. The three kinds add up to the error rate."""

    prompt: str | None
    error_rate: float
    missed: float
    another_vehicle: float
    another_class: float
    commonest_wrong_class: str | None
    intervals: dict[str, tuple[float, float]]


class CarScores(Record, frozen=True, kw_only=True):
    results: list[CarResult]
    subgroups: list[Subgroup]
    release: Identity | None
    settings: Settings
    images: int
    left_out: int
    """Cars in their background's colour."""
    limit: str | None
    """Which subgroups have too few cars to be confirmed, in a sentence."""
    searched_against: tuple[str, ...]
    """If there are any, the images were chosen to be hard, and the mean says nothing."""


class CarScorer:
    """Holds what all detectors on one release share, the resamples of cars too."""

    def __init__(self, truth: Truth, settings: Settings | None = None) -> None:
        self.truth, self.settings = truth, settings or Settings()
        if self.settings.protocol != "oddroad" or self.settings.labels == "paper":
            raise UserError(
                "SCROD has one protocol and one label set. Leave out --protocol and --labels."
            )
        self.counted = np.flatnonzero([is_counted(each.attributes) for each in truth.trials])
        if not self.counted.size:
            raise UserError(
                f"Each car in {truth.release} has its background's colour: none counts."
            )
        self.counted_trials = trials = [truth.trials[at] for at in self.counted.tolist()]
        names = trials[0].attributes
        if any(each.attributes.keys() != names.keys() for each in trials):
            raise UserError(f"The images of {truth.release} differ in which attributes they have.")
        self.trials = Trials(
            {name: [each.attributes[name] for each in trials] for name in names},
            [each.car for each in trials],
            [each.half for each in trials],
            fixed_cars=trials[0].fixed_car,
        )
        # An image's first object is the car under test. A second one hides a part of it.
        self.cars = truth.boxes[np.searchsorted(truth.image, np.arange(len(truth.images)))]


class CarAssessment:
    """One detector on one SCROD release. Its arrays cover the counted images."""

    def __init__(
        self,
        name: str,
        scorer: CarScorer,
        per_prompt: Sequence[Predictions],
        detector: DetectorSettings | None = None,
        release: Release | None = None,
    ) -> None:
        if [each.prompt for each in per_prompt] not in ([None], [PROMPT]):
            raise UserError(f"{name} has prompts of its own. On SCROD, all get COCO's classes.")
        self.name, self.scorer, self.detector, self.release = name, scorer, detector, release
        self.predictions, settings = per_prompt[0].capped(), scorer.settings
        found = verdicts(scorer.cars, self.predictions, settings.iou, settings.threshold)
        self.classes, self.rows = (each[scorer.counted] for each in found)
        self.errors = self.classes != CAR
        self.mean, self.draws = mean_rate(scorer.trials, self.errors)

    @property
    def result(self) -> CarResult:
        kinds = [kind_of_error(name) for name in self.classes[self.errors]]
        return CarResult(
            prompt=self.predictions.prompt,
            error_rate=self.mean.rate,
            missed=kinds.count("missed") / len(self.errors),
            another_vehicle=kinds.count("another vehicle") / len(self.errors),
            another_class=kinds.count("another class") / len(self.errors),
            commonest_wrong_class=commonest_errors(self.classes)[1],
            intervals={"error_rate": self.mean.interval},
        )

    @property
    def limit(self) -> str | None:
        trials = self.scorer.counted_trials
        cars = {(it.attributes.get("type", ""), it.car) for it in trials if it.half}
        in_type = Counter(dict.fromkeys(self.scorer.trials.attributes.get("type", ()), 0))
        in_type.update(kind for kind, _ in cars)
        return None if trials[0].fixed_car else too_few_cars(in_type, self.mean.rate)

    @cached_property
    def scores(self) -> CarScores:
        truth = self.scorer.truth
        return CarScores(
            results=[self.result],
            subgroups=subgroups([self]),
            release=truth.release,
            settings=self.scorer.settings,
            images=len(self.errors),
            left_out=len(truth.images) - len(self.errors),
            limit=None if truth.search else self.limit,
            searched_against=truth.search.detectors if truth.search else (),
        )

    def by_attribute(self, name: str) -> dict[str, Rate]:
        """The error rate for each of its values, numbers in their order."""
        trials = self.scorer.trials
        values = sorted(set(trials.attributes[name]), key=_natural)
        return {it: rate_of(trials, self.errors, {name: it}, half=None) for it in values}


def _natural(value: str) -> tuple[float, str]:
    try:
        return float(value), value
    except ValueError:
        return np.inf, value
