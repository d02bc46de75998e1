"""`report`: one self-contained page on some detectors, with its figures and tables as files."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from ...benchmark.analyses import Assessment, assess_all
from ...benchmark.readers import BoxFormat
from ...benchmark.release import Release
from ...benchmark.scoring import Settings
from ...core.engine import Progress, Stage, one_by_one, silent
from ...core.errors import UserError
from ...core.files import PathLike, write_atomic
from ...core.folders import Manifest, own_folder
from ..rendering import render
from .across import Across
from .assets import Assets
from .views import DetectorView, ReleaseView


class ReportManifest(Manifest, frozen=True, kw_only=True, tag="report"):
    files: tuple[Annotated[str, Meta(pattern=r"\A\w+/[\w-]+\.\w+\Z")], ...] = ()
    """The figures and tables, which the next report in this folder replaces."""


def report(
    runs: PathLike | Sequence[PathLike],
    out: PathLike,
    settings: Settings | None = None,
    *,
    releases: Sequence[PathLike | Release] = (),
    box_format: BoxFormat | None = None,
    progress: Progress = silent,
) -> Path:
    """Write `out/index.html`. `releases` finds moved ones, or is that of predictions files."""
    runs = [runs] if isinstance(runs, str | os.PathLike) else runs
    if not runs:
        raise UserError("A report needs at least one run. Make one with `oddroad detect`.")
    assessments = assess_all(runs, releases, settings, box_format=box_format, progress=progress)
    return write_report(assessments, out, progress)


def write_report(
    assessments: Sequence[Assessment], out: PathLike, progress: Progress = silent
) -> Path:
    with own_folder(out, ReportManifest()) as folder:
        by_release = defaultdict(list)
        for view in Stage("Analysing", one_by_one(DetectorView)).collect(assessments, progress):
            by_release[view.release].append(view)
        sections, assets = [ReleaseView(views) for views in by_release.values()], Assets()
        page = render("report.html", sections=sections, across=Across(sections), assets=assets)

        for name in set(ReportManifest.read(folder).files) - assets.files.keys():
            (folder / name).unlink(missing_ok=True)
        ReportManifest(files=tuple(assets.files)).write(folder)
        for name, content in {**assets.files, "index.html": page.encode()}.items():
            write_atomic(folder / name, content)
    return folder / "index.html"
