"""The SCROD paper's table 1: systematic errors, with each detector's rate on them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...core.records import Record
from ..releases.manifest import Search
from ..truth import Flags
from .statistics import Counterfactual, Rate, systematic_errors
from .statistics.findings import is_specific
from .statistics.rates import Tally
from .verdicts import Kind, commonest_errors

if TYPE_CHECKING:
    from .scorer import CarAssessment, CarScorer


class Errors(Record, frozen=True):
    rate: Rate
    kind: Kind | None
    wrong_class: str | None
    """Each the commonest."""


class Subgroup(Record, frozen=True, kw_only=True):
    """All its figures are from images that played no part in finding it."""

    where: dict[str, str]
    """The attributes that it fixes. All others are marginalised."""
    found_for: str
    errors: dict[str, Errors]
    specific_to: str | None
    """The detector whose interval lies above those of all others."""
    shared: bool
    """Every detector fails on it, so the images may be at fault."""
    cure: Counterfactual | None
    """The smallest change of one attribute that removes the error."""
    images: list[int]
    """Positions among the counted images."""
    cured_images: list[int]


def subgroups(assessments: Sequence["CarAssessment"]) -> list[Subgroup]:
    """Those that are found in the release; or, if a search made it, those that it holds."""
    scorer = assessments[0].scorer
    if search := scorer.truth.search:
        return list(_saved(search, scorer, assessments))
    return list(_found(scorer, assessments))


def _found(scorer: "CarScorer", assessments: Sequence["CarAssessment"]) -> Iterator[Subgroup]:
    trials = scorer.trials
    for finding in systematic_errors(trials, {each.name: each.errors for each in assessments}):
        cure, confirming = finding.counterfactual, trials.of_half(1)
        changed = cure and trials.table.inside(finding.where | {cure.attribute: cure.value})
        yield _subgroup(
            assessments,
            finding.where,
            finding.detector,
            finding.shared,
            cure,
            trials.table.inside(finding.where) & confirming,
            confirming & (False if changed is None else changed),
        )


def _saved(
    search: Search, scorer: "CarScorer", assessments: Sequence["CarAssessment"]
) -> Iterator[Subgroup]:
    trials, first = scorer.counted_trials, dict[object, int]()
    for number, saved in enumerate(search.findings):
        if first.setdefault(tuple(saved.where.items()), number) != number:
            continue  # it was found for another detector too
        own = np.array([number in each.confirms for each in trials])
        cured = np.array([number in each.cures for each in trials])
        fails = {it.name: it for it in assessments if _errors(it, own).rate.rate > saved.bar}
        cure = None
        if saved.cure and (shown := fails.get(saved.detector) or next(iter(fails.values()), None)):
            rate = _errors(shown, cured).rate
            if rate.images and rate.rate <= saved.bar:  # a curator may have rejected them all
                cure = Counterfactual(*saved.cure, rate)
        shared = len(fails) == len(assessments) > 1
        yield _subgroup(assessments, saved.where, saved.detector, shared, cure, own, cured)


def _subgroup(
    assessments: Sequence["CarAssessment"],
    where: Mapping[str, str],
    found_for: str,
    shared: bool,
    cure: Counterfactual | None,
    own: Flags,
    cured: Flags,
) -> Subgroup:
    errors = {each.name: _errors(each, own) for each in assessments}
    rates = {name: each.rate for name, each in errors.items()}
    return Subgroup(
        where=dict(where),
        found_for=found_for,
        errors=errors,
        specific_to=next((name for name in rates if is_specific(name, rates)), None),
        shared=shared,
        cure=cure,
        images=np.flatnonzero(own).tolist(),
        cured_images=np.flatnonzero(cured).tolist(),
    )


def _errors(assessment: "CarAssessment", rows: Flags) -> Errors:
    rate = Tally.of(assessment.scorer.trials.table[rows], assessment.errors[rows]).rate()
    return Errors(rate, *commonest_errors(assessment.classes[rows]))
