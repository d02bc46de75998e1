"""Ranking a release's entries no more finely than the data allow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...benchmark.truth import Floats
from ...core.engine import CORES, Progress, Stage, one_by_one
from ..board import Board, Track
from ..entries import BadEntry
from .baselines import BASELINES, PRIOR, RANDOM
from .scoring import Scored, TrackScorer

_GOOD_PRIOR = 0.25

_IMAGES_AT_ONCE = 40_000  # over all threads: their boxes take about 1 GB


def margins(values: Floats, draws: Floats) -> Floats:
    """For each pair, the lead beyond which it is significant.

    `draws` has a row of paired resamples for each value. The critical value is the 95th percentile
    of the largest standardised error over all pairs, so the intervals hold simultaneously.
    """
    errors = draws - values[:, None]
    spread = np.empty((len(values), len(values)))
    largest = np.zeros(draws.shape[1])
    for row, own in enumerate(errors):
        spread[row] = (errors - own).std(axis=1).clip(min=1e-9)
        largest = np.maximum(largest, (np.abs(errors - own) / spread[row, :, None]).max(axis=0))
    return np.quantile(largest, 0.95) * spread + 1e-9


def shared_ranks(values: Floats, draws: Floats) -> list[int]:
    """1 plus the number of entries that are significantly better."""
    return (1 + (values[None, :] - values[:, None] > margins(values, draws)).sum(axis=1)).tolist()


@dataclass(frozen=True)
class Table:
    track: Track
    is_restricted: bool
    entries: list[Scored]
    """The ranked ones first, and the best first."""
    baselines: list[Scored]
    """Each has the rank that it would take. They move no entry's."""
    bad: list[BadEntry]
    leads: Floats
    """How much better each entry is than each other."""
    margins: Floats

    @property
    def ranked(self) -> list[Scored]:
        return [each for each in self.entries if each.line.rank]

    @property
    def strong_prior(self) -> Scored | None:
        """The prior, if it clearly beats chance, and is either good or as good as most entries."""
        if not self.baselines:
            return None
        prior, chance = self._baseline(PRIOR), self._baseline(RANDOM)
        value, low, _ = prior.line.headline
        is_high = self.prior_keeps_up or value >= _GOOD_PRIOR
        return prior if is_high and low > chance.line.headline[2] else None

    @property
    def prior_keeps_up(self) -> bool:
        better = (self._baseline(PRIOR).line.rank or 1) - 1
        return bool(self.ranked) and 2 * better <= len(self.ranked)

    def _baseline(self, name: str) -> Scored:
        return next(each for each in self.baselines if each.line.name == name)


def rank(
    board: Board, track: Track, progress: Progress, offered: Mapping[str, bytes] | None = None
) -> Table:
    """`offered` are files, by name, to score as if they were on the board."""
    scorer = TrackScorer(track)
    entries, baselines, bad = _score_all(board, scorer, offered or {}, progress)
    entries.sort(key=lambda it: (bool(it.line.unranked), -_merit(it), it.line.name))

    every, ranked = [*entries, *baselines], sum(not it.line.unranked for it in entries)
    values = np.array([_merit(each) for each in every])
    leads, margin = values[:, None] - values[None, :], _margins(every)
    margin[:ranked, :ranked] = _margins(every[:ranked])  # what has no rank must widen none of these
    places = (1 + (-leads > margin)[:, :ranked].sum(axis=1)).tolist()
    every = [
        it if it.line.unranked else it.changed(rank=place)
        for it, place in zip(every, places, strict=True)
    ]
    order = sorted(range(len(entries)), key=lambda at: every[at].line.rank or np.inf)
    pairs = np.ix_(order, order)
    return Table(
        track=track,
        is_restricted=scorer.is_restricted,
        entries=[every[at] for at in order],
        baselines=every[len(entries) :],
        bad=bad,
        leads=leads[pairs],
        margins=margin[pairs],
    )


def _score_all(
    board: Board, scorer: TrackScorer, offered: Mapping[str, bytes], progress: Progress
) -> tuple[list[Scored], list[Scored], list[BadEntry]]:
    """The entries, the baselines, and the board's unsound files. An unsound offer is raised."""
    track = scorer.track
    entries = [scorer.entry(name, data) for name, data in offered.items()]

    def score(job: Path | str) -> Scored | BadEntry:
        if isinstance(job, str):
            return scorer.baseline(job)
        try:
            scored = scorer.file(job)
        except BadEntry as fault:
            return fault
        return scored.changed(verified=board.verified.get(track.place(job)) == scored.sha256)

    names = [] if track.release.is_scrod else list(BASELINES)
    jobs = [*names, *(file for file in track.entry_files() if file.name not in offered)]
    threads = min(max(_IMAGES_AT_ONCE // track.release.counts.samples, 1), CORES)
    stage = Stage(f"Scoring {track.identity}", one_by_one(score), threads=threads)
    results = stage.collect(jobs, progress)
    sound = [each for each in results if isinstance(each, Scored)]
    bad = [each for each in results if isinstance(each, BadEntry)]
    return entries + sound[len(names) :], sound[: len(names)], bad


def _merit(scored: Scored) -> float:
    return scored.line.headline[0] * (-1 if scored.car else 1)


def _margins(scored: Sequence[Scored]) -> Floats:
    if not scored:
        return np.empty((0, 0))
    values = np.array([each.line.headline[0] for each in scored])
    return margins(values, np.array([each.draws for each in scored]))
