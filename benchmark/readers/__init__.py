"""Reading the predictions files that detectors' authors have: one module for each format."""

from pathlib import Path

from ...core.errors import UserError
from ...core.files import read_bytes
from ..predictions import Predictions
from ..truth import Truth
from .box_formats import BoxFormat, check_known
from .checking import checked
from .coco_results import parse_results, read_json_rows
from .folders import TABLES, check_not_shards, sources
from .images import Images
from .prompt_names import folder_of_prompts_around
from .tables import read_table
from .yolo_text import read_labels

__all__ = ["BoxFormat", "folder_of_prompts_around", "parse_results", "read_files"]

_NOT_READ = {".gz", ".jsonl", ".npy", ".npz", ".parquet", ".pkl", ".pt", ".xls", ".xlsx", ".zip"}


def read_files(path: Path, truth: Truth, box_format: BoxFormat | None) -> list[Predictions]:
    """The predictions for each prompt; one, without a prompt, unless a folder names some."""
    check_known(box_format)
    images = Images(truth)
    by_prompt = sources(path, images) if path.is_dir() else {None: path}
    per_prompt = [_read(it, images, prompt, box_format) for prompt, it in by_prompt.items()]
    check_not_shards(path, per_prompt)
    return per_prompt


def _read(
    path: Path, images: Images, prompt: str | None, box_format: BoxFormat | None
) -> Predictions:
    suffix = path.suffix.lower()
    if path.is_dir():
        return read_labels(path, images, prompt, box_format)
    if suffix in _NOT_READ:
        raise UserError(
            f"{path}: {suffix} files are not read. Unpack it, or save it as CSV or a JSON list."
        )
    rows = read_table(path) if suffix in TABLES else read_json_rows(read_bytes(path), path, images)
    return checked(rows, images.find(rows), images.truth, prompt, box_format)
