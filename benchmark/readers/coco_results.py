"""Reading predictions from COCO files. A doubtful file is refused, never guessed at."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from ...core.errors import UserError, plural
from ...core.records import from_json
from ..predictions import Predictions
from ..truth import CocoImage, Indices, Truth, box_array, positions_by_id
from .box_formats import BoxFormat, to_pixel_xywh

_UNKNOWN, _AMBIGUOUS = -1, -2


class _Row(msgspec.Struct, gc=False):
    bbox: tuple[float, float, float, float]
    score: float | None = None
    image_id: int | str | None = None
    file_name: str | None = None


class _Document(msgspec.Struct):
    images: list[CocoImage]
    annotations: list[_Row]


def parse_results(
    data: bytes, path: Path, truth: Truth, prompt: str | None, box_format: BoxFormat | None
) -> Predictions:
    """Read a results list, or a whole COCO document whose annotations have scores."""
    content = from_json(data, list[_Row] | _Document, path)
    rows = content if isinstance(content, list) else _with_file_names(content, path)
    scores = np.array([row.score for row in rows], np.float64)
    if not np.isfinite(scores).all():
        row = int(np.isfinite(scores).argmin())
        state = "has no `score`" if rows[row].score is None else f"has the score {scores[row]}"
        raise UserError(
            f"{path}, row {row + 1} {state}. Each box needs the detector's confidence, a number."
        )
    image = _find_images(rows, path, truth)
    if isinstance(content, _Document):
        _check_sizes(content, image, truth, path)
    boxes = to_pixel_xywh(box_array(row.bbox for row in rows), image, truth, path, box_format)
    return Predictions.ordered(prompt, image, boxes, scores)


def _with_file_names(document: _Document, path: Path) -> list[_Row]:
    """Exporters invent their own ids, so a document's rows are joined by file name."""
    position = positions_by_id(path, document.images)
    for number, row in enumerate(document.annotations, start=1):
        if str(row.image_id) not in position:
            raise UserError(f"{path}, row {number}: its own `images` has no id {row.image_id!r}.")
        row.file_name = document.images[position[str(row.image_id)]].file_name
    return document.annotations


def _check_sizes(document: _Document, image: Indices, truth: Truth, path: Path) -> None:
    stated = {str(it.id): it for it in document.images}
    positions = {str(row.image_id): at for row, at in zip(document.annotations, image, strict=True)}
    for key, position in positions.items():
        own, true = stated[key], truth.images[position]
        sides = (own.width, own.height, true.width, true.height)
        if all(0 < side < np.inf for side in sides) and sides[:2] != sides[2:]:
            raise UserError(
                "{}: {} is {:g} × {:g} there, but {:g} × {:g} in the ground truth.\n"
                "Give boxes in the original image's pixels.".format(path, own.file_name, *sides)
            )


def _spellings(file_name: str) -> tuple[str, str, str]:
    """The path, the name and the stem: the more exact first."""
    path = file_name.replace("\\", "/").casefold()
    name = path.rpartition("/")[2]
    return path, name, name.rpartition(".")[0] or name


def _find_images(rows: Sequence[_Row], path: Path, truth: Truth) -> Indices:
    by_id = {str(image.id): position for position, image in enumerate(truth.images)}
    by_name: dict[str, int] = {}
    for position, image in enumerate(truth.images):
        for spelling in set(_spellings(image.file_name)):
            by_name[spelling] = _AMBIGUOUS if spelling in by_name else position

    def named(name: str) -> int:
        return next((by_name[it] for it in _spellings(name) if it in by_name), _UNKNOWN)

    def find(key: int | str | tuple[str] | None) -> int:
        if isinstance(key, tuple):
            return named(*key)
        as_id = by_id.get(str(key), _UNKNOWN)
        as_name = named(key) if isinstance(key, str) else _UNKNOWN
        if _UNKNOWN in (as_id, as_name):
            return as_name if as_id == _UNKNOWN else as_id
        return as_id if as_id == as_name or truth.images[as_id].id == key else _AMBIGUOUS

    keys = [(row.file_name,) if row.file_name else row.image_id for row in rows]
    found = {key: find(key) for key in set(keys)}
    image = np.fromiter(map(found.__getitem__, keys), np.intp, len(keys))
    if (image < 0).any():
        row = int((image < 0).argmax())
        name, first = rows[row].file_name or rows[row].image_id, truth.images[0]
        cause = "is not in" if image[row] == _UNKNOWN else "could be several images of"
        raise UserError(
            f"{path}, row {row + 1}: the image {name!r} {cause} the ground truth "
            f"({plural(int((image < 0).sum()), 'row')} like this).\n"
            "Were the predictions made on another release? If not, give each row the "
            f"`image_id` or `file_name` that it has there, such as {first.id!r} or "
            f"{first.file_name!r}."
        )
    return image
