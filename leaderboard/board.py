"""A board: a folder with each release's labels, and each entry's raw predictions."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from ..benchmark.coco import write_annotations
from ..benchmark.manifest import Counts
from ..benchmark.predictions import Predictions
from ..benchmark.readers import BoxFormat, folder_of_prompts_around
from ..benchmark.release import Release
from ..benchmark.run import DetectorSettings, as_run, read_predictions
from ..benchmark.samples import Terms
from ..benchmark.scoring import Scorer
from ..benchmark.truth import Truth
from ..benchmark.versions import Identity
from ..core.engine import Progress, silent
from ..core.errors import UserError
from ..core.files import PathLike, digest, file_digest, write_atomic
from ..core.folders import Manifest, kind_of, own_folder, users_files
from ..core.records import Record, read_json, to_json
from .entries import Entry, write_entry

_MAX_NAME = 80


class BoardManifest(Manifest, frozen=True, kw_only=True, tag="board"):
    pass


class BoardRelease(Record, frozen=True):
    identity: Identity
    counts: Counts
    scenes: Terms
    annotations_hash: str


class Track:
    """A board's folder for one release. With its labels there, the board needs no release."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.release = read_json(folder / "release.json", BoardRelease)

    @classmethod
    def start(cls, board: Path, release: Release) -> "Track":
        folder = board / "releases" / release.fingerprint[:16]
        if not (folder / "release.json").exists():
            labels, manifest = folder / "annotations.json", release.manifest
            write_annotations(release, "tight", labels)
            record = BoardRelease(
                release.identity, manifest.counts, manifest.origin.scenes, file_digest(labels)
            )
            write_atomic(folder / "release.json", to_json(record))
        return cls(folder)

    def scorer(self) -> Scorer:
        labels = self.folder / "annotations.json"
        if file_digest(labels) != self.release.annotations_hash:
            raise UserError(
                f"{labels} has changed. Delete release.json beside it, and add an entry again."
            )
        return Scorer(labels)

    def entry_files(self) -> list[Path]:
        return users_files(self.folder / "entries", {".parquet"})

    def entry_file(self, name: str) -> Path:
        """Names that differ only in letter case are one name, as on many file systems."""
        key = name.casefold()
        readable = re.sub(r"[^a-z0-9]+", "-", key).strip("-") or "entry"
        return self.folder / "entries" / f"{readable}-{digest(key.encode())[:8]}.parquet"


def tracks(board: PathLike) -> list[Track]:
    BoardManifest.read(board)
    found = [Track(path.parent) for path in sorted(Path(board).glob("releases/*/release.json"))]
    return sorted(found, key=lambda track: str(track.release.identity))


def add(
    board: PathLike,
    release: PathLike | Release,
    predictions: PathLike,
    *,
    name: str,
    box_format: BoxFormat | None = None,
    replace: bool = False,
    progress: Progress = silent,
) -> Path:
    """Put a run or predictions files on a board, which is started if it is new."""
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not (0 < len(name) <= _MAX_NAME and name.isprintable()):
        raise UserError(f"--name needs 1 to {_MAX_NAME} printable characters.")
    release = Release.open(release)
    run = as_run(predictions)
    if run is None and kind_of(Path(predictions).parent) == "run":
        raise UserError(f"{predictions} is part of a run. Add the whole run: its folder.")
    if run is None and (whole := folder_of_prompts_around(Path(predictions))):
        raise UserError(f"{predictions} is one prompt of several. Add them all: {whole}.")
    per_prompt = read_predictions(run or predictions, Truth.open(release), box_format, progress)
    detector = run.manifest.detector if run else _unnamed_detector(per_prompt)

    with own_folder(board, BoardManifest()) as folder:
        path = Track.start(folder, release).entry_file(name)
        if path.exists() and not replace:
            raise UserError(
                f"{folder} already has '{name}' on {release.identity}. "
                "Choose another name, or pass --replace."
            )
        write_entry(path, Entry(name, release.fingerprint, detector), per_prompt)
    return path


def _unnamed_detector(per_prompt: Sequence[Predictions]) -> DetectorSettings | None:
    """Files tell nothing of their detector but its prompts, if that."""
    if prompts := tuple(each.prompt for each in per_prompt if each.prompt):
        return DetectorSettings(name="files", model=None, precision="unstated", prompts=prompts)
    return None
