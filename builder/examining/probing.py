"""The measures that come from DINOv2's features: comparisons, and three linear probes."""

import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...benchmark.geometry import Mask
from .closeup import Closeup, Levels, cover, or_else
from .evidence import EMBEDDING_SIZE

LAYERS = 6, 9, 12  # the earlier ones know more of smears and cut edges than the last

_EMBEDDED = 9  # of those, it separated the kinds best
_PEAK_CELLS = 3


class Probes(NamedTuple):
    """Each is a bias and then a weight for each feature, and gives log odds."""

    thing: Levels
    """That a cell shows an object."""
    empty: Levels
    """That the area holds none, from the mean of its cells."""
    cut: Levels
    """That one is cut off, from the mean of the rim's cells."""


@cache
def shipped_probes() -> Probes:
    table = tomllib.loads(Path(__file__).with_name("probes.toml").read_text("utf-8"))
    return Probes(*(np.array(table[name], np.float32) for name in Probes._fields))


def feature_measures(view: Closeup, old: Levels, new: Levels, probes: Probes) -> dict[str, float]:
    # What was there before counts as surroundings, unless it is the replaced object.
    scene = or_else(cover(view.replaced) < 0.5, np.ones(len(old), bool))
    road = or_else(scene & (cover(view.road) > 0.5), scene)
    alike, inside = new @ old.T, cover(view.area) >= cover(view.area).max() / 2
    novelty, things = 1 - alike[:, scene].max(axis=1), _odds(probes.thing, new)
    peak = np.flatnonzero(inside)[np.argsort(things[inside])[-_PEAK_CELLS:]]
    chances = np.exp(-np.logaddexp(0, -things))
    return {
        "thing": things[peak].mean(),
        "thing_share": float(pooled(chances, view.area)),
        "thing_at_rim": float(pooled(chances, view.rim)),
        "empty": float(_odds(probes.empty, pooled(new, view.area))),
        "cut": float(_odds(probes.cut, pooled(new, view.rim))),
        "novelty": novelty[peak].mean(),
        "off_road": float(pooled(1 - alike[:, road].max(axis=1), view.area)),
        "variety": 1 - float(np.linalg.norm(pooled(new, view.area))),
        "kept": alike.diagonal()[peak].mean(),
    }


def embedding(view: Closeup, new: Levels) -> bytes:
    direction = pooled(new, view.area).reshape(-1, EMBEDDING_SIZE)[LAYERS.index(_EMBEDDED)]
    return np.rint(127 * direction / np.abs(direction).max()).astype(np.int8).tobytes()


def pooled(cells: Levels, mask: Mask) -> Levels:
    shares = cover(mask)
    return shares @ cells / shares.sum()


def _odds(probe: Levels, features: Levels) -> Levels:
    return probe[0] + features @ probe[1:]
