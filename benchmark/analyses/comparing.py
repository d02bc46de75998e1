"""Two detectors, or two prompts, on the same resamples."""

import numpy as np

from ...core.errors import UserError
from ...core.records import Record
from ..scoring.resampling import interval
from ..scoring.scorer import headline_draws
from .assessment import Assessment


class Comparison(Record, frozen=True, kw_only=True):
    """One detector's lead over another, and the images on which they differ."""

    first: str
    second: str
    lead: float
    """The first's headline AUPRC, less the second's."""
    interval: tuple[float, float]
    only_first: list[str]
    """The images with an object that most of its prompts find, and most of the other's miss."""
    only_second: list[str]


class PromptSensitivity(Record, frozen=True, kw_only=True):
    """How much a detector's results depend on its prompt."""

    best: str | None
    worst: str | None
    gap: float
    """Between their AUPRCs."""
    interval: tuple[float, float]
    disputed: float
    """The share of the objects that some prompts find and others miss."""
    always_missed: float


def compare(first: Assessment, second: Assessment) -> Comparison:
    """Measure one detector's lead over another, on paired resamples.

    Images come in the order of how clearly the two differ on them.
    """
    ours, theirs = first.scores, second.scores
    basis = [
        (it.release and it.release.fingerprint, it.settings, it.objects) for it in (ours, theirs)
    ]
    if basis[0] != basis[1]:
        raise UserError(f"{first} and {second} differ in release or settings: they do not compare.")
    images = first.scorer.truth.images

    def only(finder: Assessment, other: Assessment) -> list[str]:
        own, others = finder.missed(), other.missed()
        rows = np.flatnonzero((own < 0.5) & (others > 0.5))
        rows = rows[np.argsort((own - others)[rows], kind="stable")]
        return list(dict.fromkeys(images[at].file_name for at in first.objects.image[rows]))

    return Comparison(
        first=first.name,
        second=second.name,
        lead=ours.headline.auprc - theirs.headline.auprc,
        interval=interval(headline_draws(first.evaluations) - headline_draws(second.evaluations)),
        only_first=only(first, second),
        only_second=only(second, first),
    )


def prompt_sensitivity(assessment: Assessment) -> PromptSensitivity:
    """Measure the gap between a detector's best and worst prompt.

    The two extremes are chosen on the data, so the interval holds for all pairs at once.
    """
    ranked = sorted(assessment.evaluations, key=lambda each: each.result.auprc)
    errors = np.array([each.auprc_draws - each.result.auprc for each in ranked])
    margin = float(np.quantile(np.ptp(errors, axis=0), 0.95))
    worst, best, missed = ranked[0].result, ranked[-1].result, assessment.missed()
    gap = best.auprc - worst.auprc
    return PromptSensitivity(
        best=best.prompt,
        worst=worst.prompt,
        gap=gap,
        interval=(round(max(0, gap - margin), 5), round(min(1, gap + margin), 5)),
        disputed=float(((missed > 0) & (missed < 1)).mean()),
        always_missed=float((missed == 1).mean()),
    )
