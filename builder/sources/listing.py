"""Finding a source's folders and files, however they were unpacked and spelt."""

import os
import re
from pathlib import Path

from ...core.errors import UserError, log, some
from ...core.files import is_litter, subfolder
from ...core.folders import users_files
from ...core.names import composed, name_below
from ...core.pictures import SUFFIXES


def unpacked(root: Path, path: str) -> list[Path]:
    """The folders at the lower-case `path` below `root`, or below an archive's own folder there."""
    found = [root, *subfolders(root)]
    for name in path.split("/"):
        found = [child for parent in found if (child := subfolder(parent, {name}))]
    return list({each.resolve(): each for each in found}.values())


def subfolders(folder: Path) -> list[Path]:
    """Less hidden ones, and those that we may not enter, such as a disk's `lost+found`."""
    names = sorted(entry.name for entry in os.scandir(folder) if entry.is_dir())
    paths = (folder / name for name in names if name[0] != "." and not is_litter(name))
    return [path for path in paths if os.access(path, os.R_OK | os.X_OK)]


def scene_id(name: str) -> str:
    """A name that is safe in a file name, and the same on every system."""
    return re.sub(r"[^\w+-]+", "_", composed(name)).lstrip("+-")[:150] or "_"


def pictures_in(folder: Path | None) -> dict[str, Path]:
    """Pictures by their path below `folder`, in lower case and without the suffix."""
    pictures: dict[str, Path] = {}
    if folder is None:
        return pictures
    for path in users_files(folder, SUFFIXES):
        key = name_below(folder, path.with_suffix(""))
        if (twin := pictures.setdefault(key.lower(), path)) != path:
            raise UserError(f"{twin} and {path} have the same name. Rename or remove one.")
    return pictures


def pictures_at(root: Path, path: str) -> dict[str, Path]:
    """The pictures of all folders that are `unpacked` at `path`."""
    return {key: it for each in unpacked(root, path) for key, it in pictures_in(each).items()}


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
