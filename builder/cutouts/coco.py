"""Cut-outs from photos with a COCO instances file."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import msgspec
import numpy as np
from pycocotools import mask as coco_mask

from ...benchmark.geometry import Box, Mask
from ...benchmark.samples import Terms
from ...core.engine import Stage
from ...core.errors import UserError
from ...core.folders import users_files
from ...core.pictures import Pixels, read_picture
from ...core.records import read_json
from .cutout import (
    EXCLUDED,
    FRAGMENTS,
    HIDDEN,
    SMALL,
    TRUNCATED,
    Cutout,
    Wanted,
    concept_name,
    shape_fault,
    trimmed,
)

_EDGE = 4  # outlines often stop this many pixels short of the photo's edge
_DARKEST = 70  # of 255; a darker object is a bare silhouette in any scene
_MAX_CONTACT = 0.2  # the share of an outline that may run along other objects


class _Photo(msgspec.Struct):
    id: int | str
    file_name: str
    width: int
    height: int
    license: int | str | None = None
    flickr_url: str | None = None


class _Instance(msgspec.Struct):
    id: int | str
    image_id: int | str
    category_id: int | str | None = None
    bbox: tuple[float, ...] = ()
    segmentation: msgspec.Raw = msgspec.Raw(b"null")
    iscrowd: bool | float = False


class _Named(msgspec.Struct):
    id: int | str
    name: str = ""
    url: str = ""


class _Document(msgspec.Struct):
    images: list[_Photo]
    annotations: list[_Instance]
    categories: list[_Named]
    licenses: list[_Named] = []


@dataclass(frozen=True)
class _Candidate:
    concept: str
    instance: _Instance
    photo: _Photo
    neighbours: list[_Instance]
    path: Path
    terms: Terms


def instance_files(folder: Path) -> list[Path]:
    """COCO's own `instances_*.json`, or else any JSON file that starts like a COCO document."""
    files = users_files(folder, {".json"})
    named = [path for path in files if "instances" in path.name.lower()]
    return named or [
        path for path in files if {"images", "annotations"} <= set(_top_level_keys(path))
    ]


def _top_level_keys(path: Path) -> list[str]:
    content = read_json(path, Any)
    return list(content) if isinstance(content, dict) else []


def cut_from_photos(
    documents: Sequence[Path], pictures: Sequence[Path], wanted: Wanted
) -> list[Cutout | str]:
    """For each instance that was looked at, its cut-out or the reason why it has none."""
    by_name = defaultdict(list)
    for path in pictures:
        by_name[path.name.lower()].append(path)

    found: list[Cutout | str] = []
    chosen: dict[Path, list[_Candidate]] = defaultdict(list)
    taken: Counter[str] = Counter()
    listed: set[Path | None] = set()
    for document in documents:
        for each in _candidates(document, by_name, wanted, listed):
            if isinstance(each, str):
                found.append(each)
            elif taken[each.concept] >= wanted.per_concept:
                found.append("beyond painter.per_concept")
            elif fault := _outline_fault(each, wanted):
                found.append(fault)
            else:
                taken[each.concept] += 1
                chosen[each.path].append(each)

    found += ["pictures in no instances file"] * len(set(pictures) - listed)

    def cut(paths: Sequence[Path]) -> Iterator[Cutout | str]:
        for path in paths:
            photo = read_picture(path)
            yield from (_cut(each, photo) for each in chosen[path])

    Stage("Cutting out objects", cut).run(list(chosen), keep=found.extend)
    return found


def _candidates(
    path: Path, by_name: dict[str, list[Path]], wanted: Wanted, listed: set[Path | None]
) -> Iterator[_Candidate | str]:
    """Screen by what the records alone tell, and add the photos that they name to `listed`."""
    document = read_json(path, _Document)
    concepts = {each.id: concept_name(each.name) for each in document.categories}
    licences = {each.id: each.url or each.name for each in document.licenses}
    in_photo = defaultdict(list)
    for instance in sorted(document.annotations, key=lambda each: str(each.id)):
        in_photo[instance.image_id].append(instance)

    for photo in sorted(document.images, key=lambda each: each.file_name):
        file = _find(photo.file_name, by_name, path)
        listed.add(file)
        for instance in in_photo[photo.id]:
            concept = concepts.get(instance.category_id or 0) or "object"
            if concept in wanted.exclude:
                yield EXCLUDED
            elif file is None:
                yield "without their photo"
            elif fault := _record_fault(instance, photo, wanted):
                yield fault
            else:
                terms = Terms(
                    f"{file.name}#{instance.id}",
                    licences.get(photo.license or 0),
                    photo.flickr_url,
                )
                yield _Candidate(concept, instance, photo, in_photo[photo.id], file, terms)


def _find(file_name: str, by_name: dict[str, list[Path]], document: Path) -> Path | None:
    ending = "/" + file_name.replace("\\", "/").lower().removeprefix("./")
    paths = by_name.get(ending.rpartition("/")[2], [])
    for narrower in (
        lambda path: f"/{path.as_posix().lower()}".endswith(ending),
        lambda path: document.parent in path.parents,
        lambda path: path.parent.name.lower() in document.stem.lower(),
    ):
        paths = list(filter(narrower, paths)) or paths
    if len(paths) > 1:
        raise UserError(f"{file_name} in {document} could be {paths[0]} or {paths[1]}. Remove one.")
    return paths[0] if paths else None


def _record_fault(instance: _Instance, photo: _Photo, wanted: Wanted) -> str | None:
    if instance.iscrowd or len(instance.bbox) != 4:
        return "without an outline of their own"
    x, y, width, height = instance.bbox
    if width * height < wanted.min_area:
        return SMALL
    if min(x, y, photo.width - x - width, photo.height - y - height) < _EDGE:
        return TRUNCATED
    return None


def _outline_fault(candidate: _Candidate, wanted: Wanted) -> str | None:
    instance, photo = candidate.instance, candidate.photo
    outline = msgspec.json.decode(instance.segmentation)
    if not outline:
        return "without an outline of their own"
    if isinstance(outline, list) and len(outline) > 1:
        return FRAGMENTS
    window = _box(instance).grown(_EDGE, _EDGE).within(Box(0, 0, photo.width, photo.height))
    mask = _mask(instance, candidate, window)
    if fault := shape_fault(mask, wanted):
        return fault
    if _is_cut_off(mask[Box.around(mask).slices]):
        return TRUNCATED

    others = np.zeros_like(mask)
    for neighbour in candidate.neighbours:
        if neighbour is not instance and _box(neighbour).within(window).area:
            other = _mask(neighbour, candidate, window)
            if (other & mask).sum() < 0.8 * mask.sum():  # not the table that it stands on
                others |= other
    rim = mask & _grown(~mask, 1)
    return HIDDEN if _grown(others, 3)[rim].mean() > _MAX_CONTACT else None


def _is_cut_off(mask: Mask) -> bool:
    """An outline that ends in a long level line was cut by a table, a wall or a picture's frame."""
    return bool(mask[-2 - len(mask) // 30 :].any(axis=0).mean() > 0.7)


def _box(instance: _Instance) -> Box:
    return Box(*map(round, instance.bbox)) if len(instance.bbox) == 4 else Box(0, 0, 0, 0)


def _grown(mask: Mask, pixels: int) -> Mask:
    return cv2.dilate(mask.astype(np.uint8), np.ones((2 * pixels + 1,) * 2, np.uint8)) > 0


def _mask(instance: _Instance, candidate: _Candidate, window: Box) -> Mask:
    photo, api = candidate.photo, coco_mask
    outline: Any = msgspec.json.decode(instance.segmentation)
    try:
        if not isinstance(outline, dict):
            polygons = [each for each in outline or [] if len(each) >= 6]
            if not polygons:
                return np.zeros((window.height, window.width), bool)
            # pycocotools would walk along an edge of any length.
            if (
                not np.abs(np.concatenate(polygons).astype(float)).max()
                < 2 * photo.width + 2 * photo.height
            ):
                raise ValueError("a corner is no number, or far outside its photo")
            outline = api.merge(api.frPyObjects(polygons, photo.height, photo.width))
        elif isinstance(outline["counts"], list):
            outline = api.frPyObjects(outline, photo.height, photo.width)
        if list(outline["size"]) != [photo.height, photo.width]:
            raise ValueError("it has another size than its photo")
        return np.ascontiguousarray(api.decode(outline)[window.slices], bool)
    except (KeyError, TypeError, ValueError) as error:
        raise UserError(
            f"The segmentation of annotation {instance.id} of {candidate.path} is malformed: "
            f"{error}. Mend or remove that annotation."
        ) from error


def _cut(candidate: _Candidate, pixels: Pixels) -> Cutout | str:
    photo = candidate.photo
    if pixels.shape[:2] != (photo.height, photo.width):
        raise UserError(
            f"{candidate.path} is {pixels.shape[1]} × {pixels.shape[0]}, but its outlines were "
            f"drawn on {photo.width} × {photo.height}. Replace the photo, or remove it."
        )
    window = _box(candidate.instance).grown(_EDGE, _EDGE).within(Box(0, 0, *pixels.shape[1::-1]))
    mask = _mask(candidate.instance, candidate, window)
    if np.percentile(pixels[window.slices][mask][::7].max(axis=1), 90) < _DARKEST:
        return "underexposed"
    # Polygons are drawn loosely: round their corners, and pull them in from the old background.
    soft = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 1.5)
    alpha = (np.clip((soft - 0.6) / 0.3, 0, 1) * 255).astype(np.uint8)
    if alpha.max() < 128:
        alpha = mask * np.uint8(255)
    return Cutout(candidate.concept, trimmed(pixels[window.slices], alpha), candidate.terms)
