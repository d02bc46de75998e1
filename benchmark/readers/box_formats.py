"""The ways to write a box as four numbers, and the signs that a file uses another than COCO's."""

from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from pycocotools import mask as coco_mask

from ...core.errors import UserError, unknown
from ..truth import Floats, Indices, Truth, check_boxes

# Not `xywhn`: to Ultralytics that means a centre, and to others a corner.
BoxFormat = Literal[
    "xywh", "xyxy", "cxcywh", "xywh-normalised", "xyxy-normalised", "cxcywh-normalised"
]

_MEANING = {
    "xywh": "left, top, width, height",
    "xyxy": "left, top, right, bottom",
    "cxcywh": "centre x, centre y, width, height",
}
_IMAGES_TRIED = 50


def are_fractions(boxes: Floats) -> bool:
    # Not 1, since few detectors clip their boxes to the image.
    return bool(boxes.any() and boxes.max() < 2)


def to_pixel_xywh(
    boxes: Floats, image: Indices, truth: Truth, path: Path, declared: BoxFormat | None
) -> Floats:
    """Convert boxes as declared. Undeclared ones are COCO's, unless they look otherwise."""
    if declared is not None and declared not in get_args(BoxFormat):
        raise unknown("box format", declared, get_args(BoxFormat))
    layout, _, normalised = (declared or "xywh").partition("-")
    boxes = _as_xywh(boxes, layout)
    check_boxes(path, "row", boxes, _MEANING[layout])
    if declared and not normalised:
        return boxes

    sizes = np.array([(it.width, it.height) for it in truth.images], np.float64)[image]
    if normalised:
        if not np.isfinite(sizes).all() or (boxes.any() and not are_fractions(boxes)):
            raise UserError(
                f"{path} cannot be read as {declared}: that needs boxes from 0 to 1, and a ground "
                "truth that gives each image's width and height."
            )
        return boxes * np.tile(sizes, 2)
    if len(boxes) and (doubt := _doubt(boxes, image, sizes, truth)):
        raise UserError(f"{path}: {doubt}\nIf they are COCO's after all, pass --box-format xywh.")
    return boxes


def _as_xywh(boxes: Floats, layout: str) -> Floats:
    first, second = boxes[:, :2], boxes[:, 2:]
    if layout == "xyxy":
        return np.hstack([first, second - first])
    return np.hstack([first - second / 2, second]) if layout == "cxcywh" else boxes


def _doubt(boxes: Floats, image: Indices, sizes: Floats, truth: Truth) -> str | None:
    if are_fractions(boxes):
        return (
            "the boxes seem to be fractions of the image. Declare that with --box-format "
            "xywh-normalised, xyxy-normalised or, for YOLO's, cxcywh-normalised."
        )
    if layout := _likelier_layout(boxes, image, sizes, truth):
        return f"the boxes seem to be {_MEANING[layout]}. Declare that with --box-format {layout}."
    if (outside := (boxes[:, :2] >= sizes).any(axis=1)).mean() > 0.5:
        return (
            f"most boxes lie outside their image, as in row {outside.argmax() + 1}. "
            "Scale them back to the original image's pixels."
        )
    return None


def _likelier_layout(boxes: Floats, image: Indices, sizes: Floats, truth: Truth) -> str | None:
    corner, size = boxes[:, :2], boxes[:, 2:]
    layouts = ["cxcywh"]
    # A true size often is less than its corner's coordinate; a second corner never is.
    if (size >= corner).all():
        overruns = (corner + size > sizes + 1).any(axis=1) & (size <= sizes + 1).all(axis=1)
        if overruns.any() or (corner > 0.1 * size).all(axis=1).sum() >= 20:
            return "xyxy"
        layouts.append("xyxy")

    tried = np.flatnonzero(np.bincount(image))[:_IMAGES_TRIED]
    rows = np.flatnonzero(image <= tried[-1])
    cases = [
        (boxes[rows[image[rows] == each]], truth.boxes[(truth.image == each) & ~truth.crowd])
        for each in tried
    ]

    def close_fits(layout: str) -> int:
        iou: Any = coco_mask.iou
        tables = (iou(_as_xywh(b, layout), t, [0] * len(t)) for b, t in cases if len(t))
        return sum(int((table.max(axis=0) > 0.7).sum()) for table in tables)

    to_beat = 4 * close_fits("xywh") + 4  # far more than chance gives a poor detector
    return next((layout for layout in layouts if close_fits(layout) > to_beat), None)
