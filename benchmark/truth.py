"""Ground truth as arrays, from a release or from any COCO annotation file."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, dropwhile
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray
from pycocotools import mask as coco_mask

from ..core.errors import UserError, some
from ..core.files import PathLike
from ..core.folders import kind_of
from ..core.hub import Address
from ..core.records import read_json
from .releases.coco import ANNOTATION_FILES
from .releases.manifest import Search
from .releases.release import Release
from .releases.versions import Identity
from .samples import Control, LabelSet, Trial

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]


class CocoImage(msgspec.Struct, gc=False):
    id: int | str
    file_name: str = ""
    width: float = np.inf
    height: float = np.inf
    scene: int | str | None = None
    group: int | str | None = None
    control: Any = None
    attributes: Any = None
    trial: Any = None
    """Read only in oddroad's own files: in others, these keys may mean anything."""


class _Annotation(msgspec.Struct, gc=False):
    image_id: int | str
    bbox: tuple[float, float, float, float]
    iscrowd: bool | float = False
    concept: Any = "object"


class _Stamp(msgspec.Struct):
    release: Identity
    labels: LabelSet | None = None
    search: Search | None = None


class _Info(msgspec.Struct):
    oddroad: _Stamp | None = None


class CocoDocument(msgspec.Struct, kw_only=True):
    images: list[CocoImage]
    info: _Info | list[object] | str | None = None

    @property
    def stamp(self) -> _Stamp | None:
        """If oddroad wrote it."""
        return self.info.oddroad if isinstance(self.info, _Info) else None


class _Document(CocoDocument):
    annotations: list[_Annotation]


def box_array(boxes: Iterable[Sequence[float]]) -> Floats:
    return np.fromiter(chain.from_iterable(boxes), np.float64).reshape(-1, 4)


def check_boxes(boxes: Floats, place: Callable[[int], str], cure: str) -> None:
    """Refuse boxes that COCO's arithmetic would silently turn into wrong scores."""
    if not np.isfinite(boxes).all():
        row = int(np.isfinite(boxes).all(axis=1).argmin())
        raise UserError(
            f"{place(row)}: the box {boxes[row].tolist()} is not all finite numbers.\n"
            "Mend what wrote the file: such a box would match every object."
        )
    if (boxes[:, 2:] < 0).any():
        row, side = np.argwhere(boxes[:, 2:] < 0)[0]
        raise UserError(
            f"{place(row)}: the box's {('width', 'height')[side]} is "
            f"{boxes[row, 2 + side]:g}. {cure}"
        )


def iou_table(first: ArrayLike, second: ArrayLike) -> Floats:
    """Each of the first boxes with each of the second."""
    iou: Any = coco_mask.iou
    return np.asarray(iou(first, second, [0] * len(np.asarray(second))))


@dataclass(frozen=True)
class Truth:
    """Images in the order of their ids, and boxes in the order of their images."""

    images: list[CocoImage]
    image: Indices
    """For each box, a position in `images`."""
    boxes: Floats
    crowd: Flags
    concepts: list[str]
    """For each box that is no crowd."""
    release: Identity | None
    labels: LabelSet | None
    """None for a COCO file that oddroad did not write."""
    controls: Sequence[Control] = ()
    """For the last of the images."""
    trials: Sequence[Trial] = ()
    """For each image, if they are SCROD's."""
    search: Search | None = None

    @property
    def scored_images(self) -> list[CocoImage]:
        """All but the controls."""
        return self.images[: len(self.images) - len(self.controls)]

    @property
    def objects(self) -> int:
        return int((~self.crowd).sum())

    @classmethod
    def open(cls, source: PathLike | Release, labels: LabelSet | None = None) -> Self:
        if Address.parse(source):
            source = Release.open(source)
        if not isinstance(source, Release) and kind_of(Path(source)) == "export":
            source = Path(source, ANNOTATION_FILES[labels or "tight"])
        if isinstance(source, Release) or Path(source).is_dir():
            return cls._of_release(Release.open(source), labels or "tight")
        truth = cls._of_file(Path(source))
        if labels and truth.labels not in (labels, None):
            raise UserError(
                f"{source} holds the {truth.labels} labels. For the {labels} labels, give the "
                f"release, or the export's {ANNOTATION_FILES[labels]}."
            )
        return truth

    @classmethod
    def _of_release(cls, release: Release, labels: LabelSet) -> Self:
        images, boxes, counts = [], [], []
        for image_id, sample in release.by_image_id.items():
            at = release.scenes[sample.scene]
            images.append(
                CocoImage(image_id, sample.file_name, at.width, at.height, at.id, at.group)
            )
            boxes += [label.box_in(labels) for label in sample.objects]
            boxes += sample.crowd_in(labels)
            counts += [len(sample.objects), len(sample.crowd_in(labels))]
        image, crowd = np.divmod(np.repeat(np.arange(len(counts)), counts), 2)
        controls = [sample.control for sample in release.samples if sample.control]
        concepts = [label.concept for sample in release.samples for label in sample.objects]
        truth = cls(images, image, box_array(boxes), crowd == 1, concepts, release.identity, labels)
        trials = [sample.trial for sample in release.samples if sample.trial]
        return replace(
            truth, controls=controls, trials=trials, search=release.manifest.origin.search
        )

    @classmethod
    def _of_file(cls, path: Path) -> Self:
        document = read_json(path, _Document | list[msgspec.Raw])
        if isinstance(document, list):
            raise UserError(
                f"{path} is a list, as predictions are. Give the ground truth first: a release, "
                "or a COCO file with `images` and `annotations`."
            )
        images = sorted(document.images, key=lambda it: (isinstance(it.id, str), it.id))
        position = positions_by_id(path, images)
        rows = document.annotations
        image = np.array([position.get(str(row.image_id), -1) for row in rows], np.intp)
        if (image < 0).any():
            row = int(image.argmin())
            raise UserError(
                f"{path}, annotation {row + 1}: `images` has no id {rows[row].image_id!r}."
            )
        boxes = box_array(row.bbox for row in rows)
        check_boxes(
            boxes, lambda row: f"{path}, annotation {row + 1}", "Expected x, y, width, height."
        )
        crowd = np.array([row.iscrowd for row in rows], bool)
        order = np.argsort(image, kind="stable")
        concepts = [str(rows[row].concept) for row in order[~crowd[order]].tolist()]
        truth = cls(images, image[order], boxes[order], crowd[order], concepts, None, None)
        if not (stamp := document.stamp):
            return truth
        marks = {"controls": _controls(path, images), "trials": _trials(path, images)}
        return replace(truth, **msgspec.structs.asdict(stamp), **marks)


def _trials(path: Path, images: Sequence[CocoImage]) -> list[Trial]:
    if not any(image.trial for image in images):
        return []
    try:
        rows = [{**image.trial, "attributes": image.attributes} for image in images]
        return msgspec.convert(rows, list[Trial])
    except (msgspec.ValidationError, TypeError) as error:
        raise UserError(f"The attributes in {path} are malformed. Export it again.") from error


def _controls(path: Path, images: Sequence[CocoImage]) -> list[Control]:
    marked = list(dropwhile(lambda image: image.control is None, images))
    try:
        return msgspec.convert([image.control for image in marked], list[Control])
    except msgspec.ValidationError as error:
        raise UserError(
            f"The controls in {path} are malformed, or not its last images. Export it again."
        ) from error


def positions_by_id(path: Path, images: Sequence[CocoImage]) -> dict[str, int]:
    ids = [str(image.id) for image in images]
    if repeated := [key for key, times in Counter(ids).items() if times > 1]:
        raise UserError(f"{path} gives one id to several images: {some(repeated)}.")
    return {key: position for position, key in enumerate(ids)}
