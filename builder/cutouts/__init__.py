"""The objects that `--objects` holds: RGBA cut-outs, or photos with a COCO instances file."""

from collections import Counter
from pathlib import Path

from ...core.errors import UserError, log, plural, some
from ...core.files import existing_folder
from ...core.folders import users_files
from ...core.pictures import SUFFIXES
from ..sources.unread import note_unread
from .coco import cut_from_photos
from .cutout import Cutout, Wanted, concept_name
from .instances import instance_files
from .rgba import read_rgba

__all__ = ["Cutout", "Wanted", "concept_name", "load_cutouts"]


def load_cutouts(folder: Path, wanted: Wanted) -> list[Cutout]:
    """The usable cut-outs, by concept."""
    pictures = users_files(existing_folder(folder, "objects"), SUFFIXES)
    if documents := instance_files(folder):
        found = cut_from_photos(documents, pictures, wanted)
    else:
        note_unread(folder)
        found = read_rgba(folder, pictures, wanted)
    cutouts = [each for each in found if isinstance(each, Cutout)]
    faults = Counter(each for each in found if isinstance(each, str))
    left_out = ", ".join(f"{count:,} {fault}" for fault, count in faults.most_common())
    if not cutouts:
        kind = "its COCO instances" if documents else "RGBA cut-outs, as it has no COCO file"
        raise UserError(
            f"{folder}, read as {kind}, has no usable object{f': {left_out}' if faults else ''}.\n"
            "Give RGBA pictures of whole objects with a clear margin, or the folder that holds "
            f"both photos and instances file. An object needs {wanted.min_area:,} pixels "
            "(painter.min_area)."
        )
    concepts = sorted({each.concept for each in cutouts})
    log.info(
        f"Using {plural(len(cutouts), 'cut-out')} of {plural(len(concepts), 'concept')} "
        f"({some(concepts)})." + (f" Left out: {left_out}." if faults else "")
    )
    return sorted(cutouts, key=lambda each: (each.concept, each.terms.name))
