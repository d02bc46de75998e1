"""What the steps that run a diffusion model share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import TYPE_CHECKING, Annotated, Any, Generic, TypeVar

from msgspec import Meta

from ....core.devices import Precision, needing_memory
from ....core.errors import log
from ....core.models import ModelRef
from ....core.pictures import Pixels
from ....core.records import settings_from
from . import Task
from .cutouts import NO_CAR, car_mask
from .running import Running

if TYPE_CHECKING:
    import torch

    from ...diffusion.pipelines import Batches

StepCount = Annotated[int, Meta(ge=1, le=999)]  # with SD's offset, step 1000 lies past its last
Guidance = Annotated[float, Meta(ge=0, le=100)]
Side = Annotated[int, Meta(ge=16, le=1024, multiple_of=8)]
Settings = TypeVar("Settings", bound=Running)


class DiffusionStep(ABC, Generic[Settings]):
    is_random = True

    _needs_cutout = True
    _in_batches: "Batches[Task]"

    def __init__(self, table: Mapping[str, Any], shape: type[Settings], name: str) -> None:
        self._settings, self._name = settings_from(table, shape, f"{name}."), name
        self.batch_size = self._settings.batch_size or 1

    @property
    @abstractmethod
    def models(self) -> tuple[ModelRef, ...]: ...

    @abstractmethod
    def _load(self, device: "torch.device", precision: Precision) -> tuple[Any, int]:
        """Returns the UNet, and the side of a usual SD picture that needs as much memory."""

    @abstractmethod
    def _make(self, tasks: Sequence[Task]) -> list[Pixels | str]:
        """One batch."""

    def load(self) -> None:
        names = " and ".join(model.id for model in self.models)  # first: it names a missing extra
        from ...diffusion.pipelines import Batches, fitting_images

        device, precision = self._settings.hardware()
        with needing_memory():
            unet, side = self._load(device, precision)
        self.batch_size = self._settings.batch_size or fitting_images(device, precision, side)
        in_fp32 = f"--set {self._name}.precision=fp32"
        self._in_batches = Batches(self._make, unet, precision, self.batch_size, in_fp32)
        log.info(f"Running {names} on {device} in {precision}, {self.batch_size} at a time.")

    def __call__(self, tasks: Sequence[Task]) -> list[Pixels | str]:
        usable = [not self._needs_cutout or car_mask(task.picture).any() for task in tasks]
        answers = iter(self._in_batches(list(compress(tasks, usable))))
        return [next(answers) if is_usable else NO_CAR for is_usable in usable]
