"""What a folder of predictions is: Ultralytics' output, or a file or folder for each prompt."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...core.errors import UserError, log, some
from ...core.files import is_litter, subfolder
from ...core.folders import kind_of, users_files
from ..detectors import PROMPTS
from ..predictions import Predictions
from .images import Images
from .prompt_names import name_of, prompt_of, standard_prompt
from .yolo_text import is_note

TABLES = {".csv", ".tsv", ".txt"}
_SUFFIXES = {".json", *TABLES}
_JOIN = "Join the parts of one result into one file, with each row's image."
_NAME = "For prompts, name them p1 to p5, or by the prompt's words."


def sources(folder: Path, images: Images) -> dict[str | None, Path]:
    """For each prompt, a file or a folder of text files."""
    parts = _parts(folder, images)
    if parts == [folder]:
        return {None: folder}
    if any(map(_is_output, parts)) or (len(parts) == 1 and prompt_of(parts[0]) is None):
        return {None: _single(parts, images)}
    if of_images := [it for it in parts if images.knows(name_of(it)) and not standard_prompt(it)]:
        raise UserError(
            f"{folder} seems to have a file for each image: {_list(of_images)}.\n{_JOIN}"
        )

    by_prompt: dict[str, Path] = {}
    for part in parts:
        if (prompt := prompt_of(part)) is None:
            raise UserError(
                f"{folder} holds {_list(parts)}, and {part.name} is named after no prompt. Are "
                f"they shards, or several runs?\nGive the one to score. {_JOIN} {_NAME}"
            )
        if prompt not in PROMPTS and _is_empty(part):
            raise UserError(
                f"{part} is empty. Remove it; or, if it is for a prompt that found nothing, put "
                "an empty folder `labels` in it."
            )
        if (other := by_prompt.setdefault(prompt, part)) != part:
            raise UserError(f"{other} and {part} are both for '{prompt}'. Keep one.")
    order = [*(it for it in PROMPTS if it in by_prompt), *sorted(by_prompt.keys() - set(PROMPTS))]
    if tuple(order) != PROMPTS:
        listed = some([f"'{prompt}'" for prompt in order])
        log.warning(f"{folder} is read as results for {listed}, not for the paper's five prompts.")
    return {prompt: _single([by_prompt[prompt]], images) for prompt in order}


def check_not_shards(folder: Path, per_prompt: Sequence[Predictions]) -> None:
    """Prompts are run on the same images, and shards on different ones."""
    if len(per_prompt) == 1:
        return
    covered = [np.unique(each.image) for each in per_prompt if len(each)]
    if len(covered) > 1 and np.bincount(np.concatenate(covered)).max() == 1:
        # Under the paper's names, a prompt that found nothing is likelier than an empty shard.
        if len(covered) < len(per_prompt) and all(it.prompt in PROMPTS for it in per_prompt):
            return
        raise UserError(
            f"No image has boxes in two of the results in {folder}, so they seem to be shards of "
            f"one, and not one for each prompt.\n{_JOIN} If they are prompts, score each alone."
        )


def _single(parts: Sequence[Path], images: Images) -> Path:
    """The one result that these are, or hold."""
    if len(parts) == 2 and all(map(_is_output, parts)):
        # Ultralytics writes its JSON anew each time, and always with confidences.
        parts = [it for it in parts if it.is_file()]
        log.info(f"Reading {parts[0]}, and not the text files beside it.")
    if len(parts) > 1:
        raise UserError(
            f"{parts[0].parent} holds {_list(parts)}, where one result is expected.\n"
            f"Give the one to score. {_JOIN}"
        )
    (part,) = parts
    if not part.is_dir() or _is_empty(part):
        return part
    inner = _parts(part, images)
    return part if inner == [part] else _single(inner, images)


def _parts(folder: Path, images: Images) -> list[Path]:
    """What may be predictions in a folder: the folder itself, if they are its text files."""
    children = _children(folder)
    kinds = {it: kind_of(it) for it in children if it.is_dir()}
    if runs := [str(it) for it, kind in kinds.items() if kind == "run"]:
        raise UserError(f"{folder} is no run, but holds one. Give {some(runs, ' or ')}.")
    children = [it for it in children if kinds.get(it) != "report"]
    texts = [it for it in children if it.suffix.lower() == ".txt" and not is_note(it, images)]
    parts = [it for it in children if it.suffix.lower() != ".txt" and _may_be_predictions(it)]
    if any(map(_is_output, parts)):
        parts = [it for it in parts if _is_output(it) or standard_prompt(it) or not _is_empty(it)]
    label = next((it for it in texts if images.knows(it.stem)), None)
    if label and parts:
        raise UserError(
            f"{folder} holds text files for images, such as {label.name}, but also "
            f"{_list(parts)}.\nGive the one file to score, or a folder with the text files alone."
        )
    if not label:
        parts += filter(standard_prompt, texts)
    is_labels = folder.name.casefold() == "labels" and not any(map(standard_prompt, parts))
    if (texts and not parts) or (is_labels and all(map(Path.is_dir, parts))):
        return [folder]
    if not parts:
        raise UserError(
            f"{folder} is no run, and holds no predictions in JSON, CSV or text files.\n"
            "Ultralytics writes them with save_json=True, or save_txt=True and save_conf=True."
        )
    return parts


def _children(folder: Path) -> list[Path]:
    try:
        children = sorted(folder.iterdir(), key=str)
    except OSError as error:
        raise UserError(f"Cannot read {folder}: {error.strerror}. Check the path.") from error
    return [it for it in children if it.name[0] != "." and not is_litter(it.name)]


def _may_be_predictions(path: Path) -> bool:
    """A prompt's folder may be empty, or have an empty `labels`, if nothing was found."""
    if not path.is_dir():
        return path.suffix.lower() in _SUFFIXES
    if standard_prompt(path) or _is_output(path) or subfolder(path, {"labels"}):
        return True
    return _is_empty(path) or bool(users_files(path, _SUFFIXES))


def _is_empty(path: Path) -> bool:
    return path.is_dir() and not _children(path)


def _is_output(path: Path) -> bool:
    return path.name.casefold() == ("labels" if path.is_dir() else "predictions.json")


def _list(paths: Sequence[Path]) -> str:
    return some([path.name for path in paths])
