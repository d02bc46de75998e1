"""JSON: COCO results, as Ultralytics also writes them, or a whole COCO document."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ...core.errors import UserError, some
from ...core.records import from_json
from .. import coco_classes
from ..predictions import Predictions
from ..truth import CocoDocument, CocoImage, Truth, box_array, positions_by_id
from .box_formats import BoxFormat, to_pixel_xywh
from .classes import class_names
from .columns import check_one_result
from .images import Images
from .rows import Place, Rows, check_count, numbered
from .tables import rows_of_records

_OPENING, _BETWEEN_ROWS = re.compile(rb"\s*\["), re.compile(rb"\}\s*,(?=\s*\{)")
_PIECE_BYTES = 2**18

_COCO = {number: name for name, number in coco_classes.IDS.items()}
# Rows with file names may be Ultralytics', which counts to 80. The two agree up to 11.
_ULTRALYTICS = {it: _COCO[it] if it <= 11 else f"class {it}" for it in range(1, 91)}


class _Row(msgspec.Struct, gc=False):
    bbox: tuple[float, float, float, float] | None = None
    score: float | None = None
    image_id: int | str | None = None
    file_name: str | None = None
    filename: str | None = None
    prompt: Any = None


class _Document(CocoDocument):
    annotations: list[_Row] = []  # noqa: RUF012 (FiftyOne leaves it out if nothing was found)


def parse_results(
    data: bytes, path: Path, truth: Truth, prompt: str | None, box_format: BoxFormat | None
) -> Predictions:
    """Read a run's file. Its hash vouches for it, so it is spared the doubts about others'."""
    images = Images(truth)
    rows = read_json_rows(data, path, images)
    image = images.find(rows).image
    boxes = to_pixel_xywh(rows, image, truth, box_format)
    labels = class_names(rows) if truth.trials else None
    return Predictions.ordered(prompt, image, boxes, rows.scores, labels)


def read_json_rows(data: bytes, path: Path, images: Images) -> Rows:
    check_count(data.count(b"{"), path)
    with suppress(ValueError, RecursionError, UserError):  # read whole, a fault shows its row
        return _rows(_pieces(data), data, path)
    content = from_json(data, list[_Row] | _Document, path)
    if isinstance(content, _Document):
        _check_release(content, path, images)
        return _joined(_rows([content.annotations], data, path), content.images)
    if content and content[0].bbox is None:  # supervision's, with a key for each number
        return rows_of_records(from_json(data, list[dict[str, Any]], path), path)
    return _rows([content], data, path)


def _pieces(data: bytes) -> Iterator[list[_Row]]:
    """A list of rows, a few at a time: as objects, they take three times their file's size.

    A cut within a row or a string leaves a piece that is no JSON, so it cannot pass unseen.
    """
    if not (opening := _OPENING.match(data)):
        raise ValueError("no list of rows")
    decoder, start = msgspec.json.Decoder(list[_Row], strict=False), opening.end()
    while cut := _BETWEEN_ROWS.search(data, start + _PIECE_BYTES):
        yield decoder.decode(b"[%b}]" % data[start : cut.start()])
        start = cut.end()
    yield decoder.decode(b"[" + data[start:])


def _rows(pieces: Iterable[list[_Row]], data: bytes, path: Path) -> Rows:
    place, shared = numbered(path), dict[Any, Any]().setdefault  # one object for each id or name
    boxes, scores, ids, names, prompts = [], [], [], [], []
    for rows in pieces:
        boxes.append(box_array([row.bbox for row in rows if row.bbox]))
        scores.append(np.array([row.score for row in rows], np.float64))
        if len(boxes[-1]) < len(rows) or np.isnan(scores[-1]).any():
            _check_whole(rows, place)
        keys = [row.image_id for row in rows]
        ids += map(shared, keys, keys)
        if any(True for row in rows if row.file_name or row.filename or row.prompt):
            names += [shared(it := row.file_name or row.filename, it) for row in rows]
            prompts += [shared(it := str(row.prompt), it) for row in rows]
        else:
            names += [None] * len(rows)
            prompts += ["None"] * len(rows)
    check_one_result("prompt", prompts, place)
    names = names if any(names) else []
    return Rows(
        path=path,
        place=place,
        ids=ids,
        names=names,
        boxes=np.concatenate(boxes),
        scores=np.concatenate(scores),
        classes=lambda: _classes(data, path),
        numbering=_ULTRALYTICS if any(names) else _COCO,
        is_appendable=False,
    )


def _check_whole(rows: list[_Row], place: Place) -> None:
    for number, row in enumerate(rows):
        if row.bbox is None or row.score is None:
            raise UserError(
                f"{place(number)} has no `{'score' if row.bbox else 'bbox'}`. Each row needs "
                "a `bbox` of four numbers, and the detector's confidence as `score`."
            )


class _Class(msgspec.Struct, gc=False):
    label: Any = None
    class_name: Any = None
    category_name: Any = None
    category_id: Any = None


class _Category(msgspec.Struct):
    id: Any = None
    name: Any = None


class _Classes(msgspec.Struct):
    annotations: list[_Class] = []
    categories: list[_Category] = []


def _classes(data: bytes, path: Path) -> list[tuple[str, ...]]:
    content = from_json(data, list[_Class] | _Classes, path)
    content = _Classes(content) if isinstance(content, list) else content
    names = {str(each.id): each.name for each in content.categories}
    cells = (
        (it.label, it.class_name, it.category_name, names.get(str(it.category_id)), it.category_id)
        for it in content.annotations
    )
    return [tuple(str(cell) for cell in row if cell is not None) for row in cells]


def _joined(rows: Rows, images: list[CocoImage]) -> Rows:
    """Exporters invent their own ids, so a document's rows are joined by file name."""
    position = positions_by_id(rows.path, images)
    own = [position.get(str(key), -1) for key in rows.ids]
    if -1 in own:
        row = own.index(-1)
        raise UserError(
            f"{rows.place(row)}: its own `images` has no id {rows.ids[row]!r}. Export it again."
        )
    sizes = np.array([(it.width, it.height) for it in images], np.float64).reshape(-1, 2)
    return replace(rows, names=[images[at].file_name for at in own], sizes=sizes[own])


def _check_release(document: _Document, path: Path, images: Images) -> None:
    if (given := images.truth.release) is None:
        return
    cure = "Give the release that it was made on, or run the detector on this one."
    if document.stamp and (made_on := document.stamp.release).fingerprint != given.fingerprint:
        raise UserError(
            f"{path} was made on {made_on} ({made_on.fingerprint[:12]}), but the ground truth is "
            f"{given} ({given.fingerprint[:12]}).\n{cure}"
        )
    names = [it.file_name for it in document.images if it.file_name]
    if foreign := [name for name in names if not images.knows(name)]:
        raise UserError(f"{path} lists images that {given} lacks: {some(foreign)}.\n{cure}")
