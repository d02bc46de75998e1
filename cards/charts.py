"""Bars, lines and points."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .drawing import COLOURS, DASHES, LETTER, LINE, WIDTH, Axis, Drawing, Scale, shortened

_LABEL = 26
_RIGHT = WIDTH - 18


class Bar(NamedTuple):
    label: str
    value: float
    interval: tuple[float, float] | None = None
    series: int = 0


class Series(NamedTuple):
    name: str
    xs: ArrayLike
    ys: ArrayLike


def bar_chart(title: str, bars: Sequence[Bar], axis: Axis, legend: Sequence[str] = ()) -> Drawing:
    labels = [shortened(bar.label, _LABEL) for bar in bars]
    bottom = 6 + LINE * len(bars)
    drawing = Drawing(title, bottom + 40 + LINE * len(legend))
    scale = Scale(axis, 12 + LETTER * max(map(len, labels), default=0), _RIGHT)
    scale.draw_across(drawing, 4, bottom)
    for row, (label, bar) in enumerate(zip(labels, bars, strict=True)):
        y = 6 + LINE * (row + 0.5)
        left, right = sorted((scale(0), scale(bar.value)))
        drawing.text(scale.start - 6, y, label, "end")
        size = {"width": max(1.0, right - left), "height": LINE - 5}
        drawing.add("rect", x=left, y=y - (LINE - 5) / 2, **size, fill=_colour(bar.series))
        if bar.interval:
            ends = [(scale(np.clip(end, axis.low, axis.high)), y) for end in bar.interval]
            drawing.line(ends, stroke="currentColor", stroke_width=1.5)
    for row, name in enumerate(legend):
        y = bottom + 46 + LINE * row
        drawing.add("rect", x=12, y=y - 5, width=14, height=10, fill=_colour(row))
        drawing.text(32, y, shortened(name, 56))
    return drawing


def line_chart(title: str, series: Sequence[Series], across: Axis, up: Axis) -> Drawing:
    drawing, x, y = _axes(title, across, up, len(series))
    for number, (name, xs, ys) in enumerate(series):
        dashes = DASHES[number % len(DASHES)]
        style = {"stroke": _colour(number), "stroke_width": 2, "stroke_dasharray": dashes}
        drawing.line(zip(map(x, np.ravel(xs)), map(y, np.ravel(ys)), strict=True), **style)
        row = y.start + 46 + LINE * number
        drawing.line([(12, row), (40, row)], **style)
        drawing.text(46, row, shortened(name, 54))
    return drawing


def point_chart(
    title: str, series: Sequence[Series], across: Axis, up: Axis, radius: float = 4
) -> Drawing:
    """Each series has a shape of its own. One without a name has no legend."""
    drawing, x, y = _axes(title, across, up, sum(bool(each.name) for each in series))
    for number, (name, xs, ys) in enumerate(series):
        centres = list(zip(map(x, np.ravel(xs)), map(y, np.ravel(ys)), strict=True))
        if name:
            centres.append((20, y.start + 46 + LINE * number))
            drawing.text(32, centres[-1][1], shortened(name, 56))
        corners = (8, 3, 4, 5)[number % 4]
        outline = (
            radius * (1 + 1 / corners) * np.exp(2j * np.pi * np.arange(corners) / corners) / 1j
        )
        steps = "l".join(f"{it.real:.1f} {it.imag:.1f}" for it in np.diff(outline))
        path = "".join(f"M{cx:.1f} {cy + outline[0].imag:.1f}l{steps}z" for cx, cy in centres)
        drawing.add("path", d=path, fill=_colour(number), opacity=0.75)
    return drawing


def _axes(title: str, across: Axis, up: Axis, legend_rows: int) -> tuple[Drawing, Scale, Scale]:
    x, y = Scale(across, 54, _RIGHT), Scale(up, 240, 12)
    drawing = Drawing(title, y.start + 40 + LINE * legend_rows)
    x.draw_across(drawing, y.end, y.start)
    y.draw_up(drawing, x.start, x.end)
    return drawing, x, y


def _colour(series: int) -> str:
    return COLOURS[series % len(COLOURS)]
