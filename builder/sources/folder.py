"""One's own scenes: `images/`, `masks/` and, if there are any, `objects/`."""

from pathlib import Path

import cv2
import numpy as np

from ...benchmark.geometry import Mask
from ...benchmark.samples import Terms
from ...core.errors import UserError
from ...core.files import subfolder
from ...core.pictures import Pixels, open_picture
from .layout import Frame, Region
from .listing import masks_of, scene_id, with_masks


class Folder:
    terms = Terms("folder")

    def frames(self, root: Path) -> list[Frame]:
        images, masks = subfolder(root, {"images", "imgs"}), subfolder(root, {"masks"})
        if not (images and masks):
            return []
        pairs = with_masks(images, masks)
        objects = masks_of({key: image for key, image, _ in pairs}, subfolder(root, {"objects"}))
        frames = []
        for key, image, mask in pairs:
            real = objects.get(key)
            frames.append(own_frame(image, images, (mask, real) if real else (mask,)))
        return frames

    def regions(self, frame: Frame) -> Pixels:
        road, *given = map(_read_mask, frame.labels)
        if road[0].mean() > 0.5:
            raise UserError(
                f"{frame.labels[0]} has road along its top edge, so it seems to be inverted or "
                "turned. Save it upright, with the road as white on black."
            )
        if given and given[0].shape != road.shape:
            raise UserError(f"{frame.labels[1]} and {frame.labels[0]} differ in size. Resize one.")
        return regions_around(road, *given)


def own_frame(image: Path, folder: Path, labels: tuple[Path, ...]) -> Frame:
    """Its drive is its first subfolder."""
    name = image.relative_to(folder).with_suffix("")
    return Frame(scene_id(name.as_posix()), scene_id(name.parts[0]), image, labels)


def regions_around(road: Mask, objects: Mask | None = None) -> Pixels:
    objects = _standing_on(road) if objects is None else objects
    return np.select([objects, road], [Region.OBJECT, Region.ROAD]).astype(np.uint8)


def mask_channels(path: Path) -> np.ndarray:
    """Rows × columns × channels, all 0 where the mask is black or clear."""
    image = open_picture(path)
    if image.mode in ("1", "L") or image.mode.startswith("I"):
        channels = np.asarray(image).astype(np.uint16)[..., None]
    else:
        channels = np.asarray(image.convert("RGBA").convert("RGBa"))  # clear pixels turn black
        only_alpha = channels[..., 3].min() == 0 and not channels[..., :3].any()
        channels = channels[..., 3:] if only_alpha else channels[..., :3]
    if image.format == "JPEG":
        channels = (np.rint(channels / 51) * 51).astype(np.uint8)  # less its ringing
    return channels


def _read_mask(path: Path) -> Mask:
    """Black or clear is outside. Any one other colour is inside, and its edges may be soft."""
    channels = mask_channels(path)
    edges = cv2.morphologyEx(channels, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    strength, unevenness = (
        np.maximum.reduce(cv2.split(each)) for each in (channels, np.atleast_3d(edges))
    )
    colours = channels[(unevenness == 0) & (strength > 0)]
    if (colours != colours[:1]).any():
        raise UserError(
            f"{path} has several classes, and which is meant cannot be told. "
            "Save it as white on black."
        )
    return strength > (colours[0].max() if len(colours) else strength.max()) / 2


def _standing_on(road: Mask) -> Mask:
    """Whatever stands on the road hides some of it, and so bites into its outline."""
    if not road.any():
        return road
    hull = np.zeros(road.shape, np.uint8)
    cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(road.view(np.uint8))), 1)
    sliver = np.ones((max(3, len(road) // 60) | 1,) * 2, np.uint8)
    bites = cv2.morphologyEx(hull & ~road, cv2.MORPH_OPEN, sliver) > 0
    road_below = np.logical_or.accumulate(road[::-1])[::-1]  # the bonnet has none
    return bites & road_below
