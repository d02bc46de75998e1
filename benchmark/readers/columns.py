"""The names that tables give their columns, and what each says about the numbers in it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...core.errors import UserError, some
from .rows import MEANING, Place

# Without letter case, spaces or punctuation, so that `x_min`, `XMin` and `x min` are one.
_NAMES = {
    "name": "filename file filepath path imagename imagefile imagefilename imagepath imgname "
    "imgpath stem",
    "id": "imageid imgid",
    "image": "image img",
    "score": "score scores confidence conf confidencescore probability prob",
    "class": "class classid classname category categoryid categoryname cls label name",
    "result": "prompt model detector run",
    "box": "bbox box",
    "x": "x",
    "y": "y",
    "left": "xmin minx x0 left xtl",
    "top": "ymin miny y0 top ytl",
    "x1": "x1",
    "y1": "y1",
    "right": "xmax maxx x2 right xbr",
    "bottom": "ymax maxy y2 bottom ybr",
    "cx": "cx xc xcenter xcentre centerx centrex",
    "cy": "cy yc ycenter ycentre centery centrey",
    "width": "w width",
    "height": "h height",
    "image width": "imagewidth imgwidth imagew imgw",
    "image height": "imageheight imgheight imageh imgh",
    "third corner": "x3",
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}

# The first whose columns are all there counts.
_BOXES = {
    ("left", "top", "right", "bottom"): ("xyxy",),
    ("x1", "y1", "right", "bottom"): ("xyxy",),
    ("left", "top", "x1", "y1"): ("xyxy",),
    ("left", "top", "width", "height"): ("xywh",),
    ("x1", "y1", "width", "height"): ("xywh",),
    ("cx", "cy", "width", "height"): ("cxcywh",),
    ("x", "y", "width", "height"): ("xywh", "cxcywh"),
    ("box",): tuple(MEANING),
}


@dataclass(frozen=True)
class Columns:
    """Positions in a header."""

    box: list[int]
    """Four, or one that holds a list."""
    layouts: tuple[str, ...]
    score: int
    by_role: dict[str, list[int]]

    def sizes(self, *roles: str) -> list[int]:
        """The columns with these roles, if there is one for each and none is the box's."""
        found = [at for role in roles for at in self.by_role.get(role, [])[:1]]
        return found if len(found) == len(roles) and not set(found) & set(self.box) else []


def role_of(name: str) -> str | None:
    plain = re.sub(r"[\W_]+", "", name.casefold())
    return _ROLES.get(plain) or _ROLES.get(re.sub(r"\Ab?box|\Abb", "", plain))


def find_columns(header: Sequence[str], where: str) -> Columns:
    by_role: dict[str, list[int]] = {}
    for position, name in enumerate(header):
        if role := role_of(name):
            by_role.setdefault(role, []).append(position)

    def lacking(what: str, cure: str) -> UserError:
        listed = some([repr(name) for name in header], shown=12)
        return UserError(f"{where} has no {what} among {listed}.\n{cure}")

    def only(role: str) -> int:
        first, *others = by_role[role]
        if others:
            raise UserError(
                f"{where}: `{header[first]}` and `{header[others[0]]}` mean the same. "
                "Remove or rename the one that is not to be scored."
            )
        return first

    box = next((roles for roles in _BOXES if all(role in by_role for role in roles)), None)
    if box is None or "third corner" in by_role:
        raise lacking(
            "upright box",
            "Name its columns x_min, y_min, x_max, y_max; or left, top, width, height; "
            "or cx, cy, width, height.",
        )
    if "score" not in by_role:
        raise lacking("score", "Add the detector's confidence as `score` or `confidence`.")
    if not by_role.keys() & {"name", "id", "image"}:
        raise lacking(
            "image",
            "Add `file_name` or `image_id`. With supervision, pass it in `custom_data`.",
        )
    return Columns([only(role) for role in box], _BOXES[box], only("score"), by_role)


def check_one_result(column: str, values: Sequence[str], place: Place) -> None:
    """Scored together, several prompts' or models' boxes would be each other's false alarms."""
    if len(set(values)) > 1:
        row = next(row for row, value in enumerate(values) if value != values[0])
        raise UserError(
            f"{place(row)}: `{column}` is {values[row]!r}, but {values[0]!r} before, so the file "
            "seems to hold several results.\nGive each a file of its own; for prompts, in one "
            f"folder. If they are to be scored as one, remove `{column}`."
        )
