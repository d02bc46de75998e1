"""The figures and tables that a page shows, collected as files."""

import re
from itertools import count

from ..drawing import Drawing
from ..tables import Table


class Assets:
    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}

    def figure(self, drawing: Drawing) -> str:
        path = self._free("figures", drawing.title, ".svg") + ".svg"
        self.files[path] = bytes(drawing)
        return path

    def table(self, table: Table, name: str) -> str:
        """The path of both its files, less their suffixes."""
        stem = self._free("tables", name, ".csv")
        self.files |= {f"{stem}.csv": table.csv(), f"{stem}.tex": table.latex()}
        return stem

    def _free(self, folder: str, title: str, suffix: str) -> str:
        name = re.sub(r"[^a-z0-9]+", "-", title.lower())[:120].strip("-")
        stems = (f"{folder}/{name}" + (f"-{number}" if number > 1 else "") for number in count(1))
        return next(stem for stem in stems if stem + suffix not in self.files)
