"""From any format's rows to `Predictions`. A doubtful file is refused, never guessed at."""

import numpy as np

from ...core.errors import UserError, log, plural
from ..predictions import Predictions
from ..releases.release import LOWEST_IMAGE_ID
from ..truth import Floats, Indices, Truth
from .box_formats import BoxFormat, image_sizes, to_pixel_xywh
from .classes import class_names
from .fitting import Fit
from .images import Found
from .rows import Rows

_REPEATS_OF_A_RERUN = 5


def checked(
    rows: Rows, found: Found, truth: Truth, prompt: str | None, box_format: BoxFormat | None
) -> Predictions:
    image, rival = found
    _check_scores(rows)
    _check_release(rows, image, truth)
    _check_sizes(rows, image, truth)
    boxes = to_pixel_xywh(rows, image, truth, box_format)
    if rival is not None:
        _check_ids_are_no_stems(rows, boxes, image, rival, truth)
    labels = class_names(rows) if truth.trials else None
    predictions = Predictions.ordered(prompt, image, boxes, rows.scores, labels)
    _check_repeats(rows, boxes, image, predictions, len(truth.images))
    return predictions


def _check_scores(rows: Rows) -> None:
    scores = rows.scores
    if not np.isfinite(scores).all():
        row = int(np.isfinite(scores).argmin())
        raise UserError(
            f"{rows.place(row)} has the score {scores[row]}. "
            "Each box needs the detector's confidence, a finite number."
        )
    if len(scores) and not 0 <= scores.min() <= scores.max() <= 1:
        log.warning(
            f"{rows.path} has scores from {scores.min():g} to {scores.max():g}. --threshold and "
            "the paper's protocol take them as they are: if they are percentages, divide by 100."
        )


def _check_release(rows: Rows, image: Indices, truth: Truth) -> None:
    """File names recur between releases, but the ids beside them give another release away."""
    if not (truth.release and any(rows.names) and rows.ids):
        return
    ids = [key for key in set(rows.ids) if isinstance(key, int) and key >= LOWEST_IMAGE_ID]
    # A release's ids lie close together, unlike the hashes that some exporters use.
    if not ids or max(ids) - min(ids) > LOWEST_IMAGE_ID // 100:
        return
    if foreign := set(ids) - {it.id for it in truth.images}:
        row = next(row for row, key in enumerate(rows.ids) if key in foreign)
        own = truth.images[image[row]]
        raise UserError(
            f"{rows.place(row)}: {own.file_name} has the id {rows.ids[row]}, but {own.id} in "
            f"{truth.release}. The predictions seem to be made on another release.\n"
            "Give that release. If the ids are your own, leave them out or number them from 1."
        )


def _check_sizes(rows: Rows, image: Indices, truth: Truth) -> None:
    if rows.sizes is None:
        return
    sides = np.hstack([rows.sizes, image_sizes(image, truth)])
    stated = ((sides > 0) & np.isfinite(sides)).all(axis=1)
    if (differ := stated & (sides[:, :2] != sides[:, 2:]).any(axis=1)).any():
        row = int(differ.argmax())
        name = truth.images[image[row]].file_name
        raise UserError(
            "{}: {} is {:g} × {:g} there, but {:g} × {:g} in the ground truth.\n"
            "Give boxes in the original image's pixels.".format(rows.place(row), name, *sides[row])
        )


def _check_ids_are_no_stems(
    rows: Rows, boxes: Floats, image: Indices, rival: Indices, truth: Truth
) -> None:
    by_id, by_stem = (Fit(each, truth, images_tried=None) for each in (image, rival))
    if by_stem.count(boxes[by_stem.rows]) > by_id.count(boxes[by_id.rows]):
        row = int((image != rival).argmax())
        first, second = (truth.images[each[row]].file_name for each in (image, rival))
        raise UserError(
            f"{rows.place(row)}: the image {rows.ids[row]!r} is the id of {first}, but the boxes "
            f"fit better if it is the stem of {second}, as older Ultralytics writes it.\n"
            "Give each row its `file_name`."
        )


def _check_repeats(
    rows: Rows, boxes: Floats, image: Indices, ordered: Predictions, images: int
) -> None:
    """A second run repeats each image's best row, whatever its score cut."""
    counts = np.bincount(ordered.image)
    best = np.cumsum(counts) - counts
    pairs = best[counts > 1]
    same_box = (ordered.boxes[pairs] == ordered.boxes[pairs + 1]).all(axis=1)
    if not (same_box & (ordered.scores[pairs] == ordered.scores[pairs + 1])).any():
        return
    best = best[image]
    is_best = (rows.scores == ordered.scores[best]) & (boxes == ordered.boxes[best]).all(axis=1)
    classes, first, repeats = rows.classes(), {}, {}
    for row in np.flatnonzero(is_best).tolist():
        if (earlier := first.setdefault((image[row], classes[row]), row)) != row:
            repeats.setdefault(image[row], (row, earlier))
    if not repeats:
        return
    row, earlier = next(iter(repeats.values()))
    original = rows.place(earlier).rpartition(", ")[2]
    finding = f"{rows.place(row)} repeats {original} ({plural(len(repeats), 'image')} like this)"
    # Where nothing can append, a few repeats are the detector's own.
    if not rows.is_appendable and len(repeats) < min(_REPEATS_OF_A_RERUN, max(2, images)):
        log.warning(f"{finding}. COCO's figures count it as a false alarm.")
        return
    raise UserError(
        f"{finding}. Was a second run appended?\n"
        "Run the detector once into a new file or folder, or remove the repeated rows."
    )
