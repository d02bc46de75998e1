"""The prompt that a file or folder is named after."""

import re
from pathlib import Path

from ...core.files import is_litter
from ..detectors import PROMPTS

# Words that say what a file is, who made it or which part it is, and not what was asked for.
_NO_PROMPT_WORDS = (
    "annotations bbox coco detect detections dets labels metrics out output outputs pred predict "
    "prediction predictions preds result results run runs summary truth "
    "baseline detr dino fcos mdetr model omdet ours owlvit rcnn retinanet yolo "
    "backup batch best chunk combined copy exp final last merged new old part rank shard split "
    "test val valid validation"
)


def name_of(path: Path) -> str:
    return path.name if path.is_dir() else path.stem


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", text.casefold()))


_STANDARD = {
    words: prompt
    for number, prompt in enumerate(PROMPTS, start=1)
    for words in (_words(prompt), (f"p{number}",))
}


def standard_prompt(path: Path) -> str | None:
    """One of the paper's five: by its number, or by its words with anything between them."""
    return _STANDARD.get(_words(name_of(path)))


def prompt_of(path: Path) -> str | None:
    """None for a name that reads more like a shard's, a model's or a date."""
    if standard := standard_prompt(path):
        return standard
    name = name_of(path)
    words = set(_words(name))
    if not words or re.search(r"\d", name) or words & set(_NO_PROMPT_WORDS.split()):
        return None
    return " ".join(name.replace("_", " ").split())


def folder_of_prompts_around(path: Path) -> Path | None:
    """The folder in which `path` is, or is the output for, one of several standard prompts."""
    path = path.resolve()
    own = path.parent if path.name.casefold() in ("labels", "predictions.json") else path
    if not (own.exists() and standard_prompt(own)):
        return None
    prompts = {standard_prompt(it) for it in own.parent.iterdir() if not is_litter(it.name)}
    return own.parent if len(prompts - {None}) > 1 else None
