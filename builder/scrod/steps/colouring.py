"""Repainting a car without a model: the new colour takes on the old paint's shade and gloss."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from ....benchmark.geometry import Box
from ....core.errors import require_extra, unknown
from ....core.models import ModelRef
from ....core.pictures import Pixels
from ....core.records import Record, settings_from
from . import COLOURS, Task
from .cutouts import NO_CAR, car_mask

_DARKEST, _LIGHTEST = 0.07, 0.92  # real paint leaves room for shade and for highlights
_FLARE = 18  # in L*: without it, the noise in black paint would become deep shade
_LEAST_RANGE = 6  # in L*, from the usual paint to its highlights
_BASE = 0.92  # the light on the doors, as a share of that on the bonnet
_GLOSS = 0.55  # the most white that a highlight mixes in


class TransferSettings(Record, frozen=True):
    saturation: Annotated[float, Meta(ge=0, le=1)] = 0.9
    """At 1, paint is as pure as the colour of that name on a screen."""


class ColourTransfer:
    models: tuple[ModelRef, ...] = ()
    is_random = False
    batch_size = 1

    def __init__(self, table: Mapping[str, Any]) -> None:
        self._settings = settings_from(table, TransferSettings, "recolour.")

    def load(self) -> None:
        require_extra("build", "cv2")

    def __call__(self, tasks: Sequence[Task]) -> list[Pixels | str]:
        return [self._repainted(task.picture, self._paint(task.colour)) for task in tasks]

    def _paint(self, name: str) -> np.ndarray:
        if name not in COLOURS:
            raise unknown("colour", name, COLOURS)
        pure = np.array(COLOURS[name], np.float32) / 255
        muted = pure.mean() + self._settings.saturation * (pure - pure.mean())
        return _DARKEST + (_LIGHTEST - _DARKEST) * muted

    def _repainted(self, cutout: Pixels, paint: np.ndarray) -> Pixels | str:
        from .bodywork import find_bodywork

        if not (mask := car_mask(cutout)).any():
            return NO_CAR
        result, place = cutout.copy(), Box.around(mask).slices
        old = cutout[place][..., :3]
        body = find_bodywork(old, mask[place])
        new = 255 * _lit(paint, body.lightness, body.usual, body.bright)
        share = (body.share * (cutout[place][..., 3] > 0))[..., None]
        result[place][..., :3] = np.rint(old + share * (new - old))
        return result


def _lit(paint: np.ndarray, lightness: np.ndarray, usual: float, bright: float) -> np.ndarray:
    """What is darker than the usual paint is in shade. What is lighter mirrors the light."""
    shade = np.minimum((lightness + _FLARE) / (usual + _FLARE), 1)
    shade *= np.clip(lightness / (0.35 * usual + 1e-3), 0.4, 1)  # gaps between panels stay dark
    # White paint hardly shows its highlights, and black exaggerates them. This evens that out.
    relief = np.tanh((lightness - usual) / max(bright - usual, _LEAST_RANGE) / 2)
    shade *= _BASE + (1 - _BASE) * np.tanh(4 * relief)
    gloss = _GLOSS * np.maximum(relief + 0.1, 0) ** 1.3 * np.minimum(shade / _BASE, 1)
    return paint * (shade * (1 - gloss))[..., None] + gloss[..., None]
