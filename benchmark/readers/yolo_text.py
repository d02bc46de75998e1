"""Ultralytics' text files: one for each image in which something was found."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core.errors import UserError, plural
from ...core.files import read_text
from ...core.folders import users_files
from ..coco_classes import NAMES
from ..predictions import Predictions
from ..truth import Floats, Indices, Truth, iou_table
from .box_formats import BoxFormat, are_fractions, as_xywh, image_sizes
from .checking import checked
from .fitting import CLOSE_IOU, Fit
from .images import Images
from .numbers import read_numbers
from .rows import MEANING, Place, Rows

_FIELDS = ("centre x", "centre y", "the width", "the height", "the confidence")
_EXPECTED = "Each line needs `class cx cy w h confidence`"
_NO_CONFIDENCE = f"{_EXPECTED}: run Ultralytics with save_conf=True, into a new folder."
_NOTES = {"classes", "labels", "readme", "notes"}


def is_note(path: Path, images: Images) -> bool:
    return path.stem.casefold() in _NOTES and not images.knows(path.stem)


def read_labels(
    folder: Path, images: Images, prompt: str | None, declared: BoxFormat | None
) -> Predictions:
    files = [path for path in users_files(folder, {".txt"}) if not is_note(path, images)]
    rows, file = _read(folder, files, images)
    found = images.find(rows)
    _check_one_file_each(files, file, found.image)
    if are_fractions(rows.boxes):
        _check_layout(rows, found.image, images.truth, declared)
    box_format = declared or "cxcywh-normalised"
    predictions = checked(rows, found, images.truth, prompt, box_format)
    _check_one_run(rows, file, box_format)
    return predictions


def _read(folder: Path, files: Sequence[Path], images: Images) -> tuple[Rows, Indices]:
    """The rows, and each one's position in `files`."""
    lines: list[tuple[str, ...]] = []
    counts = []
    for path in files:
        own = read_text(path).splitlines()
        lines += map(tuple, map(str.split, own))
        counts.append(len(own))
    file = np.repeat(np.arange(len(files)), counts)
    filled = np.flatnonzero([bool(line) for line in lines])
    numbers = filled - np.searchsorted(file, file[filled]) + 1
    lines, file = [line for line in lines if line], file[filled]

    def place(row: int) -> str:
        return f"{files[file[row]]}, line {numbers[row]}"

    _check_lengths(lines, place)
    values = read_numbers([[line[at] for line in lines] for at in range(1, 6)], _FIELDS, place)
    _check_confidences(values[:, 4], place)
    stems = ["/".join(path.parts[len(folder.parts) :])[: -len(".txt")] for path in files]
    keys = [stems[at] for at in file.tolist()]
    rows = Rows(
        path=folder,
        place=place,
        ids=keys,
        boxes=values[:, :4],
        scores=values[:, 4],
        classes=lambda: [(line[0],) for line in lines],
        numbering=dict(enumerate(NAMES)),
        layouts=("cxcywh", "xyxy", "xywh"),
    )
    # Ultralytics names a file by the stem, even where that is another image's id.
    return (replace(rows, ids=(), names=keys) if all(map(images.knows, stems)) else rows), file


def _check_lengths(lines: Sequence[Sequence[str]], place: Place) -> None:
    for row, line in enumerate(lines):
        if len(line) == 6 or (len(line) == 7 and line[6].isdecimal()):  # with a tracking id
            continue
        if len(line) == 5:
            raise UserError(f"{place(row)} has no confidence.\n{_NO_CONFIDENCE}")
        if len(line) < 5:
            raise UserError(
                f"{place(row)} has {plural(len(line), 'value')}. Is the file cut short, or "
                f"something else than predictions?\n{_EXPECTED}, with spaces between."
            )
        raise UserError(
            f"{place(row)} has {len(line)} values, as a segment's polygon, a rotated box or a pose "
            f"has.\n{_EXPECTED}. For such a model, write its boxes as COCO results or CSV."
        )


def _check_confidences(scores: Floats, place: Place) -> None:
    if (wrong := (scores < 0) | (scores > 1)).any():
        row = int(wrong.argmax())
        raise UserError(
            f"{place(row)}: the sixth value is {scores[row]:g}, which is no confidence from 0 to "
            f"1. Is it a tracking id, or are the values in another order?\n{_NO_CONFIDENCE}"
        )


def _check_one_file_each(files: Sequence[Path], file: Indices, image: Indices) -> None:
    first: dict[int, Path] = {}
    for at, row in zip(*np.unique(file, return_index=True), strict=True):
        if (other := first.setdefault(int(image[row]), files[at])) != files[at]:
            raise UserError(
                f"{other} and {files[at]} are for the same image. Keep one run's files."
            )


def _check_layout(rows: Rows, image: Indices, truth: Truth, declared: BoxFormat | None) -> None:
    """The files have no header to say that a script wrote other numbers than Ultralytics does."""
    fit = Fit(image, truth)
    values = np.column_stack([rows.boxes, rows.scores])[fit.rows]
    scale = np.tile(image_sizes(image[fit.rows], truth), 2)
    if declared == "cxcywh-normalised" or not np.isfinite([values[:, :4], scale]).all():
        return
    readings = {layout: as_xywh(values[:, :4], layout) * scale for layout in MEANING}
    if declared:
        if fit.count(readings[declared.partition("-")[0]]) <= fit.count(readings["cxcywh"]):
            raise UserError(
                f"{rows.path}: Ultralytics' boxes are cxcywh-normalised, and nothing shows that "
                f"these are {declared}.\nLeave out --box-format."
            )
        return
    to_beat = fit.to_beat(readings["cxcywh"])
    for layout, boxes in readings.items():
        if fit.count(boxes) > to_beat:
            raise UserError(
                f"{rows.path}: the boxes seem to be {MEANING[layout]}, unlike Ultralytics'.\n"
                f"Declare that with --box-format {layout}-normalised, or else cxcywh-normalised."
            )
    if fit.count(as_xywh(values[:, 1:], "cxcywh") * scale) > to_beat:
        raise UserError(f"{rows.path}: the confidence seems to come before the box.\n{_EXPECTED}.")


def _check_one_run(rows: Rows, file: Indices, box_format: BoxFormat) -> None:
    """A run lists its boxes by confidence. Another model's then starts over, at the same object."""
    order = np.arange(len(file))
    steps = np.sign(np.diff(rows.scores)) * (np.diff(file) == 0)
    if steps.sum() > 0:  # YOLOv5 lists the best last
        order, steps = order[::-1], -steps[::-1]
    file, boxes = file[order], as_xywh(rows.boxes[order], box_format.partition("-")[0])
    rises = np.flatnonzero(steps > 0) + 1
    is_long = np.bincount(file) >= 4  # fewer lines are in order by chance
    starts_over = is_long & (np.bincount(file[rises], minlength=len(is_long)) == 1)
    _, first, which = np.unique(file, return_index=True, return_inverse=True)
    echoes = [
        row
        for row in rises[starts_over[file[rises]]]
        if iou_table(boxes[first[which[row]] : row], boxes[row : row + 1]).max() > CLOSE_IOU
    ]
    if len(echoes) > max(1, is_long.sum() / 4):
        raise UserError(
            f"{rows.place(int(order[echoes[0]]))}: the confidences start over, on a box that the "
            f"file has already ({plural(len(echoes), 'file')} like this). Ultralytics appends when "
            "it runs into a used folder.\nRun it into a new one. If this is one run, sort each "
            "file's lines by confidence."
        )
