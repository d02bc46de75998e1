"""The photos to learn from, with the masks of their road users: COCO's and BDD100K's."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ....benchmark.geometry import Mask
from ....core.engine import Progress, Stage, one_by_one
from ....core.errors import UserError, log, plural
from ....core.files import PathLike, digest, existing_folder
from ....core.folders import users_files
from ....core.journal import Journal
from ....core.names import composed
from ....core.pictures import SUFFIXES, Pixels, check_fits, read_picture
from ....core.records import Record
from ...cutouts import concept_name
from ...cutouts.instances import Instance, Photo, instance_files, read_photos
from ...sources.bdd100k import Bdd100k
from ...sources.layout import Frame
from ...sources.listing import pictures_at

COCO_CLASSES = {"car", "person", "truck", "bus", "traffic light", "bicycle", "motorcycle"}
BDD_CLASSES = {"rider", "car", "truck", "bus", "train", "motorcycle", "bicycle"}

_COCO_CURE = "Unpack train2017.zip and annotations_trainval2017.zip from cocodataset.org in it."
_BDD_CURE = (
    "Unpack the 10K images and the instance segmentation labels from bdd-data.berkeley.edu in it."
)


@dataclass(frozen=True)
class Labelled:
    id: str
    """Its name, and a stamp that changes with its files' sizes or its outlines."""
    path: Path
    masks: Callable[[], list[Mask]]

    def read(self) -> tuple[Pixels, list[Mask]]:
        pixels, masks = read_picture(self.path), [it for it in self.masks() if it.any()]
        if masks:
            check_fits(self.path, pixels, "The masks are", masks[0].shape)
        return pixels, masks


class _Checked(Record, frozen=True):
    id: str
    objects: int


def list_photos(coco: PathLike | None, bdd100k: PathLike | None) -> list[Labelled]:
    """In an order that depends on nothing but their names. No picture is read yet."""
    if not (coco or bdd100k):
        raise UserError("There is nothing to learn from. Give --coco, --bdd100k or both.")
    photos = _coco(existing_folder(coco, "COCO download")) if coco else []
    photos += _bdd100k(existing_folder(bdd100k, "BDD100K download")) if bdd100k else []
    return sorted({it.id: it for it in photos}.values(), key=lambda it: it.id)


def with_objects(photos: list[Labelled], folder: Path, progress: Progress) -> list[Labelled]:
    """Each is read once, so that a bad file stops the command now, and not after hours."""
    checked: Journal[_Checked] = Journal(folder / "photos.jsonl", _Checked)
    Stage("Checking photos", one_by_one(lambda it: _Checked(it.id, len(it.read()[1]))), 16).run(
        photos, is_done=lambda it: it.id in checked, keep=checked.add, progress=progress
    )
    usable = {it.id for it in checked.current() if it.objects}
    if not (photos := [it for it in photos if it.id in usable]):
        raise UserError("No photo shows a road user with a mask. Give the whole download.")
    return photos


def _id(source: str, files: list[Path], outlines: bytes = b"") -> str:
    sizes = str([path.stat().st_size for path in files]).encode()
    return f"{source}/{composed(files[0].name)}#{digest(sizes + outlines)[:12]}"


def _coco(root: Path) -> list[Labelled]:
    if not (documents := instance_files(root)):
        raise UserError(f"{root} has no COCO instances file. {_COCO_CURE}")
    photos, absent = [], 0
    for photo in read_photos(documents, users_files(root, SUFFIXES)):
        wanted = [
            it
            for it in photo.instances
            if concept_name(photo.category(it)) in COCO_CLASSES and not it.iscrowd
        ]
        if wanted and photo.path:
            name = _id("coco", [photo.path], b"".join(it.segmentation for it in wanted))
            photos.append(Labelled(name, photo.path, partial(_coco_masks, photo, wanted)))
        elif wanted:
            absent += 1
    if not photos:
        classes = ", ".join(sorted(COCO_CLASSES))
        raise UserError(f"{root} has no photo of these classes: {classes}.\n{_COCO_CURE}")
    if absent:
        log.warning(f"{root} lacks {plural(absent, 'photo')} that its labels name: not used.")
    return photos


def _coco_masks(photo: Photo, instances: list[Instance]) -> list[Mask]:
    return [photo.mask(it, photo.frame) for it in instances]


def _bdd100k(root: Path) -> list[Labelled]:
    photos, unmasked = [], 0
    for split in ("train", "val"):
        bitmasks = pictures_at(root, f"labels/ins_seg/bitmasks/{split}")
        for key, image in pictures_at(root, f"images/10k/{split}").items():
            if bitmask := bitmasks.get(key):
                name = _id("bdd100k", [image, bitmask])
                photos.append(Labelled(name, image, partial(_bdd_masks, image, bitmask)))
            else:
                unmasked += 1
    if not photos:
        raise UserError(
            f"{root} has no images/10k with masks in labels/ins_seg/bitmasks.\n{_BDD_CURE}"
        )
    if unmasked:
        log.warning(f"{root} has no bitmask for {plural(unmasked, 'photo')}: not used.")
    return photos


def _bdd_masks(image: Path, bitmask: Path) -> list[Mask]:
    # The first label gives only the size, and the semantic masks may not have been downloaded.
    instances = Bdd100k().instances(Frame("", "", image, (image, bitmask))) or []
    return [it.mask.decode() for it in instances if it.mask and it.concept in BDD_CLASSES]
