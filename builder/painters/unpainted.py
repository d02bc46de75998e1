"""The painter that leaves the real object where it is, as the reference for all others."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...core.engine import CORES
from ...core.errors import UserError
from ..placing import Subject
from ..recipes import Table
from . import Failure, Materials, Order, Painting


class Unpainted:
    materials = Materials()
    batch_size = 20
    threads = CORES
    attempts = 1

    def __init__(self, table: Table, objects: Path | None) -> None:
        if table or objects:
            given = f"painter.{min(table)}" if table else "--objects"
            raise UserError(f"This recipe paints nothing, so it has no use for {given}.")

    def choose(self, rng: np.random.Generator) -> Subject:
        return Subject("object", metres=1, aspect=1)

    def paint(self, orders: Sequence[Order]) -> list[Painting | Failure]:
        return [self._label(order) for order in orders]

    def _label(self, order: Order) -> Painting | Failure:
        box, real = order.target, order.scenery.replaced_by(order.target)
        mask = real.mask.decode()[box.slices] if real and real.mask else None
        if real is None or mask is None or not mask.any():
            return Failure("no real object with a mask")
        clear = np.zeros((box.height, box.width, 4), np.uint8)
        return Painting(clear, box, mask, concept=real.concept)
