"""Which way a car faces in a side view."""

import numpy as np

from ....benchmark.geometry import Box, Mask
from ....core.pictures import Pixels
from .cutouts import car_mask

_END = 0.125  # of the car's length
_LAMPS = 0.05  # they outweigh a difference of so much of the car's height
_STRAY_RED = 0.005  # of an end


def faces_left(cutout: Pixels) -> bool:
    """The front is the lower end. A pick-up's ends are level, so red lamps mark the rear too.

    A cab-over lorry is taken the wrong way round.
    """
    mask = car_mask(cutout)
    if not mask.any():
        return True
    place = Box.around(mask).slices
    cutout, mask = cutout[place], mask[place]
    end = max(1, round(_END * mask.shape[1]))
    ends = np.s_[:, :end], np.s_[:, -end:]
    lower_left = _drop(mask[ends[0]]) - _drop(mask[ends[1]])
    left, right = (_red_share(cutout[it][mask[it]]) for it in ends)
    return lower_left + _LAMPS * (right - left) / (right + left + _STRAY_RED) >= 0


def _drop(mask: Mask) -> float:
    """From the roof, as a share of the height. A median, so that no aerial or spoiler counts."""
    return float(np.median(np.where(mask.any(axis=0), mask.argmax(axis=0) / len(mask), 1)))


def _red_share(colours: Pixels) -> float:
    red, others = colours[:, 0], colours[:, 1:3].max(axis=1)
    return float(np.mean((red > 110) & (red > 1.7 * others)))
