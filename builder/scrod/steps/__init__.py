"""The steps from a photo to a rendered car. One module for each way to do one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from ....core.models import ModelRef
from ....core.pictures import Pixels
from ...parts import implementation
from ...recipes import Table

BUILT_IN = {
    "sam": f"{__name__}.cutting:SamCutter",
    "controlnet": f"{__name__}.controlnet:ControlNet",
    "transfer": f"{__name__}.colouring:ColourTransfer",
    "zero123": f"{__name__}.zero123:Zero123",
    "upscaler": f"{__name__}.upscaling:Upscaler",
    "outpainter": f"{__name__}.outpainting:Outpainter",
}

COLOURS = {
    "black": (0, 0, 0),
    "blue": (0, 0, 255),
    "brown": (139, 69, 19),
    "green": (0, 128, 0),
    "grey": (128, 128, 128),
    "orange": (255, 140, 0),
    "pink": (255, 150, 190),
    "purple": (128, 0, 128),
    "red": (255, 0, 0),
    "white": (255, 255, 255),
    "yellow": (255, 255, 0),
}
"""The eleven basic colour names."""


@dataclass(frozen=True)
class Task:
    """One picture to make. All chance in it must come from `seed`."""

    picture: Pixels
    """RGBA, where alpha is the car; RGB, if the car has not been cut out yet."""
    seed: int = 0
    prompt: str = ""
    colour: str = ""
    angle: float = 0
    """Degrees about the vertical, from a side view that faces left. At 90 it faces the camera."""


class Step(Protocol):
    """Made from its table of the recipe, and cheap until `load`. Dropping it frees its model."""

    @property
    def models(self) -> tuple[ModelRef, ...]: ...

    @property
    def is_random(self) -> bool:
        """Whether the seed matters."""
        ...

    batch_size: int

    def load(self) -> None:
        """Called once, before the first task. It may set `batch_size`."""
        ...

    def __call__(self, tasks: Sequence[Task]) -> Sequence[Pixels | str]:
        """For each task RGBA; or RGB, from which the car is then cut; or why there is neither."""
        ...


def make_step(name: str, table: Table) -> Step:
    kind, settings = implementation(name, table, BUILT_IN)
    return kind(settings)
