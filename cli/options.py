"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
RELEASE = "A release: a folder, or hf://OWNER/NAME@v1.0.0."
ReleasePath = Annotated[str, Argument(metavar="REL", help=RELEASE)]
OwnScenes = Annotated[
    Path | None,
    Option("--source", metavar="DIR", help="Your download of the scenes, if REL has patches only."),
]
PREDICTIONS = "A run, a JSON or CSV file, Ultralytics' output, or a folder of these by prompt."
PredictionsPath = Annotated[Path, Argument(metavar="PREDICTIONS", help=PREDICTIONS)]
Objects = Annotated[
    Path | None,
    Option(metavar="DIR", help="RGBA cut-outs, or photos with a COCO instances file."),
]
Source = Annotated[
    Path | None,
    Option(
        metavar="DIR",
        help="Street scenes: LostAndFound, nuImages, Cityscapes, BDD100K, comma10k, CamVid, or "
        "your own photos, with or without road masks. For SCROD, side views of cars by type.",
    ),
]
Overrides = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a recipe's setting.")
]
Device = Annotated[str | None, Option(help="cpu, cuda, cuda:1, mps. By default, the best.")]
Workers = Annotated[
    int | None, Option(metavar="N", help="Processes on this machine. By default, one for each GPU.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Work on this Dask cluster, which sees your files.")
]
Precision = Literal["fp32", "bf16", "fp16"]

DETECTOR = "A name from `oddroad detectors`, hf:MODEL_ID, or module:attribute."
Prompts = Annotated[
    list[str] | None, Option("--prompt", help="Once for each. By default, the paper's five.")
]
DetectorModel = Annotated[
    str | None, Option(metavar="ID_OR_DIR", help="Other weights: a Hub id, a folder or a file.")
]
DetectorPrecision = Annotated[
    Precision, Option(case_sensitive=False, help="Half precision is faster, and moves scores.")
]

BoxFormat = Annotated[
    Literal["xywh", "xyxy", "cxcywh", "xywh-normalised", "xyxy-normalised", "cxcywh-normalised"]
    | None,
    Option(
        case_sensitive=False,
        metavar="FORMAT",
        help="A file's boxes: xywh (COCO), xyxy or cxcywh. Add -normalised for fractions.",
    ),
]
Protocol = Annotated[
    Literal["oddroad", "paper"],
    Option(case_sensitive=False, help="`paper` gives figures comparable with the paper's."),
]
Labels = Annotated[
    Literal["tight", "paper"] | None,
    Option(case_sensitive=False, help="The label set. By default, the protocol's."),
]
Iou = Annotated[float, Option(help="A hit overlaps its object by more than this.")]
Threshold = Annotated[float, Option(help="TP, FP and FN count boxes with at least this score.")]
