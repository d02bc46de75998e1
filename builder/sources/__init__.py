"""Sources of street scenes: one module for each layout."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Protocol

from ...benchmark.samples import Terms
from ...core.errors import UserError, log, some
from ...core.files import PathLike, digest, existing_folder, read_bytes
from ...core.folders import users_files
from ...core.pictures import SUFFIXES, Pixels
from ...core.plugins import load_plugin
from ...core.records import Record, settings_from
from ..recipes import Table

BUILT_IN = {
    "comma10k": f"{__name__}.comma10k:Comma10k",
    "camvid": f"{__name__}.camvid:CamVid",
    "folder": f"{__name__}.folder:Folder",
}


class Region(IntEnum):
    """The values of a scene's region map."""

    OTHER = 0
    ROAD = 1
    OBJECT = 2
    """A real road user or obstacle."""
    KEEP_CLEAR = 3
    """The bonnet, poles and whatever else an inserted object must not cover."""


@dataclass(frozen=True)
class Frame:
    """A scene's files, not yet read."""

    id: str
    group: str
    image: Path
    labels: tuple[Path, ...]

    def files_hash(self) -> str:
        return digest("".join(digest(read_bytes(it)) for it in (self.image, *self.labels)).encode())


class Layout(Protocol):
    terms: Terms

    def frames(self, root: Path) -> list[Frame]:
        """The frames in `root`; none if it has another layout."""
        ...

    def regions(self, frame: Frame) -> Pixels:
        """A `Region` for each pixel."""
        ...


class SourceSettings(Record, frozen=True):
    use: str = "auto"
    licence: str | None = None
    credit: str | None = None


@dataclass(frozen=True)
class Source:
    root: Path
    layout: Layout
    frames: dict[str, Frame]
    terms: Terms


def open_source(path: PathLike, table: Table) -> Source:
    settings = settings_from(table, SourceSettings, "source.")
    root = existing_folder(path, "street scenes")
    for name in BUILT_IN if settings.use == "auto" else [settings.use]:
        layout: Layout = load_plugin("source", name, BUILT_IN)()
        if frames := layout.frames(root):
            terms = Terms(layout.terms.name, settings.licence, settings.credit).or_else(
                layout.terms
            )
            return Source(root, layout, _by_id(frames), terms)
    raise UserError(
        f"Found no street scenes in {root}. Give the folder that holds one of these layouts:\n"
        "  comma10k: imgs/ and masks/\n"
        "  CamVid: train/ and trainannot/, and the same for val and test\n"
        "  your own: images/ and masks/, where a mask has its image's name and the road is white"
    )


def scene_id(name: str) -> str:
    """A name that is safe in a file name, and the same on every system."""
    return re.sub(r"[^\w+-]+", "_", unicodedata.normalize("NFC", name)).lstrip("+-")[:150] or "_"


def pictures_in(folder: Path | None) -> dict[str, Path]:
    """Pictures by their path below `folder`, in lower case and without the suffix."""
    pictures: dict[str, Path] = {}
    if folder is None:
        return pictures
    for path in users_files(folder, SUFFIXES):
        key = unicodedata.normalize("NFC", path.relative_to(folder).with_suffix("").as_posix())
        if (twin := pictures.setdefault(key.lower(), path)) != path:
            raise UserError(f"{twin} and {path} have the same name. Rename or remove one.")
    return pictures


def masks_of(images: dict[str, Path], folder: Path | None) -> dict[str, Path]:
    """The masks in `folder`, by their image's key. Those that belong to no image are noted."""
    masks, strays = {}, []
    for key, path in pictures_in(folder).items():
        if (key := key if key in images else key.removesuffix("_mask")) in images:
            masks[key] = path
        else:
            strays.append(str(path))
    if strays and images:
        log.warning(f"No PNG, JPEG or other readable image goes with {some(strays)}: not used.")
    return masks


def with_masks(images: Path, masks: Path) -> list[tuple[str, Path, Path]]:
    """Each image's key, file and mask. A missing mask is named when its frame is read."""
    pictures = pictures_in(images)
    found = masks_of(pictures, masks)
    return [
        (key, image, found.get(key) or masks / image.relative_to(images).with_suffix(".png"))
        for key, image in pictures.items()
    ]


def _by_id(frames: Iterable[Frame]) -> dict[str, Frame]:
    seen: dict[str, Frame] = {}
    for frame in frames:
        if (twin := seen.setdefault(frame.id.lower(), frame)) is not frame:
            raise UserError(f"{twin.image} and {frame.image} give one scene name. Rename one.")
    return {frame.id: frame for frame in seen.values()}
