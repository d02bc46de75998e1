"""From a target box to the picture and mask that a model sees, and from its answer to a patch."""

from typing import Annotated, Literal

import cv2
import numpy as np
from msgspec import Meta
from PIL import Image

from ...benchmark.geometry import Box
from ...core.pictures import Pixels
from ...core.records import Record
from . import Layer
from .filling import filled, oval

_SCALED_TO = 512  # the paper's crops are scaled to this, and `padding` is in its pixels
_GROWN = 1.25  # a crop that must grow still shows some surroundings


class Framing(Record, frozen=True):
    mask: Literal["oval", "box"]
    blur: Annotated[float, Meta(ge=0, le=64)]
    fill: bool
    crop: Annotated[int, Meta(ge=32, le=4096)] | Literal["by size"]
    padding: Annotated[int, Meta(ge=0, le=_SCALED_TO)] = _SCALED_TO
    """Zoom in on the mask and this much around it. By default, the model sees the whole crop."""


class Canvas:
    def __init__(self, frame: Pixels, target: Box, framing: Framing) -> None:
        self._frame, self._framing = frame, framing
        whole = Box(0, 0, *frame.shape[1::-1])
        reach = int(2.5 * framing.blur + 0.5)
        self.place = target.grown(reach, reach).within(whole)
        """The only pixels that change."""
        self._crop = _crop(target, self.place, whole, framing)

        soft = np.zeros((self.place.height, self.place.width), np.uint8)
        shape = oval(target.width, target.height) if framing.mask == "oval" else 1
        soft[target.moved(-self.place.x, -self.place.y).slices] = 255 * shape
        if reach:
            size = (2 * reach + 1,) * 2
            soft = cv2.GaussianBlur(soft, size, framing.blur, borderType=cv2.BORDER_REPLICATE)
        # Doubled, as AUTOMATIC1111 does: all of the mask is opaque, and the fade lies outside it.
        self.alpha = np.asarray(cv2.add(soft, soft), np.uint8)

        mask = np.zeros((self._crop.height, self._crop.width), np.uint8)
        mask[self._place_in_crop.slices] = soft
        self._side = side = max(_SCALED_TO, self._crop.width)
        self._mask = _resized(Image.fromarray(mask), side, Image.Resampling.BILINEAR)
        scaled, margin = Box(0, 0, side, side), framing.padding * side // _SCALED_TO
        padded = Box.between(*self._mask.getbbox() or (0, 0, 1, 1))
        padded = padded.grown(margin, margin).within(scaled)
        self._zoom = padded.square(max(padded.width, padded.height), scaled)

    @property
    def seen(self) -> Box:
        """The part of the frame that the model sees."""
        x, y, side, _ = (round(each * self._crop.width / self._side) for each in self._zoom)
        return Box(self._crop.x + x, self._crop.y + y, side, side)

    def inputs(self, side: int) -> tuple[Image.Image, Image.Image]:
        """The picture, and the mask that is white where it is to be repainted."""
        picture, mask = (
            _resized(each.crop(self._zoom.corners), side) for each in (self._scaled(), self._mask)
        )
        if self._framing.fill:
            picture = Image.fromarray(filled(np.asarray(picture), np.asarray(mask)))
        return picture, mask

    def patch(self, painted: Pixels) -> Layer:
        scaled = self._scaled()
        scaled.paste(_resized(Image.fromarray(painted), self._zoom.width), self._zoom.corners)
        crop = np.asarray(_resized(scaled, self._crop.width))
        return Layer(np.dstack([crop[self._place_in_crop.slices], self.alpha]), self.place)

    @property
    def _place_in_crop(self) -> Box:
        return self.place.moved(-self._crop.x, -self._crop.y)

    def _scaled(self) -> Image.Image:
        """Where the crop overhangs the frame, the frame's edge is drawn out."""
        rows, columns = (np.arange(each.start, each.stop) for each in self._crop.slices)
        crop = self._frame.take(rows, 0, mode="clip").take(columns, 1, mode="clip")
        return _resized(Image.fromarray(crop), self._side)


def _crop(target: Box, place: Box, frame: Box, framing: Framing) -> Box:
    """Always a square, so that nothing is stretched and any samples can share a batch."""
    side, longer = framing.crop, max(target.width, target.height)
    if side == "by size":
        side = 512 if longer >= 256 else 256 if longer > 128 else 128
    needed = max(place.width, place.height)
    side = side if needed <= side else round(_GROWN * needed)
    return place.square(max(needed, min(side, frame.width, frame.height)), frame)


def _resized(square: Image.Image, side: int, how: int = Image.Resampling.LANCZOS) -> Image.Image:
    return square.resize((side, side), how)
