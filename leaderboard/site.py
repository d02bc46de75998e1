"""A board as a static site."""

import csv
import io
from collections.abc import Sequence

import msgspec

from ..cards import render
from ..core.engine import Progress, silent
from ..core.files import PathLike, write_atomic
from ..core.folders import Manifest, own_folder
from ..core.records import to_json
from .board import tracks
from .ranking import Standing, rank


class SiteManifest(Manifest, frozen=True, kw_only=True, tag="site"):
    pass


def build(board: PathLike, out: PathLike, *, progress: Progress = silent) -> list[Standing]:
    """Score every entry, and write `index.html`, `leaderboard.csv` and `leaderboard.json`."""
    releases = [track for track in tracks(board) if track.entry_files()]
    with own_folder(out, SiteManifest()) as folder:
        tables = [rank(track, progress) for track in releases]
        standings = [each for table in tables for each in table.standings]
        write_atomic(folder / "leaderboard.json", to_json({"entries": standings}))
        write_atomic(folder / "leaderboard.csv", _csv(standings).encode())
        write_atomic(folder / "index.html", render("board.html", tables=tables).encode())
    return standings


def _csv(standings: Sequence[Standing]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(Standing.__struct_fields__)
    writer.writerows(map(_as_cell, msgspec.structs.astuple(each)) for each in standings)
    return text.getvalue()


def _as_cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
