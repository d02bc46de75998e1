"""What a reader of one data set's layout provides."""

from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Protocol, Self, runtime_checkable

import numpy as np

from ...benchmark.geometry import Box, Mask, Rle
from ...benchmark.samples import Terms
from ...core.errors import UserError
from ...core.files import digest, read_bytes
from ...core.pictures import Pixels
from ...core.records import Record


class Region(IntEnum):
    """The values of a scene's region map."""

    OTHER = 0
    ROAD = 1
    OBJECT = 2
    """A real road user or obstacle."""
    KEEP_CLEAR = 3
    """The bonnet, poles and whatever else an inserted object must not cover."""


@dataclass(frozen=True)
class Frame:
    """A scene's files, not yet read."""

    id: str
    group: str
    image: Path
    labels: tuple[Path, ...]
    split: str | None = None
    rows: bytes = b""
    """Its labels, where they lie in tables that all frames share."""
    unfit: str | None = None
    """Why no recipe can use it, if the listing alone tells."""

    def files_hash(self) -> str:
        hashes = "".join(digest(read_bytes(it)) for it in (self.image, *self.labels))
        return digest(hashes.encode() + self.rows)


class Instance(Record, frozen=True):
    """One real object, which a painting may replace."""

    concept: str
    box: Box
    mask: Rle | None

    @classmethod
    def of(cls, concept: str, mask: Mask, place: Box, frame: Box) -> Self:
        """From a mask that lies at `place`."""
        own = Box.around(mask)
        box, mask = own.moved(place.x, place.y), mask[own.slices]
        return cls(concept, box, Rle.encode(mask, box, frame))


class Layout(Protocol):
    terms: Terms

    def frames(self, root: Path) -> list[Frame]:
        """The frames in `root`; none if it has another layout."""
        ...

    def regions(self, frame: Frame) -> Pixels:
        """A `Region` for each pixel."""
        ...


@runtime_checkable
class TellsObjectsApart(Protocol):
    """A layout whose labels have instances. In any other, they are split out of the regions."""

    def instances(self, frame: Frame) -> list[Instance] | None:
        """None if this frame lacks such labels. Objects that are not listed stay in the scene."""
        ...


def read_regions(layout: Layout, frame: Frame) -> Pixels:
    """In 8 bits, as they are stored, whatever numbers a user's own layout gives."""
    regions = np.asarray(layout.regions(frame))
    if regions.ndim != 2 or not min(Region) <= regions.min() <= regions.max() <= max(Region):
        raise UserError(
            f"{type(layout).__name__}.regions gave values up to {regions.max()} in the shape "
            f"{regions.shape} for {frame.image}. Give a Region for each pixel."
        )
    return regions.astype(np.uint8, copy=False)
