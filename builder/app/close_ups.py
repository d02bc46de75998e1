"""The picture that a curator judges: the place before and after painting, side by side."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from ...benchmark.geometry import Box
from ...benchmark.samples import Label
from ...core.pictures import Pixels

SIDE = 448
_AROUND, _LEAST = 1.8, 48  # the window's side: in sides of the target, and in pixels


class CloseUp:
    def __init__(self, label: Label, frame: Box) -> None:
        side = max(_LEAST, round(_AROUND * max(label.target[2:])))
        self._window = label.target.square(side, frame)

    def draw(self, before: Pixels, after: Pixels) -> Pixels:
        crops = (Image.fromarray(each).crop(self._window.corners) for each in (before, after))
        picture = np.hstack([np.asarray(crop.resize((SIDE, SIDE))) for crop in crops])
        picture[:, SIDE - 1 : SIDE + 1] = 255
        return picture

    def shown(self, box: Box, after: bool) -> list[float]:
        """As FiftyOne wants a box: in shares of the picture."""
        window = self._window
        x, y, width, height = (each / window.width for each in box.moved(-window.x, -window.y))
        return [(x + after) / 2, y, width / 2, height]

    def shows(self, shown: Sequence[float] | None, box: Box) -> bool:
        """Whether that is this box, which may even lie outside the picture."""
        return bool(shown and (shown == self.shown(box, True) or self.in_frame(shown) == box))

    def in_frame(self, shown: Sequence[float]) -> Box:
        """A box may be drawn on either half."""
        x, y, width, height = shown
        left, side = 2 * x - (x + width / 2 >= 0.5), self._window.width
        corners = (round(side * each) for each in (left, y, left + 2 * width, y + height))
        return Box.between(*corners).moved(self._window.x, self._window.y)
