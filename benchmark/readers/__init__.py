"""Reading the predictions files that detectors' authors have: one module for each format."""

from pathlib import Path

from ...core.errors import UserError
from ...core.files import read_bytes
from ..predictions import Predictions
from ..truth import Truth
from .box_formats import BoxFormat
from .coco_results import parse_results

__all__ = ["BoxFormat", "parse_results", "read_files"]


def read_files(path: Path, truth: Truth, box_format: BoxFormat | None) -> list[Predictions]:
    """The predictions for each prompt."""
    if path.is_dir() or path.suffix.lower() in (".csv", ".txt", ".tsv"):
        raise UserError(f"{path} is neither a run nor a COCO results file in JSON. Give one.")
    return [parse_results(read_bytes(path), path, truth, None, box_format)]
