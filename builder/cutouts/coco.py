"""Cutting whole, unhidden objects out of photos by their outlines."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from ...benchmark.geometry import Box, Mask
from ...benchmark.samples import Terms
from ...benchmark.sharing.licences import hub_id
from ...core.engine import Stage
from ...core.names import composed
from ...core.pictures import check_fits, read_picture
from .cutout import (
    EXCLUDED,
    FRAGMENTS,
    SMALL,
    SURPLUS,
    TRUNCATED,
    Cutout,
    Wanted,
    concept_name,
    shape_fault,
    trimmed,
)
from .instances import Instance, Photo, read_photos

_EDGE = 4  # outlines often stop this many pixels short of the photo's edge
_DARKEST = 70  # of 255; a darker object is a bare silhouette in any scene
_MAX_CONTACT = 0.2  # the share of an outline that may run along other objects


def cut_from_photos(
    documents: Sequence[Path], pictures: Sequence[Path], wanted: Wanted
) -> list[Cutout | str]:
    """For each instance, its cut-out or the reason why it has none."""
    found: list[Cutout | str] = []
    chosen: dict[Photo, list[Instance]] = defaultdict(list)
    taken: Counter[str] = Counter()
    unlisted: set[Path | None] = set(pictures)
    for photo in read_photos(documents, pictures):
        unlisted.discard(photo.path)
        for instance in photo.instances:
            concept = _concept(instance, photo)
            if fault := (
                _record_fault(instance, photo, wanted)
                or (taken[concept] >= wanted.per_concept and SURPLUS)
                or _outline_fault(instance, photo, wanted)
            ):
                found.append(fault)
            else:
                taken[concept] += 1
                chosen[photo].append(instance)
    found += ["pictures in no instances file"] * len(unlisted)

    def cut(photos: Sequence[Photo]) -> list[Cutout | str]:
        return [each for photo in photos for each in _cut(photo, chosen[photo])]

    return found + Stage("Cutting out objects", cut).collect(list(chosen))


def _concept(instance: Instance, photo: Photo) -> str:
    return concept_name(photo.category(instance)) or "object"


def _window(instance: Instance, photo: Photo) -> Box:
    return instance.box.grown(_EDGE, _EDGE).within(photo.frame)


def _record_fault(instance: Instance, photo: Photo, wanted: Wanted) -> str | None:
    """What shows without drawing the outline."""
    if _concept(instance, photo) in wanted.exclude:
        return EXCLUDED
    if wanted.only_shareable and photo.licence and not hub_id(photo.licence):
        return "under a licence that forbids sharing"
    if photo.path is None:
        return "without their photo"
    if instance.iscrowd or len(instance.bbox) != 4:
        return "without an outline of their own"
    x, y, width, height = instance.bbox
    if width * height < wanted.min_area:
        return SMALL
    if min(x, y, photo.frame.width - x - width, photo.frame.height - y - height) < _EDGE:
        return TRUNCATED
    return None


def _outline_fault(instance: Instance, photo: Photo, wanted: Wanted) -> str | None:
    outline = instance.outline()
    if not outline:
        return "without an outline of their own"
    if isinstance(outline, list) and len(outline) > 1:
        return FRAGMENTS
    window = _window(instance, photo)
    mask = photo.mask(instance, window)
    if fault := shape_fault(mask, wanted):
        return fault
    if _is_cut_off(mask[Box.around(mask).slices]):
        return TRUNCATED

    others = np.zeros_like(mask)
    for neighbour in photo.instances:
        if neighbour is not instance and neighbour.box.within(window).area:
            other = photo.mask(neighbour, window)
            if (other & mask).sum() < 0.8 * mask.sum():  # not the table that it stands on
                others |= other
    rim = mask & _grown(~mask, 1)
    return "partly hidden" if _grown(others, 3)[rim].mean() > _MAX_CONTACT else None


def _is_cut_off(mask: Mask) -> bool:
    """An outline that ends in a long level line was cut by a table, a wall or a picture's frame."""
    return bool(mask[-2 - len(mask) // 30 :].any(axis=0).mean() > 0.7)


def _grown(mask: Mask, pixels: int) -> Mask:
    return cv2.dilate(mask.astype(np.uint8), np.ones((2 * pixels + 1,) * 2, np.uint8)) > 0


def _cut(photo: Photo, instances: Sequence[Instance]) -> Iterator[Cutout | str]:
    assert photo.path, "instances without their photo are never chosen"
    pixels, frame = read_picture(photo.path), photo.frame
    check_fits(photo.path, pixels, "The outlines were drawn on", (frame.height, frame.width))
    for instance in instances:
        window = _window(instance, photo)
        rgb, mask = pixels[window.slices], photo.mask(instance, window)
        if np.percentile(rgb[mask][::7].max(axis=1), 90) < _DARKEST:
            yield "underexposed"
            continue
        # Polygons are drawn loosely: round their corners, and pull them in from the background.
        soft = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 1.5)
        alpha = (np.clip((soft - 0.6) / 0.3, 0, 1) * 255).astype(np.uint8)
        if alpha.max() < 128:
            alpha = mask * np.uint8(255)
        terms = Terms(f"{composed(photo.path.name)}#{instance.id}", photo.licence, photo.address)
        yield Cutout(_concept(instance, photo), trimmed(rgb, alpha), terms)
