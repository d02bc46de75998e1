"""A dry run's contact sheet: each frame with its road and target, beside the crop around that."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from ..benchmark.geometry import Box, Mask
from ..core.pictures import Pixels, encode_png

_COLUMNS, _SIDE, _FRAME_WIDTH, _GAP, _LINE = 3, 224, 400, 10, 18
_ROAD, _TARGET, _WINDOW = (0, 114, 178), (230, 159, 0), (255, 255, 255)
_LEGEND = "Blue: road. Orange: the target, and a model's mask. White: the crop, enlarged beside it."


class Tile(NamedTuple):
    frame: Pixels
    road: Mask
    window: Box
    target: Box | None
    name: str
    caption: str


def tinted(layer: Pixels) -> Pixels:
    """A layer's shape, as a veil."""
    veil = np.empty_like(layer)
    veil[..., :3], veil[..., 3] = _TARGET, layer[..., 3] // 2
    return veil


def contact_sheet(tiles: Sequence[Tile]) -> bytes:
    """As PNG."""
    across, down = _FRAME_WIDTH + _SIDE + 2 * _GAP, _SIDE + 2 * _LINE + 2 * _GAP
    rows = -(-len(tiles) // _COLUMNS)
    sheet = Image.new("RGB", (_COLUMNS * across, rows * down + 2 * _LINE), "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(14)
    draw.text((_GAP // 2, _GAP), _LEGEND, "black", font)
    for index, tile in enumerate(tiles):
        x, y = index % _COLUMNS * across + _GAP // 2, index // _COLUMNS * down + 2 * _LINE
        sheet.paste(overview := _overview(tile), (x, y))
        sheet.paste(_close_up(tile), (x + overview.width + _GAP // 2, y))
        sizes = f", target {tile.target.width} x {tile.target.height}" if tile.target else ""
        for line, text in enumerate((tile.caption[:60] + sizes, tile.name[-80:])):
            draw.text((x, y + _SIDE + 3 + line * _LINE), text, ("black", "dimgray")[line], font)
    return encode_png(np.asarray(sheet))


def _overview(tile: Tile) -> Image.Image:
    view = ImageOps.contain(Image.fromarray(tile.frame), (_FRAME_WIDTH, _SIDE))
    view.paste(_ROAD, mask=Image.fromarray(tile.road * np.uint8(70)).resize(view.size))
    scale = view.width / tile.frame.shape[1]
    for box, colour in ((tile.window, _WINDOW), (tile.target, _TARGET)):
        if box:
            ImageDraw.Draw(view).rectangle([scale * each for each in box.corners], outline=colour)
    return view


def _close_up(tile: Tile) -> Image.Image:
    return ImageOps.contain(Image.fromarray(tile.frame).crop(tile.window.corners), (_SIDE, _SIDE))
