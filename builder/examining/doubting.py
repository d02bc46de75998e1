"""From evidence to a probability of failure, and learning from people's verdicts.

Each reason has a linear score, its log odds against a sound painting. Verdicts give no reason, so
they fit a correction to the odds of all reasons together.
"""

import tomllib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from ...benchmark.truth import Floats
from .evidence import EMBEDDING_SIZE, Evidence, Measures

REASONS: tuple[str, ...] = (
    "no object",
    "barely changed",
    "original still there",
    "blank",
    "grown past its mask",
)
TRUSTED = 0.01
"""Nearly all failures lie above it."""

_ORIGINAL = REASONS.index("original still there")
# How far verdicts are expected to move a weight, as standard deviations.
_BIAS_LEEWAY, _MEASURE_LEEWAY, _EMBEDDING_LEEWAY = 1.0, 0.2, 12.0
_STEPS, _SETTLED = 20, 1e-3
_LEAST_VARIANCE = 1e-6  # denormal numbers are slow
_LONGEST_STEP = 4  # in any painting's log odds; Newton's method overshoots where it is sure


def doubts(evidence: Sequence[Evidence], failed: Mapping[int, bool]) -> tuple[Floats, list[str]]:
    """Each painting's probability of failure, and its likeliest reason.

    `failed` holds people's verdicts, by index.
    """
    if not evidence:
        return np.zeros(0), []
    centre, spread, weights = _prior()
    measures = (np.array([it.measures for it in evidence]) - centre) / spread
    scores = weights[:, 0] + measures @ weights[:, 1:].T
    odds = np.logaddexp.reduce(scores, axis=1)
    if judged := sorted(failed):
        bias, looks = np.full((len(evidence), 1), _BIAS_LEEWAY), _directions(evidence)
        rows = np.hstack([bias, _MEASURE_LEEWAY * measures, _EMBEDDING_LEEWAY * looks])
        verdicts = np.array([failed[it] for it in judged], float)
        odds += rows @ _correction(rows[judged], odds[judged], verdicts)
    scores[[not it.measures.replacing for it in evidence], _ORIGINAL] = -np.inf  # there was none
    return _probability(odds), [REASONS[it] for it in scores.argmax(axis=1)]


def _directions(evidence: Sequence[Evidence]) -> Floats:
    """The embeddings at length 1, less what they all share."""
    levels = np.frombuffer(b"".join(it.embedding for it in evidence), np.int8)
    embeddings = levels.reshape(len(evidence), EMBEDDING_SIZE).astype(float)
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True).clip(1)
    return embeddings - embeddings.mean(axis=0)


@cache
def _prior() -> tuple[Floats, Floats, Floats]:
    table = tomllib.loads(Path(__file__).with_name("prior.toml").read_text("utf-8"))
    centre, spread = np.transpose([table["scales"][name] for name in Measures._fields])
    weights = [[table[reason][name] for name in ("bias", *Measures._fields)] for reason in REASONS]
    return centre, spread, np.array(weights)


def _correction(rows: Floats, odds: Floats, verdicts: Floats) -> Floats:
    """Logistic regression on top of `odds`, with a standard normal prior, by Newton's method."""
    weights = np.zeros(rows.shape[1])
    for _ in range(_STEPS):
        expected = _probability(odds + rows @ weights)
        variances = np.maximum(expected * (1 - expected), _LEAST_VARIANCE)
        weighted = (rows * np.sqrt(variances)[:, None]).astype(np.float32)
        curvature = weighted.T @ weighted + np.eye(len(weights))
        step = np.linalg.solve(curvature, rows.T @ (verdicts - expected) - weights)
        length = np.abs(rows @ step).max()
        weights += step / max(1, length / _LONGEST_STEP)
        if length < _SETTLED:
            break
    return weights


def _probability(odds: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -odds))
