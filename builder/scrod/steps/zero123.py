"""Turning a car about the vertical, with Zero-1-to-3."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta

from ....core.devices import Precision
from ....core.errors import UserError, require_extra
from ....core.models import PIPELINE_INDEX, ModelRef, Weights
from ....core.pictures import Pixels
from ....core.records import read_json
from . import Task
from .cutouts import centred, on_white
from .diffusing import DiffusionStep, Guidance, Side, StepCount
from .running import Running

if TYPE_CHECKING:
    import torch

    from ...diffusion.viewpoints import Pose

_PROJECTIONS = "cc_projection", "clip_camera_projection"  # one for each layout
_SHARE = 200 / 256  # of the picture that an object's longer side takes in the authors' demo


class RotateSettings(Running, frozen=True):
    model: str = "ashawkey/zero123-xl-diffusers"
    steps: StepCount = 50
    guidance: Guidance = 3
    eta: Annotated[float, Meta(ge=0, le=1)] = 0
    """DDIM's."""
    side: Side = 256
    """What the model was trained on. Not every checkpoint states it rightly."""
    stable: bool | None = None
    """Whether it is Stable Zero123, which reads a pose differently. Only its name tells."""


class Zero123(DiffusionStep[RotateSettings]):
    def __init__(self, table: Mapping[str, Any]) -> None:
        super().__init__(table, RotateSettings, "rotate")

    @cached_property
    def _checkpoint(self) -> tuple[Weights, str]:
        require_extra("build")
        weights = Weights.find(self._settings.model, PIPELINE_INDEX)
        parts = read_json(weights.index, dict[str, Any])
        for projection in _PROJECTIONS:
            if projection in parts:
                return weights, projection
        raise UserError(
            f"'{self._settings.model}' has no {' or '.join(_PROJECTIONS)}. "
            "Give a Zero-1-to-3 checkpoint in diffusers' format."
        )

    @property
    def models(self) -> tuple[ModelRef, ...]:
        return (self._checkpoint[0].ref,)

    def _load(self, device: "torch.device", precision: Precision) -> tuple[Any, int]:
        from ...diffusion.viewpoints import Viewer

        self._viewer = Viewer(*self._checkpoint, device, precision)
        return self._viewer.unet, self._settings.side

    def _make(self, tasks: Sequence[Task]) -> list[Pixels | str]:
        settings = self._settings
        return self._viewer(
            [model_input(task.picture, settings.side) for task in tasks],
            [self._pose(task.angle) for task in tasks],
            [task.seed for task in tasks],
            settings.steps,
            settings.guidance,
            settings.eta,
        )

    def _pose(self, angle: float) -> "Pose":
        # The car faces left, so the camera goes left to see its front: a negative azimuth.
        azimuth, is_stable = -math.radians(angle), self._settings.stable
        if is_stable is None:
            is_stable = "stable" in self.models[0].id.rpartition("/")[2].lower()
        # In place of a distance, Stable Zero123 takes the input's angle from straight above.
        return 0, math.sin(azimuth), math.cos(azimuth), math.pi / 2 if is_stable else 0


def model_input(cutout: Pixels, side: int) -> Pixels:
    return on_white(centred(cutout, side, _SHARE))
