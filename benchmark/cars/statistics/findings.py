"""Leads that hold on images which played no part in finding them."""

from collections.abc import Mapping, Sequence
from math import ceil, log

from ....core.records import Record
from .leads import bar_for
from .rates import TAIL, Rate, Tally
from .table import Where

MOST_TRIED = 15
MOST_FINDINGS = 10


class Counterfactual(Record, frozen=True):
    """The finding's subgroup with one attribute changed, where the rate is no longer high."""

    attribute: str
    value: str
    rate: Rate


class Finding(Record, frozen=True):
    detector: str
    where: dict[str, str]
    rate: Rate
    """On the confirming images alone, as are all rates here."""
    bar: float
    """The rate above which this detector's is high."""
    rates: dict[str, Rate]
    """Every detector's, on the same images."""
    specific: bool
    """Its interval lies above those of all other detectors, and there are some."""
    shared: bool
    """It is not specific, and every other detector's rate is high too: check the images."""
    counterfactual: Counterfactual | None = None


def confirmed(
    detector: str, tried: Sequence[tuple[Where, Mapping[str, Tally]]], bars: Mapping[str, float]
) -> list[Finding]:
    """Those of a detector's leads that are high, the surest to be high first.

    By Holm's rule, the chance that any is not high is at most `TAIL`, however many were tried.
    """
    chances = [tallies[detector].p_value(bars[detector]) for _, tallies in tried]
    found: list[Finding] = []
    for rank, at in enumerate(sorted(range(len(tried)), key=chances.__getitem__)):
        if chances[at] > TAIL / (len(tried) - rank):
            break
        found.append(_finding(detector, *tried[at], bars))
    kept = [it for it in found if not any(_explains(other, it) for other in found)]
    return sorted(kept, key=lambda it: -it.rate.interval[0])[:MOST_FINDINGS]


def too_few_cars(in_type: Mapping[str, int], mean: float) -> str | None:
    """In a sentence, what cannot be confirmed, from the number of confirming cars of each type."""
    needed = ceil(log(TAIL) / log(min(bar_for(mean), 0.999)))
    if (total := sum(in_type.values())) < needed:
        return (
            f"None can be: it takes {needed} confirming cars at this rate, and there are {total}."
        )
    if few := [kind for kind, count in in_type.items() if count < needed]:
        return (
            f"No error of one type alone can be confirmed for {', '.join(few)}: at this error rate "
            f"that takes {2 * needed} cars of the type."
        )
    return None


def cure(finding: Finding, attribute: str, value: str, changed: Tally) -> Counterfactual | None:
    """A change removes the error if the rate is no longer high, and surely below the finding's."""
    if changed.share > finding.bar or (rate := changed.rate()).interval[1] >= finding.rate.rate:
        return None
    return Counterfactual(attribute=attribute, value=value, rate=rate)


def is_specific(detector: str, rates: Mapping[str, Rate]) -> bool:
    tops = [rate.interval[1] for name, rate in rates.items() if name != detector]
    return bool(tops) and max(tops) < rates[detector].interval[0]


def _finding(
    detector: str, where: Where, tallies: Mapping[str, Tally], bars: Mapping[str, float]
) -> Finding:
    rates = {name: tally.rate() for name, tally in tallies.items()}
    specific = is_specific(detector, rates)
    others_high = [rates[name].rate > bars[name] for name in rates if name != detector]
    return Finding(
        detector=detector,
        where=dict(where),
        rate=rates[detector],
        bar=bars[detector],
        rates=rates,
        specific=specific,
        shared=not specific and bool(others_high) and all(others_high),
    )


def _explains(parent: Finding, child: Finding) -> bool:
    return parent.where.items() < child.where.items() and child.rate.interval[0] <= parent.rate.rate
