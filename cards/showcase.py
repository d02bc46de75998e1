"""A card's pictures: a gallery, and plots of the objects' sizes, places and concepts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..benchmark.analyses import size_classes
from ..benchmark.geometry import Box
from ..benchmark.samples import Label, Patch, Sample, Scene, compose
from ..core.engine import Stage, one_by_one
from ..core.pictures import Pixels, encode_jpeg
from .charts import Bar, Series, bar_chart, point_chart
from .drawing import Axis, shortened, spread
from .gallery import CLOSE_UP, window_on

_COLUMNS, _TILES, _GAP, _CAPTION = 4, 12, 6, 24
_PLACES, _CONCEPTS = 1500, 12
_GREY = 128


class Exhibit(NamedTuple):
    caption: str
    box: Box
    frame: Box
    patches: Sequence[Patch]
    scene: str | None
    """Its pixels' hash. None puts the patches on plain grey."""


@dataclass(frozen=True)
class Showcase:
    exhibits: Sequence[Exhibit]
    load: Callable[[str, str], Pixels]
    """From `scenes` or `patches`, and a hash."""

    @classmethod
    def of(
        cls,
        samples: Sequence[Sample],
        scenes: Mapping[str, Scene],
        load: Callable[[str, str], Pixels],
    ) -> Self:
        exhibits = [
            Exhibit(_caption(sample, label), label.box, scene.frame, sample.patches, scene.pixels)
            for sample in samples
            for scene in [scenes[sample.scene]]
            for label in sample.objects
        ]
        return cls(exhibits, load)

    def files(self, concepts: Mapping[str, int]) -> dict[str, bytes]:
        if not self.exhibits:
            return {}
        boxes = np.array([each.box for each in self.exhibits], np.float64)
        frames = np.array([each.frame[2:] for each in self.exhibits])
        centres = ((boxes[:, :2] + boxes[:, 2:] / 2) / frames)[spread(len(boxes), _PLACES)]
        across, down = Axis("Centre, from the left"), Axis("Centre, from the top", 1, 0)
        names, classes = size_classes(boxes)
        return {
            "gallery.jpg": self._gallery(),
            "sizes.svg": _counts(
                "Objects by size", dict(zip(names, np.bincount(classes), strict=True))
            ),
            "places.svg": bytes(point_chart("Places", [Series("", *centres.T)], across, down, 1.8)),
            "concepts.svg": _counts("Objects", dict(list(concepts.items())[:_CONCEPTS])),
        }

    def _gallery(self) -> bytes:
        shown = [self.exhibits[index] for index in spread(len(self.exhibits), _TILES)]
        across, down = CLOSE_UP[0] + _GAP, CLOSE_UP[1] + _CAPTION
        size = min(_COLUMNS, len(shown)) * across - _GAP, -(-len(shown) // _COLUMNS) * down
        sheet = Image.new("RGB", size, "white")
        draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(15)
        for index, tile in enumerate(Stage("Drawing", one_by_one(self._tile)).collect(shown)):
            x, y = index % _COLUMNS * across, index // _COLUMNS * down
            sheet.paste(tile, (x, y))
            draw.text((x, y + tile.height + 2), shortened(shown[index].caption, 40), "black", font)
        return encode_jpeg(np.asarray(sheet), 85)

    def _tile(self, exhibit: Exhibit) -> Image.Image:
        _, box, frame, patches, scene = exhibit
        grey = np.broadcast_to(np.uint8(_GREY), (frame.height, frame.width, 3))
        background = self.load("scenes", scene) if scene else grey
        image = Image.fromarray(compose(background, patches, lambda key: self.load("patches", key)))
        window = window_on(np.array(box, np.float64), frame)
        tile, scale = image.crop(window.corners).resize(CLOSE_UP), CLOSE_UP[0] / window.width
        corners = [scale * each for each in box.moved(-window.x, -window.y).corners]
        ImageDraw.Draw(tile).rectangle(corners, outline="#f5c542")
        return tile


def _caption(sample: Sample, label: Label) -> str:
    return ", ".join(sample.trial.attributes.values()) if sample.trial else label.concept


def _counts(title: str, counts: Mapping[str, int]) -> bytes:
    bars = [Bar(name, int(count)) for name, count in counts.items()]
    return bytes(bar_chart(title, bars, Axis(title, 0, max(5, *counts.values()), "{:,.0f}")))
