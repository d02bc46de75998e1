"""Fitting the weights that triage ships with."""

import textwrap
from pathlib import Path

import numpy as np
from oddroad.builder.examining import doubting
from oddroad.builder.examining.doubting import REASONS, features, per_feature
from oddroad.builder.examining.evidence import Measures
from scipy.optimize import minimize
from scipy.special import log_softmax

PATH = Path(doubting.__file__).with_name("prior.toml")
LEEWAY = per_feature(bias=10, measure=1, embedding=5)
FAILING = 0.1


def fitted(evidence, reasons):
    """Multinomial logistic regression, for one failure in ten. A sound one's reason is None."""
    measures = np.array([it.measures for it in evidence])
    centre, spread = measures.mean(axis=0), measures.std(axis=0)
    rows = features(evidence, centre, spread) * LEEWAY
    truth = np.array([[it == name for name in (None, *REASONS)] for it in reasons])

    def loss(flat):
        logs = log_softmax(rows @ flat.reshape(truth.shape[1], -1).T, axis=1)
        return flat @ flat / 2 - logs[truth].sum(), flat + ((np.exp(logs) - truth).T @ rows).ravel()

    flat = minimize(loss, np.zeros(truth.shape[1] * len(LEEWAY)), jac=True, method="L-BFGS-B").x
    sound, *failing = flat.reshape(truth.shape[1], -1) * LEEWAY
    weights, sound_share = failing - sound, truth[:, 0].mean()
    weights[:, 0] += np.log(FAILING / (1 - FAILING) * sound_share / (1 - sound_share))
    return centre, spread, weights


def write_prior(centre, spread, weights):
    names = "bias", *Measures._fields
    lines = ["# Written by `tests/quality/triage.py --fit`.", "", "[scales]  # centre and spread"]
    for name, *scale in zip(Measures._fields, centre, spread, strict=True):
        lines.append("{} = [{:.4f}, {:.4f}]".format(name, *scale))
    for reason, row in zip(REASONS, weights, strict=True):
        lines += ["", f'["{reason}"]', *map("{} = {:.3f}".format, names, row)]
        embedding = " ".join(f"{it:.2f}," for it in row[len(names) :])
        lines += ["embedding = [", textwrap.indent(textwrap.fill(embedding, 98), "  "), "]"]
    PATH.write_text("\n".join(lines) + "\n", "utf-8")
