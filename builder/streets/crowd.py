"""Crowd boxes: where a detection is no false alarm, because it is not about the free road."""

from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np

from ...benchmark.geometry import Box, Mask
from ...benchmark.samples import Label, Scene

_MAX_ROAD_SHARE = 0.2  # a lone car's box has about a tenth of road in its corners
_MIN_SIDE = 4
_MAX_OFF_ROAD = 8
_GRID_CELLS = 48


def object_boxes(objects: Mask, road: Mask) -> tuple[Box, ...]:
    """Boxes for real objects. Where several merge into one region, it is split."""
    _, parts, stats, _ = cv2.connectedComponentsWithStats(objects.view(np.uint8))
    boxes: list[Box] = []
    for number, row in enumerate(stats[1:].tolist(), start=1):
        box = Box(*row[:4])
        if min(box.width, box.height) >= _MIN_SIDE:
            pieces = _split(parts[box.slices] == number, road[box.slices])
            boxes += [piece.moved(box.x, box.y) for piece in pieces]
    return tuple(sorted(boxes))


def _split(region: Mask, road: Mask) -> Iterator[Box]:
    box = Box.around(region)
    region, road = region[box.slices], road[box.slices]
    if road.mean() <= _MAX_ROAD_SHARE or box.width < 6 * _MIN_SIDE:
        yield box
        return
    cut = _best_cut(region)
    yield from (it.moved(box.x, box.y) for it in _split(region[:, :cut], road[:, :cut]))
    yield from (it.moved(box.x + cut, box.y) for it in _split(region[:, cut:], road[:, cut:]))


def _best_cut(region: Mask) -> int:
    """The column that leaves the two smallest boxes. Things on a road stand side by side."""
    height, width = region.shape
    tops, bottoms = region.argmax(axis=0), height - region[::-1].argmax(axis=0)

    def areas(direction: int) -> np.ndarray:
        heights = np.maximum.accumulate(bottoms[::direction]) - np.minimum.accumulate(
            tops[::direction]
        )
        return (heights * np.arange(1, width + 1))[::direction]

    total = areas(1)[:-1] + areas(-1)[1:]
    margin = max(_MIN_SIDE, width // 8)
    return margin + 1 + int(total[margin:-margin].argmin())


def off_road_boxes(road: Mask) -> tuple[Box, ...]:
    """A few maximal rectangles without road. They overlap, since COCO tests each one alone."""
    height, width = road.shape
    cell = -(-max(height, width) // _GRID_CELLS)
    ys, xs = (np.append(np.arange(0, side, cell), side) for side in (height, width))
    sums = cv2.integral(road.view(np.uint8))
    uncovered = np.diff(np.diff(sums[ys][:, xs], axis=0), axis=1) == 0
    left, top, right, bottom = _free_rectangles(uncovered)

    boxes: list[Box] = []
    while left.size and len(boxes) < _MAX_OFF_ROAD:
        open_cells = cv2.integral(uncovered.view(np.uint8))
        gain = (
            open_cells[bottom, right]
            - open_cells[top, right]
            - open_cells[bottom, left]
            + open_cells[top, left]
        )
        best = int(np.lexsort(((right - left) * (bottom - top), gain))[-1])
        if gain[best] < 0.002 * uncovered.size:
            break
        uncovered[top[best] : bottom[best], left[best] : right[best]] = False
        box = Box.between(
            xs.item(left[best]), ys.item(top[best]), xs.item(right[best]), ys.item(bottom[best])
        )
        boxes.append(_grown_to_road(box, sums))
    return tuple(dict.fromkeys(boxes))


def _free_rectangles(free: Mask) -> tuple[np.ndarray, ...]:
    """For each pair of rows, the widest free spans between them: left, top, right, bottom."""
    blocked = np.vstack([np.zeros(free.shape[1], int), np.cumsum(~free, axis=0)])
    tops, bottoms = np.triu_indices(len(blocked), 1)
    spans = (blocked[bottoms] == blocked[tops]).astype(np.int8)
    pair, edge = np.nonzero(np.diff(spans, axis=1, prepend=0, append=0))
    return edge[::2], tops[pair[::2]], edge[1::2], bottoms[pair[::2]]


def _grown_to_road(box: Box, sums: np.ndarray) -> Box:
    """Push each side out until it meets road. `sums` is the road's integral image."""

    def reach(running: np.ndarray, start: int) -> tuple[int, int]:
        level = running[start]
        return int(np.searchsorted(running, level)), int(np.searchsorted(running, level, "right"))

    top, beyond = reach(sums[:, box.right] - sums[:, box.x], box.y)
    left, past = reach(sums[beyond - 1] - sums[top], box.x)
    return Box.between(left, top, past - 1, beyond - 1)


def crowd_around(label: Label, scene: Scene) -> tuple[Box, ...]:
    """A real object whose box was the target is replaced."""
    remaining = (box for box in scene.real_objects if box != label.target)
    return cut_back((*remaining, *scene.off_road), [label.box])


def cut_back(boxes: Iterable[Box], inserted: Sequence[Box]) -> tuple[Box, ...]:
    """Keep crowd boxes off inserted objects, so that a loose box on one is never excused."""
    boxes = list(boxes)
    for each in inserted:
        clear = each.grown(1, 1)
        boxes = [part for box in boxes for part in _parts_around(box, clear)]
    boxes = list(dict.fromkeys(boxes))
    return tuple(box for box in boxes if not any(_lies_in(box, other) for other in boxes))


def _parts_around(box: Box, hole: Box) -> list[Box]:
    if not box.within(hole).area:
        return [box]
    parts = (
        Box.between(box.x, box.y, hole.x, box.bottom),
        Box.between(hole.right, box.y, box.right, box.bottom),
        Box.between(box.x, box.y, box.right, hole.y),
        Box.between(box.x, hole.bottom, box.right, box.bottom),
    )
    return [part for part in parts if min(part.width, part.height) >= _MIN_SIDE]


def _lies_in(box: Box, other: Box) -> bool:
    """Spelt out, since `Box.within` would make a box for every pair in every sample."""
    x, y, width, height = box
    left, top, across, down = other
    inside = left <= x and top <= y and x + width <= left + across and y + height <= top + down
    return inside and box is not other
