"""`demo`: the whole path, from scenes to a leaderboard."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ..core.errors import UserError, require_extra
from . import options, output
from .standings import show_standings

_SAMPLES = 48
_DETECTORS = {"owlvit": "OWL-ViT", "detr": "DETR"}


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where all goes.")] = Path("oddroad-demo"),
    source: options.Source = None,
    objects: options.Objects = None,
    as_json: options.Json = False,
) -> None:
    """Build a small benchmark, run two real detectors on it, and write a report and a board.

    With no options it draws its own scenes, and downloads only the detectors (0.8 GB).

    Example: oddroad demo

    Example: oddroad demo --source comma10k --objects coco --out real-demo
    """
    require_extra("detect")
    from .. import benchmark, builder, cards, leaderboard
    from ..core.folders import Manifest, own_folder

    class DemoManifest(Manifest, frozen=True, kw_only=True, tag="demo"):
        pass

    with own_folder(out, DemoManifest()), output.progress() as progress:
        settings, name = [], None
        if source is None:
            output.note(
                "These scenes are drawn, not photographed: their scores say nothing of real roads. "
                "For real ones, pass --source and --objects.",
                "yellow",
            )
            source, name = builder.draw_scenes(out / "scenes", progress=progress), "drawn-demo"
            settings += [
                "source.licence=CC0-1.0",
                "source.credit=drawn by oddroad, not photographed",
            ]
        if objects is None:
            objects = builder.draw_objects(out / "objects")
            settings += ["painter.licence=CC0-1.0", f"painter.credit={builder.OBJECTS_CREDIT}"]

        recipe = builder.load_recipe("paste", [f"per_scene={_SAMPLES}", *settings])
        work, frozen = out / "work", out / "release"
        built = builder.build(
            recipe, work, source=source, objects=objects, limit=_SAMPLES, progress=progress
        )
        if not frozen.exists():
            builder.release(work, frozen, version="1.0.0", name=name, progress=progress)
        elif built.made:
            raise UserError(f"{frozen} is from an earlier demo. Choose a new folder with --out.")
        release = benchmark.Release(frozen)
        benchmark.verify(release, progress=progress)
        benchmark.export_coco(release, out / "coco", progress=progress)

        runs = []
        for detector, title in _DETECTORS.items():
            run = benchmark.detect(release, detector, out / "runs" / detector, progress=progress)
            leaderboard.add(out / "board", release, run, name=title, replace=True, verified=True)
            runs.append(run)
        report = cards.report(runs, out / "report", progress=progress)
        standings = leaderboard.build(out / "board", out / "site", progress=progress)

    site = out / "site" / "index.html"
    if as_json:
        output.as_json({"report": str(report), "leaderboard": str(site), "entries": standings})
    else:
        output.result("")
        show_standings(standings)
        output.result(f"\nReport:      {report}\nLeaderboard: {site}")
