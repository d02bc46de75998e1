"""The records of a data set. A sample is a scene, patches laid over it, and their labels."""

from collections.abc import Callable, Iterable
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from ..core.errors import UserError
from ..core.pictures import Pixels
from ..core.records import Record
from .geometry import Box, Length, Rle, check_size

Name = Annotated[str, Meta(pattern=r"\A\w[\w+-]*\Z", max_length=200)]
"""Safe as a file name, even when it comes from a stranger's release."""

PixelHash = Annotated[str, Meta(pattern=r"\A[0-9a-f]{32}\Z")]

LabelSet = Literal["tight", "paper"]

ControlKind = Literal["white oval", "grey oval", "pattern", "removed", "smoothed"]

NOTHING_FOUND = "no object found"


class Terms(Record, frozen=True):
    """Where material comes from, and on what terms. No licence means that none was declared."""

    name: str
    licence: str | None = None
    credit: str | None = None

    def or_else(self, other: "Terms") -> "Terms":
        return Terms(self.name, self.licence or other.licence, self.credit or other.credit)


class Scene(Record, frozen=True):
    """A background."""

    id: Name
    group: str
    """The drive. Scenes of one drive are alike, so intervals resample whole groups."""
    width: int
    height: int
    pixels: PixelHash
    regions: PixelHash | None = None
    """A map of road, real objects and what must stay clear; a plain colour has none."""
    real_objects: tuple[Box, ...] = ()
    off_road: tuple[Box, ...] = ()

    def __post_init__(self) -> None:
        check_size(self.height, self.width)

    @property
    def frame(self) -> Box:
        return Box(0, 0, self.width, self.height)

    @property
    def pictures(self) -> tuple[str, ...]:
        return (self.pixels, self.regions) if self.regions else (self.pixels,)


class Patch(Record, frozen=True):
    """A painter's RGBA pixels before blending, with their top-left corner in the frame."""

    pixels: PixelHash
    x: Length
    y: Length


class Label(Record, frozen=True):
    """An inserted object."""

    concept: str
    box: Box
    mask: Rle
    area: int
    target: Box
    """Where the object was asked for: its box in the `paper` label set."""

    def box_in(self, labels: LabelSet) -> Box:
        return self.box if labels == "tight" else self.target


class Provenance(Record, frozen=True, omit_defaults=True):
    """What made a sample. The models' revisions are in the manifest."""

    seed: int
    painter: str
    prompt: str | None = None
    cutout: Terms | None = None
    steps: int | None = None
    """The denoising steps that were really run."""
    precision: str | None = None
    round: int = 0
    """How often the sample was rejected and painted again before this."""


class Control(Record, frozen=True):
    """Marks an image that tests what a detector reacts to. It enters no other figure."""

    kind: ControlKind
    mirrors: Name
    """The sample that it was made from."""
    probe: Box
    """A detection here is a reaction."""


class Trial(Record, frozen=True, omit_defaults=True):
    """Marks an image of SCROD. Its first object is the car under test."""

    attributes: dict[str, str]
    car: str
    """The rendered car, or its photo where nothing is random: intervals resample these."""
    seed: int
    half: Literal[0, 1]
    """0 finds systematic errors, and 1 confirms them."""
    fixed_car: bool = False
    """Whether the seed varies only the background."""
    confirms: tuple[int, ...] = ()
    cures: tuple[int, ...] = ()
    """From a search: the findings that it shows, and those that it shows changed."""


class Sample(Record, frozen=True, tag="sample", omit_defaults=True):
    id: Name
    scene: Name
    patches: tuple[Patch, ...]
    objects: tuple[Label, ...]
    crowd: tuple[Box, ...]
    """Where a detection is no false alarm: real objects, and places off the road."""
    provenance: Provenance
    review: str | None = None
    """Why a person should look at it before it is released."""
    control: Control | None = None
    trial: Trial | None = None
    kept_by: str | None = None
    """In a release: a curator's name, or `triage`."""
    corrected: bool = False
    """Whether a curator drew its box."""

    @property
    def patch_hash(self) -> str:
        """What decisions name, so that a repainted sample inherits none."""
        return self.patches[-1].pixels if self.patches else ""

    @property
    def needs_review(self) -> bool:
        """A diffusion model painted it, and may have failed."""
        return self.provenance.steps is not None

    @property
    def round(self) -> int:
        return self.provenance.round

    @property
    def file_name(self) -> str:
        return f"{self.id}.png"

    def crowd_in(self, labels: LabelSet) -> tuple[Box, ...]:
        """A control is all crowd in both sets, so that any COCO tool leaves it out."""
        return self.crowd if labels == "tight" or self.control else ()


class Rejection(Record, frozen=True, tag="rejection", omit_defaults=True):
    """A planned sample that could not be made, or that failed."""

    id: Name
    scene: Name
    reason: str
    provenance: Provenance | None = None
    by: str | None = None
    """The curator who rejected it."""

    @property
    def round(self) -> int:
        return self.provenance.round if self.provenance else 0


def blend(under: Pixels, patch: Pixels) -> Pixels:
    """RGBA over RGB, in integers so that every machine agrees. Alpha 0 changes nothing."""
    alpha = patch[..., 3:].astype(np.uint16)
    return ((patch[..., :3] * alpha + under * (255 - alpha) + 127) // 255).astype(np.uint8)


def compose(scene: Pixels, patches: Iterable[Patch], load: Callable[[str], Pixels]) -> Pixels:
    frame = scene.copy()
    for patch in patches:
        pixels = load(patch.pixels)
        place = Box(patch.x, patch.y, pixels.shape[1], pixels.shape[0]).slices
        if frame.shape[2:] != (3,) or pixels.shape != (*frame[place].shape[:2], 4):
            raise UserError(
                f"The patch {patch.pixels} does not fit its scene. "
                "Get a fresh copy of its release or workspace."
            )
        frame[place] = blend(frame[place], pixels)
    return frame
