"""Numbers that were written as text, perhaps by a spreadsheet with its country's habits."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from ...core.errors import UserError
from ..truth import Floats
from .rows import Place

_COULD_BE_THOUSANDS = re.compile(r"\s*-?[1-9]\d?[.,]\d{3}\s*")


def read_numbers(columns: Sequence[Sequence[str]], names: Sequence[str], place: Place) -> Floats:
    """A row of numbers for each row of cells. Decimal commas are read if no number has a point."""
    try:
        values = _floats(columns)
    except ValueError:
        values = _with_decimal_commas(columns, names, place)
    # One ordinary fraction, such as a score of 0.9, shows what the mark means in all the others.
    fractions = np.argwhere(np.isfinite(values) & (values != values.round()))
    cells = (columns[int(column)][int(row)] for row, column in fractions)
    if len(fractions) and all(map(_COULD_BE_THOUSANDS.fullmatch, cells)):
        row, column = fractions[0]
        raise UserError(
            f"{place(row)}: {names[column]} is {columns[column][row]!r}, which could have decimals "
            "or a thousands separator.\nWrite numbers without separators, and scores from 0 to 1."
        )
    return values


def _floats(columns: Sequence[Sequence[str]]) -> Floats:
    return np.column_stack([np.fromiter(map(float, it), np.float64, len(it)) for it in columns])


def _with_decimal_commas(
    columns: Sequence[Sequence[str]], names: Sequence[str], place: Place
) -> Floats:
    pointed = columns
    if not any("." in "".join(column) for column in columns):
        pointed = [[cell.replace(",", ".") for cell in column] for column in columns]
    with suppress(ValueError):
        return _floats(pointed)
    row, column = next(
        (row, column)
        for row, cells in enumerate(zip(*pointed, strict=True))
        for column, cell in enumerate(cells)
        if not _is_number(cell)
    )
    cell = columns[column][row].strip()
    cause = "which is no number"
    if re.fullmatch(r"-?\d+([.,'\u2019\s]\d+)+", cell):
        cause = "with a thousands separator, or another decimal mark than other numbers have"
    state = f"is {cell!r}, {cause}" if cell else "is empty"
    raise UserError(
        f"{place(row)}: {names[column]} {state}.\n"
        "Each box needs four numbers and a score, written plainly, such as 1234.5."
    )


def _is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True
