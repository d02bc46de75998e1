"""From an author's run or files to an entry."""

from collections.abc import Sequence
from dataclasses import replace as with_fields
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ..benchmark.predictions import Predictions
from ..benchmark.readers import BoxFormat, folder_of_prompts_around
from ..benchmark.releases.release import Release
from ..benchmark.run import DetectorSettings, as_run, read_predictions
from ..benchmark.truth import Truth
from ..core.engine import Progress
from ..core.errors import UserError
from ..core.files import PathLike
from ..core.folders import kind_of
from ..core.records import settings_from
from .entries import About, Entry, EntryFile, encode_entry, without_paths
from .entries.text import check_impersonal, tidy
from .ranking.baselines import BASELINES


def packed(
    release: Release,
    predictions: PathLike,
    *,
    name: str,
    about: About | None,
    account: str | None,
    prompt: str | None,
    box_format: BoxFormat | None,
    progress: Progress,
) -> bytes:
    """The entry's file, which has passed the checks that its reader makes."""
    about = settings_from(msgspec.to_builtins(about or About()), About)
    entry = Entry(tidy(name), release.fingerprint, None, about, account)
    entry.check()
    if entry.name.casefold() in map(str.casefold, BASELINES):
        raise UserError(f"'{entry.name}' is a baseline. Choose another --name.")
    run = as_run(predictions)
    if run is None and kind_of(Path(predictions).parent) == "run":
        raise UserError(f"{predictions} is part of a run. Add the whole run: its folder.")
    if run is None and (whole := folder_of_prompts_around(Path(predictions))):
        raise UserError(f"{predictions} is one prompt of several. Add them all: {whole}.")
    per_prompt = read_predictions(run or predictions, Truth.open(release), box_format, progress)
    if prompt is not None:
        if run or per_prompt[0].prompt:
            raise UserError(f"{predictions} names its prompts itself. Leave out --prompt.")
        per_prompt = [with_fields(per_prompt[0], prompt=prompt)]
    if run and about.precision not in (None, run.manifest.detector.precision):
        raise UserError(f"{predictions} has recorded another precision. Leave out --precision.")
    detector = without_paths(run.manifest.detector) if run else _unnamed(per_prompt)
    entry = replace(entry, detector=detector)
    for text in (entry.name, *entry.prompts):
        check_impersonal("The name or a prompt", text)
    entry.check()
    data = encode_entry(entry, per_prompt)
    EntryFile(Path(predictions).name, data, release.fingerprint, len(release))
    return data


def _unnamed(per_prompt: Sequence[Predictions]) -> DetectorSettings | None:
    """Files tell nothing of their detector but its prompts, if that."""
    if prompts := tuple(each.prompt for each in per_prompt if each.prompt):
        return DetectorSettings(name="files", model=None, precision="unstated", prompts=prompts)
    return None
