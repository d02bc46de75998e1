"""The settings of every step that runs a model."""

from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from ....core.devices import Precision, best_precision, pick_device
from ....core.records import Record

if TYPE_CHECKING:
    import torch


class Running(Record, frozen=True):
    device: str | None = None
    precision: Precision | None = None
    batch_size: Annotated[int, Meta(ge=1, le=1024)] | None = None

    def hardware(self) -> tuple["torch.device", Precision]:
        device = pick_device(self.device)
        return device, self.precision or best_precision(device)
