"""A board as a static site."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import msgspec

from ..benchmark.detectors import PROMPTS
from ..benchmark.scoring.resampling import MEANING
from ..cards import render, tables
from ..cards.rendering import static
from ..core.engine import Progress, silent
from ..core.errors import UserError, log
from ..core.files import PathLike
from ..core.folders import Pages, own_folder
from ..core.records import to_json
from .board import Board
from .entries.text import slug
from .hub.mirror import Restore, opened
from .ranking import CarStanding, Standing, Table, rank
from .ranking.cache import tidy_cache
from .ranking.overall import Overall, overall

# Format 1's columns keep their places.
_FIRST = ("name", "release", "rank", "auprc", "auprc_low", "auprc_high", "worst_auprc")
_FIRST += ("worst_prompt", "ap", "ap50", "ar", "recall_at_1fp")
_COLUMNS = [*dict.fromkeys([*_FIRST, *Standing.__struct_fields__, *CarStanding.__struct_fields__])]


class SiteManifest(Pages, frozen=True, kw_only=True, tag="site"):
    format: int = 2


def build(
    board: PathLike, out: PathLike, *, restore: Restore | None = None, progress: Progress = silent
) -> list[Any]:
    """Score every entry of a folder or of `hf://OWNER/NAME`, and write the site.

    It returns a `Standing` for each; on SCROD, a `CarStanding`.
    """
    with opened(board, restore, progress) as own, own_folder(out, SiteManifest()) as folder:
        tidy_cache()
        scored = [rank(own, track, progress) for track in own.tracks]
        SiteManifest.replace_files(folder, _files(own, scored))
    for table in scored:
        for fault in table.bad:
            log.warning(f"{table.track.identity}: {fault}")
    return _lines(scored)


def _files(board: Board, scored: Sequence[Table]) -> dict[str, bytes]:
    by_release = {table.track.identity.fingerprint: table for table in scored}
    if lacking := [it[:12] for it in board.settings.overall if it not in by_release]:
        raise UserError(
            f"The board's settings.json names a release that it lacks: {lacking[0]}. "
            "Name the overall table's again: oddroad leaderboard init BOARD --overall REL ..."
        )
    named = [by_release[it] for it in board.settings.overall]
    means = overall(named)
    shared = {"settings": board.settings, "tables": scored, "slug": slug, "meaning": MEANING}

    def page(template: str, root: str = "", **values: object) -> bytes:
        return render(f"{template}.html", **shared, root=root, **values).encode()

    files = {
        "index.html": page("board", overall=means, named=named),
        "submit.html": page("site-submit", prompts=PROMPTS),
        "site.js": static("site.js"),
        "leaderboard.csv": _csv(_lines(scored)),
        "leaderboard.json": _json(scored, named, means),
    }
    detectors = defaultdict[str, list[tuple[Table, int]]](list)
    for table in scored:
        if len(table.entries) > 1:
            files[f"compare/{table.track.key}.html"] = page("site-compare", "../", table=table)
        for at, each in enumerate(table.entries):
            detectors[slug(each.line.name)].append((table, at))
    for name, places in detectors.items():
        files[f"detectors/{name}.html"] = page("site-detector", "../", places=places)
    return files


def _lines(scored: Sequence[Table]) -> list[Standing | CarStanding]:
    return [each.line for table in scored for each in table.entries]


def _json(scored: Sequence[Table], named: Sequence[Table], means: Sequence[Overall]) -> bytes:
    unreadable = [
        {"release": str(table.track.identity), "file": it.file, "cause": it.cause}
        for table in scored
        for it in table.bad
    ]
    return to_json(
        {
            "entries": _lines(scored),
            "overall": {"releases": [it.track.identity for it in named], "entries": means},
            "baselines": [each.line for table in scored for each in table.baselines],
            "unreadable": unreadable,
        }
    )


def _csv(lines: Sequence[Standing | CarStanding]) -> bytes:
    rows = [msgspec.structs.asdict(it) | {"links": " ".join(it.links)} for it in lines]
    return tables.Table(_COLUMNS, [[row.get(it) for it in _COLUMNS] for row in rows]).csv()
