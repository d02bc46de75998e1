"""Which of a source's frames a recipe asks for."""

from collections.abc import Sequence
from pathlib import Path

from ...core.errors import UserError, log
from ...core.names import composed
from .layout import Frame


def listed(names: Sequence[str] | str) -> list[str]:
    """A setting that is a list, or words between commas."""
    parts = names.split(",") if isinstance(names, str) else names
    return list(dict.fromkeys(filter(None, map(str.strip, parts))))


def of_splits(frames: list[Frame], splits: list[str], root: Path) -> list[list[Frame]]:
    present = sorted({frame.split for frame in frames if frame.split})
    if not (splits and present):
        return [frames]
    wanted = list(dict.fromkeys(map(str.lower, splits)))
    if not set(wanted) & set(present) or set(wanted) - {"train", "val", "test", "mini", *present}:
        raise UserError(
            f"The recipe takes the splits {', '.join(splits)}, and {root} has {', '.join(present)}."
            f"\nAdd the missing one, or choose others: --set source.splits={','.join(present)}"
        )
    if "mini" not in present and (absent := set(wanted) - {"mini", *present}):
        log.warning(f"{root} lacks the split {', '.join(sorted(absent))}, which the recipe takes.")
    return [[frame for frame in frames if frame.split == split] for split in wanted]


def named(frames: list[Frame], names: list[str], root: Path) -> list[Frame]:
    """A scene goes by its id, or by its image's name or path."""
    by_id = {frame.id.lower(): frame for frame in frames}
    chosen = {}
    for name in map(composed, names):
        ending = "/" + name.replace("\\", "/").lower().lstrip("./")
        matches = [by_id[name.lower()]] if name.lower() in by_id else []
        matches = matches or [it for it in frames if _ends_with(it.image, ending)]
        if len(matches) != 1:
            count, examples = ("several scenes", matches) if matches else ("no scene", frames)
            raise UserError(
                f"{root} has {count} '{name}'. Give a scene's id, such as {examples[0].id}."
            )
        chosen[matches[0].id] = matches[0]
    return list(chosen.values())


def _ends_with(image: Path, ending: str) -> bool:
    path = composed(image.absolute().as_posix()).lower()
    return path.endswith(ending) or path.removesuffix(image.suffix.lower()).endswith(ending)
