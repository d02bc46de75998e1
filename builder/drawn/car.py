"""A car from the side, whose outline is known to the pixel."""

from collections.abc import Sequence

import cv2
import numpy as np

from ...core.pictures import Pixels


def drawn_car(paint: Sequence[float] = (30, 50, 150)) -> Pixels:
    """An RGBA hatchback that faces left, on white."""
    car = np.full((256, 400, 4), (250, 250, 250, 0), np.uint8)

    def fill(colour: Sequence[float], *corners: int) -> None:
        cv2.fillPoly(car, [np.reshape(corners, (-1, 2))], (*colour, 255))

    fill(paint, 25, 178, 25, 122, 115, 108, 165, 60, 320, 60, 372, 112, 372, 178)
    fill([0.8 * it for it in paint], 25, 178, 25, 160, 372, 160, 372, 178)
    fill((85, 105, 100), 135, 104, 170, 70, 312, 70, 342, 104)
    fill((220, 20, 20), 356, 118, 372, 118, 372, 132, 356, 132)
    for x in (95, 305):
        cv2.circle(car, (x, 170), 30, (22, 22, 22, 255), -1)
        cv2.circle(car, (x, 170), 20, (180, 180, 180, 255), -1)
    return car
