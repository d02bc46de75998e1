"""Cutting the one main car out of a picture, with SAM."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from msgspec import Meta

from ....core.devices import needing_memory
from ....core.errors import require_extra
from ....core.models import ModelRef, Weights
from ....core.pictures import Pixels
from ....core.records import settings_from
from ...sources.photos import DEFAULT_SAM
from . import Task
from .cutouts import NO_CAR, car_mask
from .running import Running

if TYPE_CHECKING:
    from ...sam import Sam


class CutSettings(Running, frozen=True):
    model: str = DEFAULT_SAM
    side: Annotated[int, Meta(ge=64, le=1024, multiple_of=16)] = 512
    """What SAM sees of a picture. It looks again, closely, so more gains little."""


class SamCutter:
    is_random = False

    _sam: "Sam"

    def __init__(self, table: Mapping[str, Any]) -> None:
        self._settings = settings_from(table, CutSettings, "cut.")
        self.batch_size = self._settings.batch_size or 1

    @cached_property
    def _weights(self) -> Weights:
        require_extra("build")
        return Weights.find(self._settings.model)

    @property
    def models(self) -> tuple[ModelRef, ...]:
        return (self._weights.ref,)

    def load(self) -> None:
        weights = self._weights  # first, as it names a missing extra
        from ...sam import Sam

        with needing_memory():
            self._sam = Sam(weights, *self._settings.hardware(), self._settings.side)

    def __call__(self, tasks: Sequence[Task]) -> list[Pixels | str]:
        """The alpha of an RGBA picture is only a hint: the car may have grown past it."""
        with needing_memory():
            return [self._cut(task.picture) for task in tasks]

    def _cut(self, picture: Pixels) -> Pixels | str:
        from .finding import find_car

        colours, hint = picture[..., :3], car_mask(picture)
        mask = find_car(self._sam, colours, hint if hint.any() else None)
        return NO_CAR if mask is None else np.dstack([colours, mask * np.uint8(255)])
