"""What triage is shown of a painting, and what it keeps."""

from dataclasses import dataclass
from typing import NamedTuple

from ...benchmark.geometry import Box, Mask
from ...core.pictures import Pixels
from ...core.records import Record

VERSION = 3
"""Raise it when a measure or the embedding changes, and fit the weights again."""

EMBEDDING_SIZE = 384


@dataclass(frozen=True)
class Case:
    before: Pixels
    after: Pixels
    road: Mask
    """Of the whole frame, as the two pictures are."""
    place: Box
    painted: Mask
    """Of the size of `place`."""
    mask: Mask | None
    """The label's, of the size of `place`. None where SAM found nothing."""
    replaced: Box | None
    """The real object that was painted over."""


class Measures(NamedTuple):
    found: float
    """1 if SAM outlined something less than the whole area."""
    filled: float
    """1 if the mask is the whole area."""
    share: float
    """Of the area that the mask covers."""
    cut_out: float
    """How far the area is from convex. A pasted one has its object's shape."""
    contact: float
    """How much of the mask's outline runs along the area's edge."""
    rim_change: float
    """How much the area's rim changed, against its middle."""
    outline: float
    """The new step along the mask's outline, away from the area's edge."""
    replacing: float
    """1 if a real object was painted over."""
    change: float
    """From the frame as it was, apart from a shift of colour."""
    likeness: float
    """The correlation of the edges before and after."""
    relief: float
    """The spread of the colours in the area."""
    offset: float
    """Of its colour from that of the road around it."""
    new_edges: float
    """The strongest edges that were not there before."""
    grain: float
    """The share of fine detail in all detail. Noise has much, and a smear little."""
    thing: float
    """The log odds of an object, in the cells where DINOv2's features most suggest one."""
    thing_share: float
    """Of the area that they take for an object."""
    thing_at_rim: float
    """The same of its rim, where road should show."""
    empty: float
    """The log odds that the area as a whole holds no object."""
    cut: float
    """The log odds that its rim cuts through one."""
    novelty: float
    """How unlike anything in the scene the likeliest cells are."""
    off_road: float
    """How unlike the surrounding road the area is."""
    variety: float
    """How much its cells differ from each other."""
    kept: float
    """How like their earlier selves the likeliest cells are."""


class Evidence(Record, frozen=True):
    measures: Measures
    embedding: bytes
    """DINOv2's view of the area: a direction, in `EMBEDDING_SIZE` signed bytes."""
