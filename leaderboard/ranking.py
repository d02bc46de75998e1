"""Scoring a release's entries, and ranking them no more finely than the data allow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..benchmark.scoring import Scores
from ..benchmark.scoring.scorer import headline_draws
from ..benchmark.truth import Floats
from ..core.engine import Progress, Stage
from ..core.records import Record
from .board import BoardRelease, Track
from .entries import Entry, read_entry


class Standing(Record, frozen=True, kw_only=True):
    """An entry's line on the board. Figures are means over its prompts."""

    name: str
    release: str
    rank: int | None
    auprc: float
    auprc_low: float
    auprc_high: float
    worst_auprc: float
    worst_prompt: str | None
    ap: float
    ap50: float
    ar: float
    recall_at_1fp: float
    prompting: str
    model: str | None
    interval_unit: str
    fingerprint: str


@dataclass(frozen=True)
class Table:
    release: BoardRelease
    interval_meaning: str
    standings: list[Standing]


def shared_ranks(values: Floats, draws: Floats) -> list[int]:
    """1 plus the number of entries that are significantly better.

    `draws` has a row of paired resamples for each value. The critical value is the 95th percentile
    of the largest standardised error over all pairs, so the intervals hold simultaneously.
    """
    errors = draws - values[:, None]
    spread = np.empty((len(values), len(values)))
    largest = np.zeros(draws.shape[1])
    for row, own in enumerate(errors):
        spread[row] = (errors - own).std(axis=1).clip(min=1e-9)
        largest = np.maximum(largest, (np.abs(errors - own) / spread[row, :, None]).max(axis=0))
    margin = np.quantile(largest, 0.95) * spread + 1e-9
    return (1 + (values[None, :] - values[:, None] > margin).sum(axis=1)).tolist()


class _Scored(NamedTuple):
    entry: Entry
    scores: Scores
    draws: Floats


def rank(track: Track, progress: Progress) -> Table:
    scorer, identity = track.scorer(), track.release.identity

    def score(paths: Sequence[Path]) -> Iterator[_Scored]:
        for path in paths:
            entry, per_prompt = read_entry(path, identity.fingerprint, len(scorer.truth.images))
            evaluations = [scorer.evaluate(each) for each in per_prompt]
            yield _Scored(entry, scorer.summarise(evaluations), headline_draws(evaluations))

    scored = Stage(f"Scoring {identity}", score).collect(track.entry_files(), progress)
    ranks: dict[Entry, int] = {}
    if ranked := [each for each in scored if each.entry.is_ranked]:
        values = np.array([each.scores.headline.auprc for each in ranked])
        places = shared_ranks(values, np.array([each.draws for each in ranked]))
        ranks = {each.entry: place for each, place in zip(ranked, places, strict=True)}
    standings = [
        _standing(it.entry, str(identity), it.scores, ranks.get(it.entry)) for it in scored
    ]
    standings.sort(key=lambda each: (each.rank or np.inf, -each.auprc, each.name))
    return Table(track.release, scored[0].scores.interval_meaning, standings)


def _standing(entry: Entry, release: str, scores: Scores, place: int | None) -> Standing:
    def mean(figure: str) -> float:
        return round(float(np.mean([getattr(each, figure) for each in scores.results])), 6)

    headline, model = scores.headline, entry.detector and entry.detector.model
    return Standing(
        name=entry.name,
        release=release,
        rank=place,
        auprc=headline.auprc,
        auprc_low=round(headline.interval[0], 4),
        auprc_high=round(headline.interval[1], 4),
        worst_auprc=round(headline.worst_auprc, 6),
        worst_prompt=headline.worst_prompt,
        ap=mean("ap"),
        ap50=mean("ap50"),
        ar=mean("ar"),
        recall_at_1fp=mean("recall_at_1fp"),
        prompting=_prompting(entry),
        model=model.id if model else None,
        interval_unit=scores.interval_unit,
        fingerprint=entry.fingerprint,
    )


def _prompting(entry: Entry) -> str:
    if not entry.prompts:
        return "fixed classes" if entry.detector else "predictions file"
    return "five prompts" if entry.is_ranked else "its own prompts"
