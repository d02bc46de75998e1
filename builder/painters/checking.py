"""Asking a painter, which may be a user's own, and refusing what would make a wrong sample."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...benchmark.geometry import Box
from ...core.errors import UserError
from . import Failure, Order, Painter, Painting


def paint(painter: Painter, orders: Sequence[Order]) -> list[Painting | Failure]:
    answers = list(painter.paint(orders)) if orders else []
    try:
        if len(answers) != len(orders):
            raise ValueError(f"{len(answers)} answers to {len(orders)} orders. Give one for each")
        return [_checked(*each) for each in zip(answers, orders, strict=True)]
    except ValueError as error:
        raise UserError(f"{type(painter).__name__}.paint returned {error}.") from None


def _checked(answer: object, order: Order) -> Painting | Failure:
    if isinstance(answer, Failure):
        return answer
    if not isinstance(answer, Painting):
        raise ValueError(f"a {type(answer).__name__}. Give a Painting or a Failure")
    pixels, mask = np.asarray(answer.pixels), np.asarray(answer.mask, bool)
    place, frame = Box(*map(int, answer.place)), order.scenery.scene.frame
    size = place.height, place.width
    if (pixels.dtype, pixels.shape) != (np.uint8, (*size, 4)):
        raise ValueError(f"{pixels.dtype} pixels of shape {pixels.shape}. Give uint8 {(*size, 4)}")
    if mask.shape != size:
        raise ValueError(f"a mask of shape {mask.shape}. Give that of its place, {size}")
    if place.within(frame) != place:
        raise ValueError(f"the place {tuple(place)}. Crop it to the frame, {tuple(frame)}")
    if not mask.any():
        return Failure("an empty mask", answer.prompt)
    return replace(answer, pixels=pixels, place=place, mask=mask)
