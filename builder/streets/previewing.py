"""A dry run: a contact sheet of a few samples, and from them the disk that all will take."""

import shutil
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from ...benchmark.geometry import Box
from ...cards.drawing import spread
from ...cards.sheet import Tile, contact_sheet, tinted
from ...core.engine import Stage, one_by_one
from ...core.errors import log
from ...core.files import PathLike, write_atomic
from ...core.folders import OUR_MARK, check_outside_releases
from ...core.pictures import encode_png, read_picture
from ..painters import Failure, Layer, ModelPainter, Painter
from ..painters.checking import paint
from ..placing import Placer
from ..scenery import Scenery
from ..sources import Source
from ..sources.layout import read_regions
from ..summary import Summary
from .planning import Job
from .sampling import draw_order
from .surveying import Survey

T = TypeVar("T")

_SHOWN = 12
_RECORD_BYTES = 2000


class Sketch(NamedTuple):
    name: str
    caption: str
    scenery: Scenery
    target: Box | None = None
    layers: Sequence[Layer] = ()
    seen: Box | None = None
    """What a model will see. The layers then only outline its work."""


def preview(
    plan: Summary, jobs: Sequence[T], sketch: Callable[[T], Sketch], out: PathLike
) -> Summary:
    """The sheet goes beside `out`, which is left as it is."""
    check_outside_releases(Path(out))
    stage = Stage("Sketching", one_by_one(lambda job: _measured(sketch(job))))
    shown = stage.collect([jobs[index] for index in spread(len(jobs), _SHOWN)])
    tiles, scene_bytes, patch_bytes = zip(*shown, strict=True)
    disk = plan.scenes * fmean(scene_bytes) + plan.samples * (fmean(patch_bytes) + _RECORD_BYTES)

    sheet = Path(f"{Path(out).resolve()}{OUR_MARK}plan.png")
    write_atomic(sheet, contact_sheet(tiles))
    if disk > (free := shutil.disk_usage(sheet).free):
        log.warning(f"Only {free / 1e9:.1f} GB are free in {sheet.parent}.")
    return replace(plan, disk_bytes=round(disk), sheet=str(sheet))


class Sketcher:
    """Sketches a painting job. What needs no model is really painted."""

    def __init__(self, source: Source, placer: Placer, painter: Painter) -> None:
        self._source, self._placer, self._painter = source, placer, painter
        self._scenery = cache(self._read)

    def __call__(self, job: Job) -> Sketch:
        scenery, painter = self._scenery(job.survey), self._painter
        if not (order := draw_order(job, scenery, self._placer, painter)):
            return Sketch(job.id, "no room at the first draw", scenery)
        concept = order.subject.concept
        if isinstance(painter, ModelPainter):
            mask, seen = painter.outline(order)
            return Sketch(job.id, concept, scenery, order.target, [mask], seen)
        (painting,) = paint(painter, [order])
        if isinstance(painting, Failure):
            return Sketch(job.id, f"{painting.reason} at the first draw", scenery, order.target)
        return Sketch(job.id, painting.concept or concept, scenery, order.target, painting.layers)

    def _read(self, survey: Survey) -> Scenery:
        frame = self._source.frames[survey.id]
        pictures = read_picture(frame.image), read_regions(self._source.layout, frame)
        return Scenery(survey.scene, *pictures, survey.instances)


def _measured(sketch: Sketch) -> tuple[Tile, int, int]:
    """Its tile, and the bytes of its scene and of its patches."""
    scenery, target, whole = sketch.scenery, sketch.target, sketch.scenery.scene.frame
    frame = scenery.pixels.copy()
    for pixels, place in sketch.layers:
        frame = Layer(tinted(pixels) if sketch.seen else pixels, place).over(frame)
    around = target.square(2 * max(target.width, target.height), whole) if target else whole
    return (
        Tile(frame, scenery.road, sketch.seen or around, target, sketch.name, sketch.caption),
        sum(len(encode_png(each)) for each in (scenery.pixels, scenery.regions)),
        sum(len(encode_png(each.cleared())) for each in sketch.layers),
    )
