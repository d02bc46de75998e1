"""How well boxes fit the objects: a reason to refuse a reading of a file, never to choose one."""

import numpy as np

from ..truth import Floats, Indices, Truth, iou_table

CLOSE_IOU = 0.7


class Fit:
    """Tries readings on the first images that have boxes. They are given for `rows` alone."""

    def __init__(self, image: Indices, truth: Truth, images_tried: int | None = 50) -> None:
        tried = np.flatnonzero(np.bincount(image))[:images_tried]
        rows = np.flatnonzero(image <= tried.max(initial=0))
        self.rows = rows[np.argsort(image[rows], kind="stable")]
        self._starts = np.searchsorted(image[self.rows], tried[1:])
        boxes, owner = truth.boxes[~truth.crowd], truth.image[~truth.crowd]
        spans = np.searchsorted(owner, np.column_stack([tried, tried + 1]))
        self._objects = [boxes[start:end] for start, end in spans]

    def count(self, boxes: Floats) -> int:
        """The objects that some box fits closely."""
        pairs = zip(np.split(boxes, self._starts), self._objects, strict=False)
        tables = (iou_table(found, objects) for found, objects in pairs if len(objects))
        return sum(int((table.max(axis=0) > CLOSE_IOU).sum()) for table in tables)

    def to_beat(self, boxes: Floats) -> int:
        """Far more than chance gives another reading of a poor detector's boxes."""
        half = sum(map(len, self._objects)) // 2
        return 4 * self.count(boxes) + min(4, max(1, half))
