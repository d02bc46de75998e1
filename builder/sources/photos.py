"""One's own photos with no labels at all: SAM finds the road."""

import re
import threading
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ...benchmark.samples import Terms
from ...core.devices import best_precision, pick_device
from ...core.errors import log, plural, require_extra, some
from ...core.files import subfolder
from ...core.folders import users_files
from ...core.models import Weights
from ...core.names import name_below
from ...core.pictures import SUFFIXES, Pixels, read_picture
from .folder import own_frame, regions_around
from .layout import Frame
from .listing import pictures_in, subfolders

if TYPE_CHECKING:
    from ..sam import Sam

DEFAULT_SAM = "facebook/sam-vit-base"

_LABELLED = re.compile(r"masks?|labels?|annotations?|.*annot|gtfine|gtcoarse|leftimg8bit|v1\.0-.*")
_WITHIN_DATA_SET = re.compile(r"/(samples/cam_\w+|images/100?k)(/.*)?\Z", re.IGNORECASE)


class Photos:
    terms = Terms("photos")

    def __init__(self, sam: str = DEFAULT_SAM, device: str | None = None) -> None:
        self._model, self._device = sam, device
        self._lock = threading.Lock()

    @cached_property
    def weights(self) -> Weights:
        require_extra("build")
        return Weights.find(self._model)

    def frames(self, root: Path) -> list[Frame]:
        folder = subfolder(root, {"images", "imgs"}) or root
        frames = [own_frame(image, folder, ()) for image in pictures_in(folder).values()]
        if frames:
            log.info(f"The photos in {folder} have no masks: {self.weights.ref.id} finds the road.")
            _note_outside(folder, root)
        return frames

    def regions(self, frame: Frame) -> Pixels:
        from .roads import find_road

        picture = read_picture(frame.image)
        with self._lock:
            road = find_road(self._sam, picture)
        return regions_around(road)

    @cached_property
    def _sam(self) -> "Sam":
        from ..sam import Sam
        from .roads import SIDE

        device = pick_device(self._device)
        return Sam(self.weights, device, best_precision(device), SIDE)


def _note_outside(folder: Path, root: Path) -> None:
    if others := [it for it in users_files(root, SUFFIXES) if not it.is_relative_to(folder)]:
        log.warning(
            f"Only {folder} is read, and not {plural(len(others), 'picture')} beside it: "
            f"{some([name_below(root, it) for it in others])}. Move those that you want into it."
        )


def seems_labelled(root: Path) -> bool:
    """Whether a data set's labels lie in or beside `root`, as when it is one level off."""
    below = {path.parent.relative_to(root) for path in users_files(root, (*SUFFIXES, ".json"))}
    names = {name for folder in below for name in folder.parts}
    names |= {folder.name for folder in subfolders(root.resolve().parent)}
    if within := _WITHIN_DATA_SET.search(path := root.resolve().as_posix()):
        names |= {folder.name for folder in subfolders(Path(path[: within.start() + 1]))}
    names |= {name for name in root.resolve().parts if name.lower() == "leftimg8bit"}
    return any(_LABELLED.fullmatch(name.lower()) for name in names)
