"""Finding systematic errors within a budget: spread out, follow the leads, confirm them."""

from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from ....benchmark.cars.statistics.findings import MOST_TRIED, Finding
from ....benchmark.cars.statistics.leads import bar_for, leads
from ....benchmark.cars.statistics.rates import Rate
from .confirming import Claim, Confirmer, Evidence
from .exploring import Explorer
from .ledger import Cost, Judge, Ledger
from .space import Grid, Probe, Probes, Space

__all__ = ["Cost", "Evidence", "Grid", "Judge", "Outcome", "Probe", "Probes", "Space", "search"]

_OPENING = 0.5
_ROUNDS = (0.35, 0.35, 0.4, 0.5, 0.6, 1.0)
"""The share that each later round spends of what confirmation will not need."""
_MOST_KEPT_BACK = 0.4
_MOST_LEADS = 25
_SLACK = 3.0
"""Leads this far short of evidence are still followed."""
_STRONG = 2.0
"""With this much evidence a lead is worth the cost of confirming it."""


@dataclass(frozen=True)
class Outcome:
    evidence: list[Evidence]
    means: dict[str, Rate]
    """From the first round, which no answer has steered."""
    cost: Cost
    rounds: int
    to_find: Probes
    to_confirm: Probes
    """With those of leads and changes that did not hold."""

    @property
    def findings(self) -> list[Finding]:
        return [it.finding for it in self.evidence]


def search(
    space: Space, judge: Judge, budget: float, seed: int = 0, explorer: type[Explorer] = Explorer
) -> Outcome:
    """Spend at most `budget` seconds. The same answers lead to the same questions."""
    grid = Grid(space)
    ledger, exploring = Ledger(grid, judge, budget), explorer(grid, np.random.default_rng(seed))
    ledger.ask(exploring.batch([], budget * _OPENING))
    means = ledger.tallies(ledger.asked)
    usual = {name: it.share for name, it in means.items()}
    confirmer = Confirmer(ledger, {name: bar_for(it) for name, it in usual.items()}, seed)
    claims = _claims(ledger, usual)
    for share in _ROUNDS:
        # Even without a lead, the last round may bring one.
        needed = max(confirmer.price(_promising(claims)), confirmer.usual_price)
        seconds = (ledger.left - min(needed, budget * _MOST_KEPT_BACK)) * share
        if len(batch := exploring.batch([it.lead for it in claims], seconds)):
            ledger.ask(batch)
            claims = _claims(ledger, usual)
    to_find = ledger.asked
    evidence = confirmer.confirm(_promising(claims))
    return Outcome(
        evidence=evidence,
        means={name: it.rate() for name, it in means.items()},
        cost=ledger.cost,
        rounds=ledger.rounds,
        to_find=Probes(grid, to_find),
        to_confirm=Probes(grid, np.setdiff1d(ledger.asked, to_find, assume_unique=True)),
    )


def _claims(ledger: Ledger, usual: dict[str, float]) -> list[Claim]:
    """Every detector's best lead, then every detector's second, and so on."""
    numbers, errors = ledger.counted(ledger.asked)
    table = ledger.grid.table(numbers)
    each = (
        [Claim(name, it) for it in leads(table, own, usual[name], _MOST_LEADS, _SLACK)]
        for name, own in errors.items()
    )
    return [claim for rank in zip_longest(*each) for claim in rank if claim]


def _promising(claims: list[Claim]) -> list[Claim]:
    kept: list[Claim] = []
    for claim in claims:
        earlier = sum(it.detector == claim.detector for it in kept)
        if earlier < MOST_TRIED and claim.lead.evidence > _STRONG:
            kept.append(claim)
    return kept
