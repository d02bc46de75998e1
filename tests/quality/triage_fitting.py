"""Fitting the weights that triage ships with."""

import textwrap
from pathlib import Path

import numpy as np
from oddroad.builder.examining import doubting
from oddroad.builder.examining.closeup import cover
from oddroad.builder.examining.doubting import REASONS
from oddroad.builder.examining.evidence import Measures
from oddroad.builder.examining.probing import Probes, pooled
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

FOLDER = Path(doubting.__file__).parent
HEAD = "# Written by `tests/quality/triage.py --fit`."
LEEWAY = np.array([10] + [1] * len(Measures._fields))  # the bias's and the weights' deviations
FAILING = 0.1
PENALTIES = Probes(thing=5, empty=0.1, cut=0.1)
CELLS_TAKEN = 24  # of a painting's; neighbours say much the same


def lessons(stand_in, view, tokens):
    """The features and the answers that a painting gives each probe."""
    present, cut = stand_in.shape.any(), stand_in.kind == "grown"
    cells = np.flatnonzero(cover(view.area) > 0.3)
    cells = np.random.default_rng(len(cells)).permutation(cells)[:CELLS_TAKEN]
    things = cover(view.area & (view.seen(stand_in.shape) > 0.5))
    return Probes(
        thing=list(zip(tokens[cells], things[cells], strict=True)),
        empty=[] if cut else [(pooled(tokens, view.area), not present)],
        cut=[(pooled(tokens, view.rim), cut)] if present else [],
    )


def fitted_probes(all_lessons):
    examples = ([pair for it in each for pair in it] for each in zip(*all_lessons, strict=True))
    return Probes(*map(_probe, examples, PENALTIES))


def _probe(examples, penalty):
    """Logistic regression on standardised features."""
    rows, truth = (np.array(it, np.float32) for it in zip(*examples, strict=True))
    centre, spread = rows.mean(axis=0), rows.std(axis=0) * rows.shape[1] ** 0.5
    rows = np.insert((rows - centre) / spread, 0, 1, axis=1)

    def loss(weights):
        odds = rows @ weights.astype(np.float32)
        misfit = np.sum(np.logaddexp(0, odds) - truth * odds, dtype=float)
        return misfit + penalty * weights @ weights / 2, (
            expit(odds) - truth
        ) @ rows + penalty * weights

    bias, *weights = minimize(loss, np.zeros(rows.shape[1]), jac=True, method="L-BFGS-B").x
    return np.array([bias - weights / spread @ centre, *weights / spread], np.float32)


def fitted_prior(evidence, reasons):
    """Multinomial logistic regression, for one failure in ten. A sound one's reason is None."""
    measures = np.array([it.measures for it in evidence])
    centre, spread = measures.mean(axis=0), measures.std(axis=0)
    rows = np.insert((measures - centre) / spread, 0, 1, axis=1) * LEEWAY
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
    lines = [HEAD, "", "[scales]  # centre and spread"]
    for name, *scale in zip(Measures._fields, centre, spread, strict=True):
        lines.append("{} = [{:.4f}, {:.4f}]".format(name, *scale))
    for reason, row in zip(REASONS, weights, strict=True):
        lines += ["", f'["{reason}"]', *map("{} = {:.3f}".format, names, row)]
    (FOLDER / "prior.toml").write_text("\n".join(lines) + "\n", "utf-8")


def write_probes(probes):
    parts = HEAD, *map(_array, probes._fields, probes)
    (FOLDER / "probes.toml").write_text("\n\n".join(parts) + "\n", "utf-8")


def _array(name, values):
    rows = textwrap.fill(" ".join(f"{it:.2f}," for it in values), 98)
    return f"{name} = [\n{textwrap.indent(rows, '  ')}\n]"
