"""Tables for a page, a spreadsheet and a paper. Users' text stays text in each."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass

Cell = str | int | float | None

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "–": "--",
    "°": r"\textdegree{}",
} | {letter: f"\\{letter}" for letter in "#$%&_{}"}


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    text_columns: int = 1

    def shown(self) -> list[list[str]]:
        return [[_shown(cell) for cell in row] for row in self.rows]

    def csv(self) -> bytes:
        text = io.StringIO()
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows(map(_as_spreadsheet_cell, row) for row in (self.headings, *self.rows))
        return text.getvalue().encode()

    def latex(self) -> bytes:
        """A tabular, for the package booktabs."""
        head, *rows = (
            " & ".join(map(latex_text, row)) + r" \\" for row in (self.headings, *self.shown())
        )
        columns = "l" * self.text_columns + "r" * (len(self.headings) - self.text_columns)
        lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *rows]
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""]).encode()


def latex_text(text: str) -> str:
    return "".join(_LATEX.get(letter, letter) for letter in re.sub(r"\s+", " ", text))


def _shown(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.3f}"
    return f"{cell:,}" if isinstance(cell, int) else cell or ""


def _as_spreadsheet_cell(cell: Cell) -> Cell:
    """A spreadsheet would run text that starts like a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula and not re.fullmatch(r"-[0-9]+(\.[0-9]+)?", str(cell)) else cell
