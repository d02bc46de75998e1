"""What every format is read into: rows as the file has them, not yet checked."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import UserError
from ..truth import Floats

MAX_ROWS = 50_000_000
MEANING = {
    "xywh": "left, top, width, height",
    "cxcywh": "centre x, centre y, width, height",
    "xyxy": "left, top, right, bottom",
}

Place = Callable[[int], str]
"""From a position among the rows to where a person finds it, such as `boxes.csv, row 7`."""


def check_count(rows: int, path: Path) -> None:
    """Before parsing, which takes many times the memory of a short row."""
    if rows > MAX_ROWS:
        raise UserError(
            f"{path} is over the limit of {MAX_ROWS:,} rows. Keep each image's best 100 boxes."
        )


@dataclass(frozen=True, kw_only=True)
class Rows:
    path: Path
    place: Place
    ids: Sequence[int | str | None] = ()
    """Each row's `image_id`, which may hold a name. Empty if the file has none."""
    names: Sequence[str | None] = ()
    """Each row's file name, stem or path, which outranks its id. Empty if the file has none."""
    boxes: Floats
    scores: Floats
    classes: Callable[[], Sequence[tuple[str, ...]]]
    """Each row's class, as names or numbers. Read only if it is needed."""
    numbering: Mapping[int, str] | None = None
    """What its format takes such a number to mean."""
    layouts: tuple[str, ...] = tuple(MEANING)
    """What the file allows its four numbers to mean: the likeliest first."""
    sizes: Floats | None = None
    """The width and height of each row's image, where the file states them."""
    is_appendable: bool = True
    """Whether a second run can have been written after the first."""


def numbered(path: Path, numbers: Sequence[int] | None = None) -> Place:
    return lambda row: f"{path}, row {row + 1 if numbers is None else numbers[row]}"
