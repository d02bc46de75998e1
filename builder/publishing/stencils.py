"""A sample less all that comes from its source, and the way back."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from ...benchmark.geometry import Box, Rle
from ...benchmark.releases.manifest import ReleaseManifest
from ...benchmark.releases.release import Release
from ...benchmark.samples import (
    Control,
    ControlKind,
    Label,
    Name,
    Patch,
    PixelHash,
    Provenance,
    Sample,
)
from ...core.errors import UserError
from ...core.pictures import PictureStore, Pixels
from ...core.records import Record, settings_from
from ..controls.edits import ControlSettings, edit, smoothing
from ..curation.selecting import with_box
from ..painters import Failure, Layer, Order
from ..painters.filling import erased
from ..painters.unpainted import Unpainted
from ..scenery import Scenery
from ..streets.crowd import crowd_around
from ..streets.sampling import label_of, store_layers

Step = Literal["erase", "edit"]
"""A patch that is computed from the scene: what hides a replaced object, or a control."""


class Wanted(Record, frozen=True):
    """A scene that the user brings, and how to know it."""

    id: Name
    group: str
    pixels: PixelHash
    regions: PixelHash | None
    width: int
    height: int


class Painted(Record, frozen=True):
    concept: str
    box: Box
    mask: Rle


class Stencil(Record, frozen=True, kw_only=True, omit_defaults=True):
    id: Name
    scene: Name
    provenance: Provenance
    kept_by: str | None = None
    layers: tuple[Patch | Step, ...]
    target: Box | Annotated[int, Meta(ge=0)]
    """A number stands for the box of one of the scene's real objects."""
    painted: Painted | None = None
    """None for a control, and for a real object."""
    corrected: Box | None = None
    """The box that a curator drew."""
    control: tuple[ControlKind, Name] | None = None

    @property
    def patches(self) -> list[Patch]:
        return [each for each in self.layers if isinstance(each, Patch)]


def stencils_of(release: Release) -> Iterator[Stencil]:
    originals = {sample.id: sample for sample in release.samples}
    for sample in release.samples:
        control, label = sample.control, None
        if control is None:
            (label,) = sample.objects
            target = label.target
        elif control.kind == "smoothed":
            target = originals[control.mirrors].objects[0].target
        else:
            target = control.probe
        real = release.scenes[sample.scene].real_objects
        is_real = label and not sample.patches
        yield Stencil(
            id=sample.id,
            scene=sample.scene,
            provenance=sample.provenance,
            kept_by=sample.kept_by,
            layers=_layers(sample),
            target=real.index(target) if target in real else target,
            painted=Painted(label.concept, label.box, label.mask)
            if label and not is_real
            else None,
            corrected=label.box if label and sample.corrected else None,
            control=control and (control.kind, control.mirrors),
        )


def _layers(sample: Sample) -> tuple[Patch | Step, ...]:
    """A painter's last patch is its painting; any before it hides the replaced object."""
    patches, control = sample.patches, sample.control
    shows_painting = sample.provenance.painter != "controls"
    edits: list[Step] = []
    if control and (control.kind == "smoothed" or not shows_painting):
        patches = patches[:-1]
        edits.append("edit")
    painting = patches[-1:] if shows_painting else ()
    hiding: list[Step] = ["erase" for _ in patches[len(painting) :]]
    return (*hiding, *painting, *edits)


class Completer:
    """Makes samples of one scene's stencils. The patches that it computes go into `store`."""

    def __init__(
        self, manifest: ReleaseManifest, painted: Callable[[str], Pixels], store: PictureStore
    ) -> None:
        self._controls = manifest.origin.recipe.get("controls") or {}
        self._store = store
        self._load = lambda key: store.get(key) if key in store else painted(key)

    def __call__(self, stencils: Sequence[Stencil], scenery: Scenery) -> list[Sample]:
        done: dict[str, Sample] = {}
        for stencil in stencils:  # controls come last
            try:
                done[stencil.id] = self._complete(stencil, scenery, done)
            except (LookupError, ValueError) as error:
                raise UserError(f"{stencil.id} does not fit the labels of its scene.") from error
        return list(done.values())

    def _complete(self, stencil: Stencil, scenery: Scenery, done: Mapping[str, Sample]) -> Sample:
        scene, target = scenery.scene, stencil.target
        target = scene.real_objects[target] if isinstance(target, int) else target
        patches: list[Patch] = []
        for each in stencil.layers:
            if isinstance(each, Patch):
                patches.append(each)
            else:
                layer = self._computed(each, stencil, target, scenery, done)
                patches += store_layers([layer], self._store)
        sample = Sample(
            stencil.id,
            scene.id,
            tuple(patches),
            (),
            (),
            stencil.provenance,
            kept_by=stencil.kept_by,
        )
        if stencil.control:
            kind, mirrors = stencil.control
            probe = done[mirrors].objects[0].box if kind == "smoothed" else target
            return replace(sample, crowd=(scene.frame,), control=Control(kind, mirrors, probe))
        own = stencil.painted
        label = (
            Label(own.concept, own.box, own.mask, own.mask.area, target)
            if own
            else _real_label(target, scenery)
        )
        sample = replace(sample, objects=(label,), crowd=crowd_around(label, scene))
        return with_box(sample, stencil.corrected, scene) if stencil.corrected else sample

    def _computed(
        self,
        step: Step,
        stencil: Stencil,
        target: Box,
        scenery: Scenery,
        done: Mapping[str, Sample],
    ) -> Layer:
        if step == "erase" or not stencil.control:
            return erased(scenery.pixels, target)
        kind, mirrors = stencil.control
        table = {key: value for key, value in self._controls.items() if key != "per_scene"}
        settings = settings_from(table, ControlSettings, "controls.")
        if kind == "smoothed":
            layer = smoothing(done[mirrors], scenery, settings.too_bright, self._load)
        else:
            layer = edit(kind, target, scenery, settings)
        if isinstance(layer, str):
            raise LookupError(layer)
        return layer


def _real_label(target: Box, scenery: Scenery) -> Label:
    painter = Unpainted({}, None)
    order = Order(scenery, painter.choose(np.random.default_rng(0)), target, 0)
    (painting,) = painter.paint([order])
    if isinstance(painting, Failure):
        raise LookupError(painting.reason)
    return label_of(order, painting)
