"""`detect`, `score` and `report`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from . import options, output, results
from .releases import open_release


def detect(
    path: options.ReleasePath,
    detector: Annotated[str, Option(metavar="NAME", help="owlvit, detr, or module:attribute.")],
    out: Annotated[Path, Option(metavar="RUN", help="The run to start or to continue.")],
    prompts: Annotated[
        list[str] | None, Option("--prompt", help="Once for each. By default, the paper's five.")
    ] = None,
    model: Annotated[
        str | None, Option(metavar="ID_OR_DIR", help="Other weights for this detector.")
    ] = None,
    precision: Annotated[
        options.Precision,
        Option(case_sensitive=False, help="Half precision is faster, and moves scores."),
    ] = "fp32",
    device: options.Device = None,
    source: options.OwnScenes = None,
    as_json: options.Json = False,
) -> None:
    """Run a detector over a release. Repeat the command to resume it.

    Example: oddroad detect rel --detector owlvit --out run
    """
    from .. import benchmark

    with redirect_stdout(sys.stderr), output.progress() as progress:  # a detector may print
        run = benchmark.detect(
            open_release(path, source, progress),
            detector,
            out,
            prompts=prompts,
            model=model,
            precision=precision,
            device=device,
            progress=progress,
        )
    if as_json:
        output.as_json(run.manifest)
    else:
        output.result(f"{out}: {run.manifest.detector.name} on {run.manifest.release}, finished.")
        output.note(f"Next: oddroad score {output.quoted(path)} {output.quoted(out)}")


def score(
    truth: Annotated[str, Argument(metavar="TRUTH", help="A release, or a COCO annotation file.")],
    predictions: options.PredictionsPath,
    protocol: options.Protocol = "oddroad",
    labels: options.Labels = None,
    iou: options.Iou = 0.5,
    threshold: options.Threshold = 0.1,
    box_format: options.BoxFormat = None,
    source: options.OwnScenes = None,
    as_json: options.Json = False,
) -> None:
    """Score predictions, whatever their classes, with 95% intervals.

    Example: oddroad score rel run
    """
    from .. import benchmark

    settings = benchmark.Settings(protocol=protocol, labels=labels, iou=iou, threshold=threshold)
    with output.progress() as progress:
        whole = open_release(truth, source, progress) if source else truth
        scores = benchmark.score(
            whole, predictions, settings, box_format=box_format, progress=progress
        )
    (output.as_json if as_json else results.show_scores)(scores)


def report(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Runs, on one release or more.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where index.html goes.")],
    releases: Annotated[
        list[str] | None, Option("--release", metavar="REL", help="A release that has moved.")
    ] = None,
    protocol: options.Protocol = "oddroad",
    labels: options.Labels = None,
    iou: options.Iou = 0.5,
    threshold: options.Threshold = 0.1,
    as_json: options.Json = False,
) -> None:
    """Write one HTML page with scores, curves, and pictures of hits and misses.

    Example: oddroad report owlvit-run detr-run --out report
    """
    from .. import benchmark, cards

    settings = benchmark.Settings(protocol=protocol, labels=labels, iou=iou, threshold=threshold)
    with output.progress() as progress:
        page = cards.report(runs, out, settings, releases=releases or (), progress=progress)
    if as_json:
        output.as_json({"report": str(page)})
    else:
        output.result(f"Report: {page}")
