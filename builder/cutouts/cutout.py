"""A cut-out, and what makes one fit to paste."""

import re
from dataclasses import dataclass

import cv2
import numpy as np

from ...benchmark.geometry import Box, Mask
from ...benchmark.samples import Terms
from ...core.names import composed
from ...core.pictures import Pixels

_LONGEST_SIDE = 512
_MAX_ASPECT = 4

EXCLUDED, SMALL, THIN = "excluded by the recipe", "too small", "too thin"
TRUNCATED, FRAGMENTS, SURPLUS = "truncated", "in fragments", "beyond painter.per_concept"


@dataclass(frozen=True, eq=False)
class Cutout:
    concept: str
    pixels: Pixels
    """RGBA, cropped tight. Clear pixels repeat the object's colours, so resizing leaves no halo."""
    terms: Terms


@dataclass(frozen=True)
class Wanted:
    min_area: int
    per_concept: int
    exclude: frozenset[str]
    only_shareable: bool = False


def concept_name(text: str) -> str:
    return re.sub(r"[\s_-]+", " ", composed(text)).strip().lower()


def shape_fault(mask: Mask, wanted: Wanted) -> str | None:
    area = np.count_nonzero(mask)
    if area < wanted.min_area:
        return SMALL
    box = Box.around(mask)
    if max(box.width, box.height) > _MAX_ASPECT * min(box.width, box.height):
        return THIN
    part_areas = cv2.connectedComponentsWithStats(mask.astype(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    if part_areas.max() < 0.98 * area:
        return FRAGMENTS
    return None if _stands(mask[box.slices]) else "unable to stand"


def _stands(mask: Mask) -> bool:
    """Whether its weight is over its base. A thing photographed aslant would seem to hover."""
    base = np.flatnonzero(mask[-max(1, len(mask) // 10) :].any(axis=0))
    middle = np.average(np.arange(mask.shape[1]), weights=mask.sum(axis=0))
    slack = 0.05 * mask.shape[1]
    return bool(base[0] - slack <= middle <= base[-1] + slack)


def trimmed(rgb: Pixels, alpha: Pixels) -> Pixels:
    """The pixels of a `Cutout`."""
    box = Box.around(alpha >= 128).slices
    opacity = alpha[box].astype(np.float32) / 255
    weighted = np.dstack([rgb[box] * opacity[..., None], opacity])
    if (shrink := _LONGEST_SIDE / max(opacity.shape)) < 1:
        weighted = cv2.resize(weighted, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    spread = cv2.blur(weighted, (max(weighted.shape) // 12 | 1,) * 2)
    colours = np.where(weighted[..., 3:] > 0.5, weighted, spread)
    colours = colours[..., :3] / np.maximum(colours[..., 3:], 1e-4)
    return np.rint(np.dstack([colours, 255 * weighted[..., 3]]).clip(0, 255)).astype(np.uint8)
