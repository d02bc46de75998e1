"""SVG: a canvas, and axes on it. Whatever is put into one stays text."""

import base64
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

WIDTH = 400
"""Narrow enough for its letters to be read on a phone, and for a paper's column."""

LINE = 17
LETTER = 6.3
"""About a letter's width."""

# Okabe and Ito's colours, each with its own dashes, so that no reader needs the colour.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9")
DASHES = ("none", "8 3", "2 3", "10 3 2 3", "5 5", "12 4", "1 5")


def data_url(data: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def spread(count: int, most: int) -> NDArray[np.intp]:
    """At most `most` of `count` positions, evenly from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).astype(np.intp)


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - (most + 1) // 2 :]}"


class Drawing:
    def __init__(self, title: str, height: float, width: float = WIDTH) -> None:
        self.title = title
        self._root = ElementTree.Element(
            "svg",
            {
                "xmlns": "http://www.w3.org/2000/svg",
                "viewBox": f"0 0 {width:.0f} {height:.0f}",
                "width": f"{width:.0f}",
                "role": "img",
                "aria-label": _printable(title),
                "font-family": "Inter, Helvetica, Arial, sans-serif",
                "font-size": "12",
                "fill": "currentColor",
            },
        )
        self.add("rect", class_="paper", width=width, height=height, fill="#fff")

    def add(self, tag: str, text: str | None = None, /, **attributes: object) -> None:
        """`stroke_width` stands for `stroke-width`, and `class_` for `class`."""
        spelt = {
            name.strip("_").replace("_", "-"): f"{it:.4g}" if isinstance(it, float) else str(it)
            for name, it in attributes.items()
        }
        ElementTree.SubElement(self._root, tag, spelt).text = text and _printable(text)

    def text(self, x: float, y: float, text: str, anchor: str = "start", /, **more: object) -> None:
        self.add("text", text, x=x, y=y + 4, text_anchor=anchor, **more)

    def line(self, points: Iterable[Sequence[float]], **style: object) -> None:
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        self.add("polyline", points=path, fill="none", **style)

    def rule(self, *points: Sequence[float]) -> None:
        self.line(points, stroke="currentColor", opacity=0.15)

    def __html__(self) -> str:
        return ElementTree.tostring(self._root, "unicode")

    def __bytes__(self) -> bytes:
        return self.__html__().encode()


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


class Axis(NamedTuple):
    title: str
    low: float = 0
    high: float = 1
    format: str = "{:g}"

    def ticks(self) -> np.ndarray:
        """Up to six, at round numbers."""
        span = abs(self.high - self.low) or 1
        steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(span / 5))
        step = steps[span / steps <= 5.001][0]
        first, last = sorted((self.low, self.high))
        return np.arange(np.ceil(first / step), last / step + 1e-9) * step + 0.0


@dataclass(frozen=True)
class Scale:
    """An axis between two places on the canvas."""

    axis: Axis
    start: float
    end: float

    def __call__(self, value: float) -> float:
        share = (value - self.axis.low) / (self.axis.high - self.axis.low or 1)
        return float(self.start + share * (self.end - self.start))

    def draw_across(self, drawing: Drawing, top: float, bottom: float) -> None:
        for tick in self.axis.ticks():
            drawing.rule((self(tick), top), (self(tick), bottom))
            drawing.text(self(tick), bottom + 11, self.axis.format.format(tick), "middle")
        drawing.text((self.start + self.end) / 2, bottom + 28, self.axis.title, "middle")

    def draw_up(self, drawing: Drawing, left: float, right: float) -> None:
        for tick in self.axis.ticks():
            drawing.rule((left, self(tick)), (right, self(tick)))
            drawing.text(left - 5, self(tick), self.axis.format.format(tick), "end")
        turned = f"translate(9 {(self.start + self.end) / 2:.0f}) rotate(-90)"
        drawing.text(0, 0, self.axis.title, "middle", transform=turned)
