"""A board as a static site."""

import msgspec

from ..cards import render
from ..cards.tables import Table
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
        rows = [msgspec.structs.astuple(each) for each in standings]
        write_atomic(folder / "leaderboard.csv", Table(Standing.__struct_fields__, rows).csv())
        write_atomic(folder / "index.html", render("board.html", tables=tables).encode())
    return standings
