"""A checkpoint: all that the next step depends on, in one file that holds no pickle."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import msgspec

from ....core.files import write_atomic
from ....core.models import loading
from ....core.records import Record
from .manifest import STATE

if TYPE_CHECKING:
    import torch

_CURE = "Remove it to train from the first step. The captions are kept."


class Position(Record, frozen=True):
    photos: str
    """A hash of their ids: with other photos, the row of examples would be another."""
    losses: list[float]
    """One for each step done."""
    scaler: dict[str, Any]


@dataclass(frozen=True)
class State:
    position: Position
    tensors: dict[str, "torch.Tensor"]

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        from safetensors import safe_open

        if not (path := folder / STATE).exists():
            return None
        with loading(str(path), _CURE), safe_open(path, "pt") as file:
            text, names = (file.metadata() or {}).get("position", ""), file.keys()
            # Copies: the file is replaced while they are in use.
            tensors = {name: file.get_tensor(name).clone() for name in names}
            return cls(msgspec.json.decode(text, type=Position), tensors)

    def write(self, folder: Path) -> None:
        from safetensors.torch import save

        tensors = {name: it.detach().cpu().contiguous() for name, it in self.tensors.items()}
        metadata = {"position": msgspec.json.encode(self.position).decode()}
        write_atomic(folder / STATE, save(tensors, metadata))
