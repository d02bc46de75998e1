"""What a proof is given, and what it answers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ...core.devices import Precision
from ...core.errors import UserError
from ...core.pictures import Pixels
from ..recipes import Table, load_recipe
from ..scrod.steps.running import Running

if TYPE_CHECKING:
    import torch


class Outcome(NamedTuple):
    passed: bool
    detail: str
    """What was measured, and what is needed."""


class Setup(NamedTuple):
    model: str | None
    overrides: Sequence[str]
    device: str | None
    precision: Precision | None

    def hardware(self) -> tuple["torch.device", Precision]:
        return Running(self.device, self.precision).hardware()

    def table(self, recipe: str, part: str) -> Table:
        """A built-in recipe's table, as a build with these options would have it."""
        for override in self.overrides:
            if not override.strip().startswith(f"{part}."):
                raise UserError(f"--set {override} has no effect here.\nUse {part}.KEY=VALUE.")
        chosen = load_recipe(recipe, self.overrides).on_machine(self.device, self.precision)
        return getattr(chosen.with_settings(part, model=self.model), part)


def pictures(answers: Sequence[Pixels | str], least: int | None = None) -> list[Pixels]:
    """All, or at `least` so many. In place of a NaN or a flagged one, a model gives a reason."""
    made = [it for it in answers if not isinstance(it, str)]
    if len(made) < (least or len(answers)):
        reason = next(it for it in answers if isinstance(it, str))
        raise UserError(f"It gave no picture: {reason}.\nTry --precision fp32, or other weights.")
    return made
