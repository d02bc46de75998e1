"""From evidence to a probability of failure, and learning from people's verdicts.

Each reason has a linear score, its log odds against a sound painting. Verdicts give no reason, so
they fit a correction to the odds of all reasons together.
"""

import tomllib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .evidence import EMBEDDING_SIZE, Evidence, Measures

Floats = NDArray[np.float64]

REASONS: tuple[str, ...] = (
    "no object",
    "barely changed",
    "original still there",
    "blank",
    "grown past its mask",
)
TRUSTED = 0.02

# How far verdicts are expected to move a weight, as standard deviations.
_BIAS_LEEWAY, _MEASURE_LEEWAY, _EMBEDDING_LEEWAY = 1.0, 0.2, 3.0
_STEPS, _SETTLED = 20, 1e-3
_LONGEST_STEP = 4  # in any painting's log odds; Newton's method overshoots where it is sure


def doubts(evidence: Sequence[Evidence], failed: Mapping[int, bool]) -> tuple[Floats, list[str]]:
    """Each painting's probability of failure, and its likeliest reason.

    `failed` holds people's verdicts, by index.
    """
    if not evidence:
        return np.zeros(0), []
    centre, spread, weights = _prior()
    rows = features(evidence, centre, spread)
    scores = rows @ weights.T
    odds = np.logaddexp.reduce(scores, axis=1)
    if judged := sorted(failed):
        rows *= per_feature(_BIAS_LEEWAY, _MEASURE_LEEWAY, _EMBEDDING_LEEWAY)
        verdicts = np.array([failed[it] for it in judged], float)
        odds += rows @ _correction(rows[judged], odds[judged], verdicts)
    return _probability(odds), [REASONS[it] for it in scores.argmax(axis=1)]


def features(evidence: Sequence[Evidence], centre: Floats, spread: Floats) -> Floats:
    """A row for each painting: 1, the standardised measures, and the embedding at length 1."""
    measures = (np.array([it.measures for it in evidence]) - centre) / spread
    levels = np.frombuffer(b"".join(it.embedding for it in evidence), np.int8)
    embeddings = levels.reshape(len(evidence), EMBEDDING_SIZE).astype(float)
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True).clip(1)
    return np.hstack([np.ones((len(evidence), 1)), measures, embeddings])


def per_feature(bias: float, measure: float, embedding: float) -> Floats:
    return np.repeat([bias, measure, embedding], [1, len(Measures._fields), EMBEDDING_SIZE])


@cache
def _prior() -> tuple[Floats, Floats, Floats]:
    table = tomllib.loads(Path(__file__).with_name("prior.toml").read_text("utf-8"))
    centre, spread = np.transpose([table["scales"][name] for name in Measures._fields])
    weights = [
        [it["bias"], *(it[name] for name in Measures._fields), *it["embedding"]]
        for it in (table[reason] for reason in REASONS)
    ]
    return centre, spread, np.array(weights)


def _correction(rows: Floats, odds: Floats, verdicts: Floats) -> Floats:
    """Logistic regression on top of `odds`, with a standard normal prior, by Newton's method."""
    weights = np.zeros(rows.shape[1])
    for _ in range(_STEPS):
        expected = _probability(odds + rows @ weights)
        weighted = (rows * np.sqrt(expected * (1 - expected))[:, None]).astype(np.float32)
        curvature = weighted.T @ weighted + np.eye(len(weights))
        step = np.linalg.solve(curvature, rows.T @ (verdicts - expected) - weights)
        length = np.abs(rows @ step).max()
        weights += step / max(1, length / _LONGEST_STEP)
        if length < _SETTLED:
            break
    return weights


def _probability(odds: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -odds))
