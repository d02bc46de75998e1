"""The ways to write a box as four numbers, and the signs that a file uses an unexpected one."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np

from ...core.errors import UserError, unknown
from ..truth import Floats, Indices, Truth, check_boxes
from .fitting import Fit
from .rows import MEANING, Rows

# Not `xywhn`: to Ultralytics that means a centre, and to others a corner.
BoxFormat = Literal[
    "xywh", "xyxy", "cxcywh", "xywh-normalised", "xyxy-normalised", "cxcywh-normalised"
]


def check_known(declared: BoxFormat | None) -> None:
    if declared is not None and declared not in get_args(BoxFormat):
        raise unknown("box format", declared, get_args(BoxFormat))


def are_fractions(boxes: Floats) -> bool:
    # Not 1, since few detectors clip their boxes to the image.
    return bool(boxes.any() and boxes.max() < 2)


def as_xywh(boxes: Floats, layout: str) -> Floats:
    first, second = boxes[:, :2], boxes[:, 2:]
    if layout == "xyxy":
        return np.hstack([first, second - first])
    return np.hstack([first - second / 2, second]) if layout == "cxcywh" else boxes


def image_sizes(image: Indices, truth: Truth) -> Floats:
    """Width and height for each row; infinite where the truth states none."""
    return np.array([(it.width, it.height) for it in truth.images], np.float64)[image]


def to_pixel_xywh(rows: Rows, image: Indices, truth: Truth, declared: BoxFormat | None) -> Floats:
    """Convert boxes as declared, or else as the file has it, unless they look otherwise."""
    layout, _, normalised = (declared or rows.layouts[0]).partition("-")
    if layout not in rows.layouts:
        raise UserError(
            f"{rows.path}: its columns are {MEANING[rows.layouts[0]]}, but --box-format "
            f"{declared} says {MEANING[layout]}.\nLeave the option out, or rename the columns."
        )
    boxes = _sound_xywh(rows, layout)
    if normalised:
        return _scaled(rows, boxes, image_sizes(image, truth), f"{layout}-normalised")
    # A declaration holds only where boxes of under two pixels are conceivable.
    if are_fractions(rows.boxes) and not (
        declared and (are_fractions(truth.boxes) or not (rows.boxes % 1).any())
    ):
        choices = _either([f"{each}-normalised" for each in rows.layouts])
        yolo = " YOLO's are cxcywh-normalised." if len(rows.layouts) > 1 else ""
        raise UserError(
            f"{rows.path}: the boxes seem to be fractions of the image.\n"
            f"Declare that with --box-format {choices}.{yolo}"
        )
    if not declared and len(boxes) and (doubt := _doubt(rows, boxes, image, truth)):
        raise UserError(
            f"{doubt}\nIf they are {MEANING[layout]} in pixels after all, "
            f"pass --box-format {layout}."
        )
    return boxes


def _either(choices: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(choices[:-1]), choices[-1]]))


def _sound_xywh(rows: Rows, layout: str) -> Floats:
    with np.errstate(invalid="ignore"):
        boxes = as_xywh(rows.boxes, layout)
    cause = "Are the last two sizes?" if layout == "xyxy" else "Were two corners swapped?"
    check_boxes(boxes, rows.place, f"{cause}\nWrite each box as {MEANING[layout]}.")
    return boxes


def _scaled(rows: Rows, boxes: Floats, sizes: Floats, box_format: str) -> Floats:
    if boxes.any() and not are_fractions(boxes):
        row = int((boxes >= 2).any(axis=1).argmax())
        raise UserError(
            f"{rows.place(row)}: the box {rows.boxes[row].tolist()} cannot be read as "
            f"{box_format}, which runs from 0 to 1.\n"
            f"If the boxes are in pixels, pass --box-format {_either(rows.layouts)}."
        )
    if not (known := (np.isfinite(sizes) & (sizes > 0)).all(axis=1)).all():
        raise UserError(
            f"{rows.place(int(known.argmin()))} cannot be read as {box_format}: the ground truth "
            "does not give its image's `width` and `height`. Add them there."
        )
    return boxes * np.tile(sizes, 2)


def _doubt(rows: Rows, boxes: Floats, image: Indices, truth: Truth) -> str | None:
    sizes = image_sizes(image, truth)
    if len(rows.layouts) > 1 and (layout := _likelier_layout(rows, image, sizes, truth)):
        return (
            f"{rows.path}: the boxes seem to be {MEANING[layout]}. "
            f"Declare that with --box-format {layout}."
        )
    if (outside := (boxes[:, :2] >= sizes).any(axis=1)).mean() > 0.5:
        return (
            f"{rows.place(int(outside.argmax()))}: most boxes lie outside their image, as this "
            "one does. Scale them back to the original image's pixels."
        )
    return None


def _likelier_layout(rows: Rows, image: Indices, sizes: Floats, truth: Truth) -> str | None:
    corner, size = rows.boxes[:, :2], rows.boxes[:, 2:]
    layouts = ["cxcywh"]
    # A true size often is less than its corner's coordinate; a second corner never is.
    if "xyxy" in rows.layouts and (size >= corner).all():
        overruns = (corner + size > sizes + 1).any(axis=1) & (size <= sizes + 1).all(axis=1)
        if overruns.any() or (corner > 0.1 * size).all(axis=1).sum() >= 20:
            return "xyxy"
        layouts.append("xyxy")
    fit = Fit(image, truth)
    tried = rows.boxes[fit.rows]
    to_beat = fit.to_beat(tried)
    return next((it for it in layouts if fit.count(as_xywh(tried, it)) > to_beat), None)
