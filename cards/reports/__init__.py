"""`report`: one self-contained page on some detectors, with its figures and tables as files."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ...benchmark.analyses import Assessment
from ...benchmark.cars import CarAssessment
from ...benchmark.evaluating import assess_all
from ...benchmark.readers import BoxFormat
from ...benchmark.releases.release import Release
from ...benchmark.scoring import Settings
from ...core.engine import Progress, Stage, one_by_one, silent
from ...core.errors import UserError
from ...core.files import PathLike
from ...core.folders import Pages, own_folder
from ..rendering import render
from .across import Across
from .assets import Assets
from .cars import CarsView
from .views import DetectorView, ReleaseView


class ReportManifest(Pages, frozen=True, kw_only=True, tag="report"):
    pass


def report(
    runs: PathLike | Sequence[PathLike],
    out: PathLike,
    settings: Settings | None = None,
    *,
    releases: Sequence[PathLike | Release] = (),
    box_format: BoxFormat | None = None,
    progress: Progress = silent,
) -> Path:
    """Score runs or predictions files, and write their report as `out/index.html`.

    `releases` finds those that have moved, or is that of predictions files.
    """
    runs = [runs] if isinstance(runs, str | os.PathLike) else runs
    if not runs:
        raise UserError("A report needs at least one run. Make one with `oddroad detect`.")
    assessments = assess_all(runs, releases, settings, box_format=box_format, progress=progress)
    return write_report(assessments, out, progress)


def write_report(
    assessments: Sequence[Assessment | CarAssessment], out: PathLike, progress: Progress = silent
) -> Path:
    with own_folder(out, ReportManifest()) as folder:
        streets, cars = defaultdict(list), defaultdict(list)
        scored = [each for each in assessments if isinstance(each, Assessment)]
        for view in Stage("Analysing", one_by_one(DetectorView)).collect(
            scored, progress if scored else silent
        ):
            streets[view.release].append(view)
        for each in assessments:
            if isinstance(each, CarAssessment):
                cars[each.scorer].append(each)
        sections, assets = list(map(ReleaseView, streets.values())), Assets()
        values = {"sections": sections, "car_sections": list(map(CarsView, cars.values()))}
        page = render("report.html", **values, across=Across(sections), assets=assets)
        ReportManifest.replace_files(folder, {**assets.files, "index.html": page.encode()})
    return folder / "index.html"
