"""Each row's class by name, for SCROD. A number is read only where its format says how."""

import numpy as np

from ...core.errors import UserError
from ..coco_classes import CAR, class_name
from .rows import Rows


def class_names(rows: Rows) -> np.ndarray:
    cells = rows.classes()
    names = {each: _name(each, rows) for each in set(cells)}
    if unnamed := {each for each, name in names.items() if name is None}:
        row = next(row for row, each in enumerate(cells) if each in unnamed)
        raise UserError(
            f"{rows.place(row)} names no class, or has a number whose meaning is not known.\n"
            "On SCROD the class decides: give each row its name as `label`, such as 'car'."
        )
    found = np.array([names[each] for each in cells], object)
    if not all(map(_words, names)) and (found == CAR).sum() <= (found == "bicycle").sum():
        raise UserError(
            f"{rows.path} has no more cars than bicycles. Are its classes not COCO's, or counted "
            "otherwise?\nGive each row its class's name as `label`."
        )
    return found


def _words(cells: tuple[str, ...]) -> list[str]:
    return [it for it in cells if it and not it.replace(".", "").isdecimal()]


def _name(cells: tuple[str, ...], rows: Rows) -> str | None:
    if words := _words(cells):
        return class_name(words[0])
    numbers = [int(float(it)) for it in cells if it]
    return rows.numbering.get(numbers[0]) if numbers and rows.numbering else None
