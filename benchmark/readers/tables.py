"""Tables with a row for each box: CSV and TSV with a header, and lists of flat JSON objects."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import UserError
from ...core.files import read_text
from ..truth import Floats
from .box_formats import as_xywh
from .columns import Columns, check_one_result, find_columns, role_of
from .numbers import read_numbers
from .rows import Place, Rows, check_count, numbered

_DELIMITERS = ",;\t"
_LINES_BEFORE_HEADER = 20

_Cells = Sequence[Sequence[str]]


def read_table(path: Path) -> Rows:
    """Rows are numbered as a spreadsheet shows them: the header and empty ones count."""
    text = read_text(path)
    check_count(text.count("\n"), path)
    lines = _split(text, _delimiter(text, path), path)
    numbers = [number for number, cells in enumerate(lines, start=1) if "".join(cells).strip()]
    start = next((at for at, it in enumerate(numbers) if _is_header(lines[it - 1])), None)
    # A title may stand above the header, but no box.
    if start is None or any(sum(map(bool, lines[it - 1])) > 4 for it in numbers[:start]):
        raise _no_header(path)
    header, body = lines[numbers[start] - 1], numbers[start + 1 :]
    columns = find_columns(header, f"{path}, row {numbers[start]}")

    headers = [number for number in body if lines[number - 1] == header]
    body = sorted(set(body) - set(headers)) if headers else body
    for number in body:
        if len(lines[number - 1]) != len(header):
            raise UserError(
                f"{path}, row {number} has {len(lines[number - 1])} cells, but the header has "
                f"{len(header)}.\nIs the file cut short, or is there a comma in a number or name? "
                "Write numbers such as 1234.5, and put names in quotes."
            )
    # An image in which nothing was found may have a row with no box.
    body = [it for it in body if lines[it - 1][columns.score] or _has_box(lines[it - 1], columns)]
    rows = _rows(header, columns, [lines[it - 1] for it in body], path, numbered(path, body))
    if headers:
        _check_parts(rows, np.searchsorted(headers, body).tolist())
    return rows


def rows_of_records(records: Sequence[dict[str, Any]], path: Path) -> Rows:
    """A box may be an object of its own, as transformers' pipelines give it."""
    flat = [
        {**it, "box": None, **it["box"]} if isinstance(it.get("box"), dict) else it
        for it in records
    ]
    header = list(dict.fromkeys(key for it in flat for key in it if it[key] is not None))
    cells = [["" if it.get(key) is None else str(it[key]) for key in header] for it in flat]
    rows = _rows(header, find_columns(header, f"{path}, row 1"), cells, path, numbered(path))
    return replace(rows, is_appendable=False)


def _is_header(cells: Sequence[str]) -> bool:
    return len(set(map(role_of, cells)) - {None}) >= 3


def _has_box(cells: Sequence[str], columns: Columns) -> bool:
    return any(cells[at].strip() for at in columns.box)


def _delimiter(text: str, path: Path) -> str:
    for line in islice(io.StringIO(text[: 2**16], newline=""), _LINES_BEFORE_HEADER + 1):
        for delimiter in _DELIMITERS:
            if _is_header(line.split(delimiter)):
                return delimiter
    raise _no_header(path)


def _no_header(path: Path) -> UserError:
    yolo = " For Ultralytics' text files, give their folder." if path.suffix == ".txt" else ""
    return UserError(
        f"{path} does not start with a header that names its columns, such as\n"
        f"file_name,x_min,y_min,x_max,y_max,score\nwith commas, semicolons or tabs.{yolo}"
    )


def _split(text: str, delimiter: str, path: Path) -> list[tuple[str, ...]]:
    # Not strict, which would refuse a space after a quote.
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        lines = list(map(tuple, reader))  # the garbage collector soon stops looking at tuples
    except csv.Error as error:
        raise UserError(f"{path}, line {reader.line_num}: {error}. Is a quote open?") from error
    if reader.line_num > len(lines):
        for number, cells in enumerate(lines, start=1):
            if any("\n" in cell and cell.count(delimiter) >= 4 for cell in cells):
                raise UserError(f"{path}, row {number}: a quote swallows the next rows. Close it.")
    return lines


def _rows(header: Sequence[str], columns: Columns, body: _Cells, path: Path, place: Place) -> Rows:
    def column(position: int) -> list[str]:
        return [cells[position] for cells in body]

    def of_role(role: str) -> list[list[str]]:
        return [[cells[at].strip() for cells in body] for at in columns.by_role.get(role, [])]

    for at, values in zip(columns.by_role.get("result", []), of_role("result"), strict=True):
        check_one_result(header[at], values, place)
    sizes = columns.sizes("image width", "image height") or columns.sizes("width", "height")
    box, names = [column(at) for at in columns.box], [f"`{header[at]}`" for at in columns.box]
    if len(box) == 1:
        box, names = _unpacked(box[0], place), [f"a number in {names[0]}"] * 4
    others = [columns.score, *sizes]
    values = read_numbers(
        box + [column(at) for at in others], names + [f"`{header[at]}`" for at in others], place
    )
    boxes, ids, either = values[:, :4], of_role("id"), of_role("image")
    named = of_role("name") or (either if ids else [])  # beside an id, `image` is a name
    return Rows(
        path=path,
        place=place,
        ids=_as_ids(ids[0]) if ids else either[0] if either else (),
        names=max(named, key=_exactness, default=()),
        boxes=boxes,
        scores=values[:, 4],
        classes=lambda: list(zip([""] * len(body), *of_role("class"), strict=True)),
        layouts=columns.layouts,
        sizes=_image_sizes(values[:, 5:], as_xywh(boxes, columns.layouts[0])) if sizes else None,
    )


def _exactness(names: Sequence[str]) -> tuple[int, int]:
    """A path says more than a file's name, and that more than its folder's."""
    return len(set(names)), sum(map(len, names))


def _unpacked(cells: Sequence[str], place: Place) -> list[list[str]]:
    """A list in one cell, as pandas writes COCO results."""
    boxes = [cell.strip(" []()").replace(", ", " ") for cell in cells]
    parts = [box.split(None if " " in box else ",") for box in boxes]
    for row, numbers in enumerate(parts):
        if len(numbers) != 4:
            raise UserError(f"{place(row)}: the box is {cells[row]!r}. Give four numbers.")
    return [[numbers[side] for numbers in parts] for side in range(4)]


def _as_ids(cells: Sequence[str]) -> list[int | str | None]:
    """Whole numbers as JSON has them. pandas writes 7.0 once a column has had a gap."""
    whole = {it: re.fullmatch(r"(0|[1-9]\d{0,30})([.,]0)?", it) for it in set(cells)}
    ids = {cell: int(match[1]) if match else cell for cell, match in whole.items()}
    return [ids[cell] for cell in cells]


def _image_sizes(stated: Floats, boxes: Floats) -> Floats | None:
    """Beside two corners, `width` and `height` are either the box's own or the image's."""
    return None if np.allclose(stated, boxes[:, 2:], atol=1.5) else stated


def _check_parts(rows: Rows, parts: Sequence[int]) -> None:
    """The header recurs where files were joined, which is harmless if they share no image."""
    part_of: dict[object, int] = {}
    for row, (image, part) in enumerate(zip(rows.names or rows.ids, parts, strict=True)):
        if part_of.setdefault(image, part) != part:
            raise UserError(
                f"{rows.place(row)}: the image {image!r} also has rows under an earlier header. "
                "Was a second run appended?\nKeep the rows of one run."
            )
