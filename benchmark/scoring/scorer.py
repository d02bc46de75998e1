"""From a truth and predictions to every figure and its interval."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import numpy as np

from ...core.errors import UserError
from ...core.files import PathLike
from ...core.records import Record
from ..predictions import Predictions
from ..releases.release import Release
from ..releases.versions import Identity
from ..truth import Flags, Floats, Truth
from .controls import Reaction, reactions
from .curves import Curve, Ranking
from .matching import Matcher, Matches, survivors
from .resampling import MEANING, RESAMPLES, Resamples, Unit, interval
from .settings import PAPER_SCORE_CUT, Settings

_COCO_IOUS = np.linspace(0.5, 0.95, 10)
_CROWD_SHARE = 0.5

# Resampled curves are thinned to this many points. That moves an interval's ends by about 0.001.
_POINTS, _COCO_POINTS = 512, 64


class Result(Record, frozen=True, kw_only=True):
    """The figures for one prompt."""

    prompt: str | None
    auprc: float
    ap: float
    ap50: float
    ar: float
    tp: int
    fp: int
    fn: int
    recall_at_1fp: float
    score_at_1fp: float | None
    """The lowest score that keeps to one false alarm an image; analyses count misses there."""
    ignored: int
    """Boxes at the threshold that lie on a real object or off the road."""
    ignored_at_1fp: int
    intervals: dict[str, tuple[float, float]]
    controls: tuple[Reaction, ...] = ()


class Headline(Record, frozen=True):
    """The mean AUPRC over the prompts, and the worst. The best would be chosen on the test set."""

    auprc: float
    interval: tuple[float, float]
    worst_auprc: float
    worst_prompt: str | None


class Scores(Record, frozen=True, kw_only=True):
    """What `score` returns: a result for each prompt, and the headline over them."""

    results: list[Result]
    headline: Headline
    release: Identity | None
    settings: Settings
    images: int
    objects: int
    interval_unit: Unit

    @property
    def interval_meaning(self) -> str:
        return MEANING[self.interval_unit]


@dataclass(frozen=True)
class Evaluation:
    """One prompt's result, with what analyses and rankings need of the way to it."""

    result: Result
    predictions: Predictions
    matches: Matches
    curve: Curve
    auprc_draws: Floats
    floor_draws: Floats
    """The score for one false alarm an image: the data's own, and then each resample's."""


class _Estimate(NamedTuple):
    value: float
    draws: Floats

    @classmethod
    def of(cls, figure: Callable[[Curve], Floats], *curves: tuple[Curve, Curve]) -> "_Estimate":
        """A figure's mean over these curves, less the shift that thinning gave its draws."""
        value = float(np.mean([figure(exact) for exact, _ in curves]))
        thinned = np.mean([figure(resampled) for _, resampled in curves], axis=0)
        return cls(value, thinned[1:] + (value - thinned[0]))

    def centred(self) -> "_Estimate":
        """COCO's envelope takes maxima, and so lifts a resample, whose repeats make it rough."""
        return _Estimate(self.value, self.draws + (self.value - self.draws.mean()))


class Scorer:
    """Scores any number of predictions against one truth, on the same resamples."""

    def __init__(
        self,
        truth: PathLike | Release | Truth,
        settings: Settings | None = None,
        resamples: int = RESAMPLES,
    ) -> None:
        settings = settings or Settings()
        self.truth = (
            truth if isinstance(truth, Truth) else Truth.open(truth, settings.wanted_labels)
        )
        if not self.truth.objects:
            raise UserError("The ground truth holds no objects to find, so no score is defined.")
        self.settings = msgspec.structs.replace(settings, labels=self.truth.labels)
        self._images = len(self.truth.scored_images)
        self.resamples = Resamples.of(
            self.truth.scored_images, self.truth.image[~self.truth.crowd], resamples
        )

    def evaluate(self, predictions: Predictions) -> Evaluation:
        settings = self.settings
        predictions = predictions.capped()
        if settings.protocol == "paper":
            predictions = predictions.where(predictions.scores >= PAPER_SCORE_CUT)
        everywhere, predictions = predictions, predictions.where(predictions.image < self._images)
        hit_iou = float(np.nextafter(settings.iou, 1))
        matcher = Matcher(self.truth, predictions, min(hit_iou, _COCO_IOUS[0]))
        ranking = Ranking(predictions, self.resamples)

        kept = survivors(predictions)
        matches = matcher.match(hit_iou, _CROWD_SHARE, kept)
        curves = self._main_curves(ranking, matches, predictions.scores[matches.hits])
        area = Curve.trapezoid_area if settings.protocol == "paper" else Curve.step_area
        shares = {
            "auprc": _Estimate.of(area, curves),
            **_coco_figures(matcher, ranking, np.ones_like(kept)),
            "recall_at_1fp": _Estimate.of(Curve.recall_at_one_false_alarm, curves),
        }
        counts = _counts_at(settings.threshold, ranking, matches)
        tp, fp, fn = (round(each.value) for each in counts.values())
        floor = ranking.lowest_score_within(matches, self._images)
        floors = ranking.resampled_floors(matches, floor)
        ignored = kept & ~matches.false_alarms
        ignored[matches.hits] = False
        ignored_scores = predictions.scores[ignored]
        result = Result(
            prompt=predictions.prompt,
            **{name: each.value for name, each in shares.items()},
            tp=tp,
            fp=fp,
            fn=fn,
            score_at_1fp=floor,
            ignored=int((ignored_scores >= settings.threshold).sum()),
            ignored_at_1fp=0 if floor is None else int((ignored_scores >= floor).sum()),
            intervals={name: interval(each.draws.clip(0, 1)) for name, each in shares.items()}
            | {name: interval(each.draws.round()) for name, each in counts.items()},
            controls=reactions(self.truth, everywhere, settings, floors),
        )
        draws = shares["auprc"].draws.clip(0, 1)
        return Evaluation(result, predictions, matches, curves[0], draws, floors)

    def _main_curves(
        self, ranking: Ranking, matches: Matches, hit_scores: Floats
    ) -> tuple[Curve, Curve]:
        cuts = ranking.cuts_at_scores(hit_scores)
        if self.settings.protocol == "paper":  # a trapezoid also needs the point before each rise
            cuts = np.union1d(cuts, ranking.cuts_at_scores(hit_scores, inclusive=False))
            cuts = cuts[cuts > ranking.first_counted(matches)]
        return ranking.curves(matches, cuts, _POINTS)

    def summarise(self, evaluations: Sequence[Evaluation]) -> Scores:
        results = [each.result for each in evaluations]
        worst = min(results, key=lambda result: result.auprc)
        mean = float(np.mean([result.auprc for result in results]))
        return Scores(
            results=results,
            headline=Headline(
                mean, interval(headline_draws(evaluations)), worst.auprc, worst.prompt
            ),
            release=self.truth.release,
            settings=self.settings,
            images=self._images,
            objects=self.truth.objects,
            interval_unit=self.resamples.unit,
        )


def headline_draws(evaluations: Sequence[Evaluation]) -> Floats:
    return np.mean([each.auprc_draws for each in evaluations], axis=0)


def _coco_figures(matcher: Matcher, ranking: Ranking, every_box: Flags) -> dict[str, _Estimate]:
    per_iou = (matcher.match(iou, iou, every_box) for iou in _COCO_IOUS)
    curves = [ranking.curves(each, ranking.cuts_at_hits(each), _COCO_POINTS) for each in per_iou]
    return {
        "ap": _Estimate.of(Curve.coco_average_precision, *curves).centred(),
        "ap50": _Estimate.of(Curve.coco_average_precision, curves[0]).centred(),
        "ar": _Estimate.of(Curve.final_recall, *curves),
    }


def _counts_at(threshold: float, ranking: Ranking, matches: Matches) -> dict[str, _Estimate]:
    """Resamples of drives differ in size, so each one's rates are scaled to the data's totals."""
    point = ranking.curves(matches, ranking.cuts_at_scores(np.array([threshold])), 1)
    objects, images = point[0].objects, point[0].images
    return {
        "tp": _Estimate.of(lambda it: (objects * it.recall)[..., 0], point),
        "fp": _Estimate.of(lambda it: (images * it.false_alarms / it.images)[..., 0], point),
        "fn": _Estimate.of(lambda it: (objects * (1 - it.recall))[..., 0], point),
    }
