"""Sources of street scenes: one module for each layout."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ...benchmark.samples import Terms
from ...core.errors import UserError, log
from ...core.files import PathLike, existing_folder
from ...core.models import ModelRef
from ...core.plugins import load_plugin
from ...core.records import Record, settings_from
from ..parts import check_members
from ..recipes import Table
from .choosing import listed, named, of_splits
from .folder import Folder
from .layout import Frame, Instance, Layout, Region, TellsObjectsApart
from .listing import scene_id
from .photos import DEFAULT_SAM, Photos, seems_labelled
from .unread import note_unread

__all__ = [
    "Frame",
    "Instance",
    "Layout",
    "Region",
    "Source",
    "TellsObjectsApart",
    "Terms",
    "open_source",
    "scene_id",
]

BUILT_IN = {
    "comma10k": f"{__name__}.comma10k:Comma10k",
    "camvid": f"{__name__}.camvid:CamVid",
    "folder": f"{__name__}.folder:Folder",
    "lostandfound": f"{__name__}.lostandfound:LostAndFound",
    "cityscapes": f"{__name__}.cityscapes:Cityscapes",
    "nuimages": f"{__name__}.nuimages:NuImages",
    "bdd100k": f"{__name__}.bdd100k:Bdd100k",
    "photos": f"{__name__}.photos:Photos",
}
_LAYOUTS = """Give the folder that holds one of these layouts:
  LostAndFound: leftImg8bit/ and gtCoarse/
  Cityscapes: leftImg8bit/ and gtFine/
  nuImages: samples/ and v1.0-val/, v1.0-train/ or v1.0-mini/
  BDD100K: images/ and labels/
  comma10k: imgs/ and masks/
  CamVid: train/ and trainannot/, and the same for val and test
  your own: images/ and masks/, where a mask has its image's name and the road is white"""
_WITHOUT_LABELS = "To use photos without any labels, add --set source.use=photos."


class Paper(Record, frozen=True):
    """The data set that a recipe was published on, and how many of its frames were kept."""

    layout: str
    frames: int | None = None
    kept: int | None = None


class SourceSettings(Record, frozen=True):
    use: str = "auto"
    splits: tuple[str, ...] | str = ()
    scenes: tuple[str, ...] | str = ()
    sam: str = DEFAULT_SAM
    device: str | None = None
    paper: Paper | None = None
    licence: str | None = None
    credit: str | None = None


@dataclass(frozen=True)
class Source:
    root: Path
    layout: Layout
    terms: Terms
    tiers: list[list[Frame]]
    """The frames to use. A plan takes all of one tier before any of the next."""
    frames: dict[str, Frame]
    """The same, by id."""
    left_out: Counter[str]
    """The other frames, by reason."""
    paper: Paper | None

    @property
    def models(self) -> tuple[ModelRef, ...]:
        return (self.layout.weights.ref,) if isinstance(self.layout, Photos) else ()


def open_source(path: PathLike | None, table: Table) -> Source:
    settings = settings_from(table, SourceSettings, "source.")
    try:
        if path is None:
            raise UserError("This recipe needs --source: a folder of street scenes.")
        root = existing_folder(path, "street scenes")
    except UserError as error:
        raise UserError(f"{error}\n{_download(settings)}".strip()) from None
    layout, frames = _recognise(root, settings)
    _check_names(frames)
    name, paper = layout.terms.name, settings.paper
    if paper and paper.layout != name:
        log.warning(f"This recipe was published on {paper.layout}, and {root} is read as {name}.")

    left_out = Counter(frame.unfit for frame in frames if frame.unfit)
    frames = [frame for frame in frames if not frame.unfit]
    if not frames:
        raise UserError(f"{root} has only frames {' or '.join(left_out)}.")
    if names := listed(settings.scenes):
        tiers, why = [named(frames, names, root)], "not named"
    else:
        tiers, why = of_splits(frames, listed(settings.splits), root), "in other splits"
    used = {frame.id: frame for tier in tiers for frame in tier}
    left_out += Counter({why: len(frames) - len(used)})
    terms = Terms(name, settings.licence, settings.credit).or_else(layout.terms)
    return Source(root, layout, terms, tiers, used, left_out, paper)


def _layout(name: str, settings: SourceSettings) -> Layout:
    kind = load_plugin("source", name, BUILT_IN)
    layout = Photos(settings.sam, settings.device) if kind is Photos else kind()
    check_members(Layout, layout, f"source {name}")
    return layout


def _download(settings: SourceSettings) -> str:
    return (
        getattr(_layout(settings.paper.layout, settings), "download", "") if settings.paper else ""
    )


def _recognise(root: Path, settings: SourceSettings) -> tuple[Layout, list[Frame]]:
    names = [settings.use]
    if guessing := settings.use.lower() == "auto":
        first = [settings.paper.layout] if settings.paper else []
        names = list(dict.fromkeys([*first, *BUILT_IN]))
    for name in names:
        if guessing and name == "photos" and (settings.paper or seems_labelled(root)):
            continue  # a guessed road must not hide a wrong folder
        layout = _layout(name, settings)
        if frames := list(layout.frames(root)):
            if isinstance(layout, Folder | Photos):
                note_unread(root)
            return layout, frames
    if ":" in settings.use:
        raise UserError(
            f"{settings.use} finds no frames in {root}. Check its `frames`, and --source."
        )
    note_unread(root, videos=True)
    lines = f"Found no street scenes with labels in {root}.", _LAYOUTS, _download(settings)
    raise UserError("\n".join(filter(None, (*lines, _WITHOUT_LABELS))))


def _check_names(frames: Iterable[Frame]) -> None:
    seen: dict[str, Frame] = {}
    for frame in frames:
        if frame.id != scene_id(str(frame.id)):
            raise UserError(
                f"The frame's id {frame.id!r} is not safe as a file name. "
                f"Make it with {__name__}.scene_id."
            )
        if (twin := seen.setdefault(frame.id.lower(), frame)) is not frame:
            raise UserError(f"{twin.image} and {frame.image} give one scene name. Rename one.")
