"""Boxes and masks, in COCO's conventions."""

from typing import Annotated, NamedTuple, Self

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray
from pycocotools import mask as coco_mask

from ..core.pictures import MAX_PIXELS
from ..core.records import Record

Mask = NDArray[np.bool_]

# These bounds hold for what is read from a file.
Offset = Annotated[int, Meta(ge=-MAX_PIXELS, le=MAX_PIXELS)]
Length = Annotated[int, Meta(ge=0, le=MAX_PIXELS)]


class Box(NamedTuple):
    """Top-left corner and size, in whole pixels."""

    x: Offset
    y: Offset
    width: Length
    height: Length

    @classmethod
    def between(cls, left: int, top: int, right: int, bottom: int) -> Self:
        """`right` and `bottom` lie just outside the box."""
        return cls(int(left), int(top), int(right - left), int(bottom - top))

    @classmethod
    def around(cls, mask: Mask) -> Self:
        """The tight box of a mask that is not empty."""
        rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
        return cls.between(columns[0], rows[0], columns[-1] + 1, rows[-1] + 1)

    @property
    def right(self) -> int:
        return self.x + self.width

    @property
    def bottom(self) -> int:
        return self.y + self.height

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def corners(self) -> tuple[int, int, int, int]:
        return self.x, self.y, self.right, self.bottom

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.y, self.bottom), slice(self.x, self.right)

    def moved(self, dx: int, dy: int) -> "Box":
        return Box(self.x + dx, self.y + dy, self.width, self.height)

    def grown(self, dx: int, dy: int) -> "Box":
        return Box(self.x - dx, self.y - dy, self.width + 2 * dx, self.height + 2 * dy)

    def square(self, side: int, frame: "Box") -> "Box":
        """The square on this box's centre, slid into `frame`. One too large is centred on it."""

        def start(own: int, length: int, first: int, room: int) -> int:
            if side > room:
                return first - (side - room) // 2
            return min(max(own - (side - length) // 2, first), first + room - side)

        x = start(self.x, self.width, frame.x, frame.width)
        return Box(x, start(self.y, self.height, frame.y, frame.height), side, side)

    def within(self, other: "Box") -> "Box":
        """The part shared with `other`; its area is 0 if there is none."""
        x, y = max(self.x, other.x), max(self.y, other.y)
        right, bottom = min(self.right, other.right), min(self.bottom, other.bottom)
        return Box(x, y, max(0, right - x), max(0, bottom - y))


def check_size(height: int, width: int) -> None:
    if min(height, width) < 1 or height * width > MAX_PIXELS:
        raise ValueError(f"{width} × {height} is empty, or over the limit of {MAX_PIXELS:,} pixels")


class Rle(Record, frozen=True):
    """A mask over the whole frame, as COCO's compressed run lengths."""

    size: tuple[int, int]
    """Height, then width."""
    counts: str

    @classmethod
    def encode(cls, mask: Mask, place: Box, frame: Box) -> Self:
        """Encode a small mask that lies at `place`, without making one of the frame's size."""
        steps = np.diff(mask.T.astype(np.int8), axis=1, prepend=0, append=0)
        columns, rows = np.nonzero(steps)
        edges = (columns + place.x) * frame.height + rows + place.y
        # A run that goes on from the foot of one column into the next has no edge there.
        edges, repeats = np.unique(edges, return_counts=True)
        edges = edges[(repeats == 1) & (edges < frame.area)]
        size = [frame.height, frame.width]
        runs = {"size": size, "counts": np.diff(edges, prepend=0, append=frame.area).tolist()}
        packed = coco_mask.frPyObjects(runs, *size)  # pyright: ignore
        return cls((frame.height, frame.width), packed["counts"].decode())  # pyright: ignore

    @property
    def area(self) -> int:
        return int(self._runs()[1::2].sum())

    def positions(self) -> NDArray[np.int64]:
        """Its pixels, numbered down each column in turn."""
        runs = self._runs()
        gaps = np.cumsum(runs[::2])[: len(runs) // 2]
        return np.arange(runs[1::2].sum()) + np.repeat(gaps, runs[1::2])

    def decode(self) -> Mask:
        runs = self._runs()
        return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(self.size[::-1]).T

    def _runs(self) -> NDArray[np.int64]:
        """Read here, since pycocotools fills a mask whose runs fall short with stray memory."""
        check_size(*self.size)
        codes = np.frombuffer(self.counts.encode("ascii"), np.uint8).astype(np.int64) - 48
        ends = np.flatnonzero(codes & 32 == 0)  # five bits a character; the sixth says "more"
        lengths = np.diff(ends, prepend=-1)
        if not ends.size or ends[-1] != len(codes) - 1:
            raise ValueError("its run lengths are cut short")
        starts = ends + 1 - lengths
        shifts = 5 * (np.arange(len(codes)) - np.repeat(starts, lengths))
        runs = np.add.reduceat((codes & 31) << shifts, starts)
        runs -= (codes[ends] >> 4 & 1) << 5 * lengths
        for first in (1, 2):  # later runs are stored as differences
            runs[first::2] = np.cumsum(runs[first::2])
        pixels = self.size[0] * self.size[1]
        if runs.min() < 0 or runs.max() > pixels or runs.sum() != pixels:
            raise ValueError("its run lengths do not add up to its size")
        return runs
