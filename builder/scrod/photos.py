"""The source of SCROD: side views of cars, in a subfolder for each type."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from ...core.errors import UserError, log, some
from ...core.files import PathLike, existing_folder, file_digest
from ...core.folders import users_files
from ...core.names import name_below
from ...core.pictures import SUFFIXES, Pixels, read_picture
from ..cutouts import concept_name
from ..sources.unread import note_unread

_LONGEST_SIDE = 1536
_LAYOUT = "Give a folder with side views in a subfolder for each type, such as sedan/ and suv/."


class Photo(NamedTuple):
    name: str
    path: Path
    digest: str

    def read(self) -> Pixels:
        """RGBA if it is a cut-out already."""
        pixels = read_picture(self.path, "RGBA")
        is_cutout = (pixels[..., 3] < 128).any()
        image = Image.fromarray(pixels if is_cutout else pixels[..., :3])
        image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE), Image.Resampling.LANCZOS)
        return np.asarray(image)

    @property
    def faces_left(self) -> bool | None:
        """As its name says, if it ends in `-left` or `-right`."""
        said = re.search(r"[\W_](left|right)\Z", self.path.stem.lower())
        return said[1] == "left" if said else None


def photos_by_type(source: PathLike | None) -> dict[str, list[Photo]]:
    if source is None:
        raise UserError(f"This recipe needs --source. {_LAYOUT}")
    root = existing_folder(source, "cars' photos")
    note_unread(root)
    paths = [
        it for it in users_files(root, SUFFIXES) if not re.search(r"[\W_]mask\Z", it.stem.lower())
    ]
    paths.sort(key=lambda it: name_below(root, it))
    names = [Path(name_below(root, it)) for it in paths]
    if loose := [str(name) for name in names if len(name.parts) == 1]:
        raise UserError(f"{root} has photos of no type: {some(loose)}.\n{_LAYOUT}")
    if not paths:
        raise UserError(f"{root} holds no photos.\n{_LAYOUT}")
    # A folder that holds all the types is passed over, as is any below a type's.
    level = int(len({it.parts[0] for it in names}) == 1 and all(len(it.parts) > 2 for it in names))
    found: dict[str, list[Photo]] = {}
    first: dict[str, Path] = {}
    for name, path in zip(names, paths, strict=True):
        photo = Photo(name.as_posix(), path, file_digest(path))
        if (twin := first.setdefault(photo.digest, name)) != name:  # it could confirm its own error
            log.warning(f"{name} is a copy of {twin}: not used.")
        else:
            found.setdefault(concept_name(name.parts[level]), []).append(photo)
    return dict(sorted(found.items()))
