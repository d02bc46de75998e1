"""Which way a car faces, from its outline in a side view."""

import numpy as np

from ....benchmark.geometry import Box
from ....core.pictures import Pixels
from .cutouts import car_mask

_END = 0.25  # of the car's length


def faces_left(cutout: Pixels) -> bool:
    """A bonnet is lower than a boot, a hatch or a pick-up's bed, so the lower end is the front.

    A cab-over lorry is taken the wrong way round.
    """
    mask = car_mask(cutout)
    if not mask.any():
        return True
    mask = mask[Box.around(mask).slices]
    drops = np.where(mask.any(axis=0), mask.argmax(axis=0), len(mask))
    end = max(1, round(_END * len(drops)))
    # Medians, so that no aerial or spoiler counts.
    return bool(np.median(drops[:end]) >= np.median(drops[-end:]))
