"""`evaluate`, and its steps `detect`, `score` and `report`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..core.errors import UserError
from . import completing, options, output, results
from .releases import open_release


def evaluate(
    path: options.ReleasePath,
    out: Annotated[Path, Option(metavar="DIR", help="Where run/ and report/ go.")],
    predictions: Annotated[
        Path | None, Argument(metavar="[PREDICTIONS]", help=options.PREDICTIONS)
    ] = None,
    detector: Annotated[
        str | None,
        Option(metavar="NAME", help=options.DETECTOR, autocompletion=completing.detectors),
    ] = None,
    prompts: options.Prompts = None,
    model: options.DetectorModel = None,
    precision: options.DetectorPrecision = "fp32",
    device: options.Device = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    box_format: options.BoxFormat = None,
    source: options.OwnScenes = None,
    as_json: options.Json = False,
) -> None:
    """From a detector or its predictions to scores and a report. Repeat it to resume it.

    Example: oddroad evaluate hf://me/roads@v1.0.0 --detector owlv2 --out result

    Example: oddroad evaluate rel runs/detect/predict --out result
    """
    if (detector is None) == (predictions is None):
        raise UserError(
            "Give either PREDICTIONS or --detector NAME. `oddroad detectors` lists those."
        )
    if predictions and (prompts or model or device or precision != "fp32"):
        raise UserError("--prompt, --model, --precision and --device go with --detector.")
    import msgspec

    from .. import benchmark
    from ..cards.reports import write_report

    with redirect_stdout(sys.stderr), output.progress() as progress:
        release = open_release(path, source, progress)
        found = predictions or benchmark.detect(
            release,
            str(detector),
            out / "run",
            prompts=prompts,
            model=model,
            precision=precision,
            device=device,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
        assessment = benchmark.assess(found, release, box_format=box_format)
        page = write_report([assessment], out / "report", progress)
    if as_json:
        output.as_json({**msgspec.structs.asdict(assessment.scores), "report": str(page)})
    else:
        results.show_scores(assessment.scores)
        output.result(f"\nReport: {page}")
        entry = [
            path,
            predictions or out / "run",
            *(["--box-format", box_format] if box_format else []),
        ]
        output.next_step("leaderboard", "submit", "hf://OWNER/BOARD", *entry, "--name", "NAME")


def detect(
    path: options.ReleasePath,
    detector: Annotated[
        str, Option(metavar="NAME", help=options.DETECTOR, autocompletion=completing.detectors)
    ],
    out: Annotated[Path, Option(metavar="RUN", help="The run to start or to continue.")],
    prompts: options.Prompts = None,
    model: options.DetectorModel = None,
    precision: options.DetectorPrecision = "fp32",
    device: options.Device = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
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
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
    if as_json:
        output.as_json(run.manifest)
    else:
        output.result(f"{out}: {run.manifest.detector.name} on {run.manifest.release}, finished.")
        output.next_step("score", path, out)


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
    runs: Annotated[
        list[Path], Argument(metavar="RUN...", help="Runs on one release or more, or predictions.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Where index.html goes.")],
    releases: Annotated[
        list[str] | None,
        Option("--release", metavar="REL", help="One that has moved, or that of the predictions."),
    ] = None,
    protocol: options.Protocol = "oddroad",
    labels: options.Labels = None,
    iou: options.Iou = 0.5,
    threshold: options.Threshold = 0.1,
    box_format: options.BoxFormat = None,
    source: options.OwnScenes = None,
    as_json: options.Json = False,
) -> None:
    """Write one HTML page on where detectors are blind, with its figures and tables as files.

    Example: oddroad report owlvit-run detr-run --out report

    Example: oddroad report predictions.json --release rel --out report
    """
    from .. import benchmark, cards

    settings = benchmark.Settings(protocol=protocol, labels=labels, iou=iou, threshold=threshold)
    with output.progress() as progress:
        known = [open_release(path, source, progress) for path in releases or ()]
        page = cards.report(
            runs, out, settings, releases=known, box_format=box_format, progress=progress
        )
    if as_json:
        output.as_json({"report": str(page)})
    else:
        output.result(f"Report: {page}")
