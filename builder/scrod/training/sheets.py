"""Pictures in rows under headings, for a person to look at."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ....cards.drawing import shortened
from ....core.pictures import Pixels, encode_png

_SIDE, _GAP, _LINE = 320, 8, 22
_LETTERS = 44  # so many fit under a picture


class Cell(NamedTuple):
    picture: Pixels | None
    """Clear pixels are shown grey."""
    note: str = ""


def sheet(headings: Sequence[str], rows: Sequence[Sequence[Cell]]) -> bytes:
    """As PNG."""
    across, down = _SIDE + _GAP, _SIDE + _LINE + _GAP
    page = Image.new("RGB", (len(headings) * across + _GAP, len(rows) * down + _LINE), "white")
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(14)
    for column, heading in enumerate(headings):
        x = _GAP + column * across
        draw.text((x, 3), heading, "black", font)
        for index, (picture, note) in enumerate(row[column] for row in rows):
            y = _LINE + index * down
            page.paste("grey", (x, y, x + _SIDE, y + _SIDE))
            if picture is not None:
                image = Image.fromarray(picture).convert("RGBA").resize((_SIDE, _SIDE))
                page.paste(image, (x, y), image)
            draw.text((x, y + _SIDE + 3), shortened(note, _LETTERS), "black", font)
    return encode_png(np.asarray(page))
