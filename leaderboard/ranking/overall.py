"""The mean over the releases that a board names."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ...benchmark.scoring.resampling import interval
from ...core.records import Record
from ..entries.text import slug
from .scoring import Scored
from .tables import Table, shared_ranks


class Overall(Record, frozen=True, kw_only=True):
    name: str
    rank: int
    auprc: float
    auprc_low: float
    auprc_high: float
    by_release: tuple[float, ...]
    verified: bool
    prompting: str
    model: str | None
    version: str | None


def overall(tables: Sequence[Table]) -> list[Overall]:
    """Of the detectors that are ranked on each, with the same name, owner, version and model."""
    found = defaultdict[object, list[Scored]](list)
    for each in (it for table in tables for it in table.ranked):
        line = each.line
        found[slug(line.name), line.account, line.version, line.model].append(each)
    whole = [own for own in found.values() if len(own) == len(tables)]
    if not whole:
        return []
    shortest = min(len(each.draws) for each in whole[0])
    values = np.array([[it.line.headline[0] for it in own] for own in whole])
    draws = np.array([[it.draws[:shortest] for it in own] for own in whole]).mean(axis=1)
    places = shared_ranks(values.mean(axis=1), draws)
    lines = [
        Overall(
            name=own[0].line.name,
            rank=place,
            auprc=float(figures.mean()),
            auprc_low=round(interval(resampled)[0], 4),
            auprc_high=round(interval(resampled)[1], 4),
            by_release=tuple(figures.tolist()),
            verified=all(each.line.verified for each in own),
            prompting=own[0].line.prompting,
            model=own[0].line.model,
            version=own[0].line.version,
        )
        for own, place, figures, resampled in zip(whole, places, values, draws, strict=True)
    ]
    return sorted(lines, key=lambda it: (it.rank, -it.auprc, it.name))
