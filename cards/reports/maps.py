"""Heatmaps over a scene, with its blind spots outlined."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from ...benchmark.analyses import Assessment, BlindSpot, heatmap
from ...benchmark.geometry import Box
from ...core.pictures import Pixels, encode_jpeg
from ..drawing import WIDTH, Axis, Drawing, Scale, data_url

# Stops of viridis, which keeps its order without colour. Bright is always bad.
_STOPS = np.array([(68, 1, 84), (59, 82, 139), (33, 145, 140), (94, 201, 98), (253, 231, 37)])
_PIXELS = 720
_GREY, _OPACITY = 150, 0.72


class SceneMaps(NamedTuple):
    scene: str
    recall: Drawing
    misses: Drawing
    by_prompt: dict[str, Drawing]
    spots: list[BlindSpot]


def scene_maps(assessment: Assessment, scene: str, spots: Sequence[BlindSpot]) -> SceneMaps:
    whole, release = heatmap(assessment, scene), assessment.release
    frame = Box(0, 0, *whole.objects.shape[::-1])
    covered = Box.around(whole.objects > 0)
    window = covered.grown(frame.width // 20, frame.height // 8).within(frame)
    picture = release.scene_picture(release.scenes[scene].pixels) if release else None
    painter = _Painter(window, whole.objects > 0, picture)
    own, title = [it for it in spots if it.scene == scene], f"{assessment.name}, {scene}"
    recall, most = Axis("Recall", 1, 0, "{:.0%}"), max(5.0, float(whole.misses.max()))
    prompts = filter(None, assessment.prompts) if len(assessment.prompts) > 1 else ()
    return SceneMaps(
        scene,
        painter.draw(f"Recall, {title}", whole.recall, recall, own),
        painter.draw(f"Misses, {title}", whole.misses, Axis("Misses", 0, most), own),
        {
            prompt: painter.draw(
                f"Recall, {prompt}, {title}", heatmap(assessment, scene, prompt).recall, recall
            )
            for prompt in prompts
        },
        own,
    )


class _Painter:
    def __init__(self, window: Box, covered: np.ndarray, picture: Pixels | None) -> None:
        self._window = window
        size = _PIXELS, max(1, round(_PIXELS * window.height / window.width))
        rows, columns = (
            np.linspace(part.start, part.stop - 1, count).round().astype(np.intp)
            for part, count in zip(window.slices, size[::-1], strict=True)
        )
        self._grid = np.ix_(rows, columns)
        self._covered = covered[self._grid][..., None]
        scene = Image.new("L", size, 70)
        if picture is not None:  # grey, so that all colour is data
            scene = Image.fromarray(picture).convert("L").resize(size, box=window.corners)
        self._scene = 255 * (np.asarray(scene)[..., None] / 255) ** 0.75

    def draw(
        self, title: str, values: np.ndarray, axis: Axis, spots: Sequence[BlindSpot] = ()
    ) -> Drawing:
        shares = (values[self._grid] - axis.low) / (axis.high - axis.low)
        tint = np.where(np.isnan(shares)[..., None], _GREY, _colours(np.nan_to_num(shares)))
        mixed = self._scene + self._covered * _OPACITY * (tint - self._scene)
        window, zoom = self._window, WIDTH / self._window.width
        height = zoom * window.height
        drawing = Drawing(title, height + 56)
        url = data_url(encode_jpeg(mixed.round().astype(np.uint8), 70), "jpeg")
        drawing.add("image", href=url, width=WIDTH, height=height, preserveAspectRatio="none")
        for number, spot in enumerate(spots, start=1):
            x, y, across, down = (zoom * it for it in spot.region.moved(-window.x, -window.y))
            for stroke, width in (("#000", 3.5), ("#fff", 1.5)):
                drawing.add(
                    "rect",
                    x=x,
                    y=y,
                    width=across,
                    height=down,
                    fill="none",
                    stroke=stroke,
                    stroke_width=width,
                )
            style = {"fill": "#fff", "stroke": "#000", "stroke_width": 3, "paint_order": "stroke"}
            drawing.text(x + across / 2, y - 9, str(number), "middle", font_weight="bold", **style)

        scale, steps = Scale(axis, 60, WIDTH - 60), np.linspace(0, 1, 40)
        for step, (red, green, blue) in zip(steps, _colours(steps).astype(int), strict=True):
            x = scale.start + step * (scale.end - scale.start - 7)
            drawing.add(
                "rect",
                x=x,
                y=height + 8,
                width=8,
                height=10,
                fill=f"#{red:02x}{green:02x}{blue:02x}",
            )
        scale.draw_across(drawing, height + 8, height + 18)
        return drawing


def _colours(shares: np.ndarray) -> np.ndarray:
    stops = np.linspace(0, 1, len(_STOPS))
    return np.stack([np.interp(shares, stops, channel) for channel in _STOPS.T], axis=-1)
