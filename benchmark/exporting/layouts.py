"""COCO, YOLO and Parquet. The same call again continues an unfinished export."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ...core.engine import Progress, Stage, one_by_one, silent
from ...core.files import PathLike, digest, inside, write_atomic
from ...core.folders import Manifest, own_folder
from ...core.pictures import encode_jpeg, encode_png
from ...core.records import to_json
from ..releases.coco import ANNOTATION_FILES, write_annotations
from ..releases.release import Release
from ..samples import Sample
from .selecting import WHOLE, Splits, select

_JPEG_QUALITY = 95
_UNFINISHED = ".unfinished"


class ExportManifest(Manifest, frozen=True, kw_only=True, tag="export"):
    layout: str
    fingerprint: str
    suffix: str = ".png"
    selection: str | None = None
    """A hash of the samples, if they are not all."""

    def binding(self) -> dict[str, object]:
        names = {"layout": self.layout, "release": self.fingerprint}
        return {**names, "images": self.suffix, "samples": self.selection or "all"}


@dataclass(frozen=True)
class Frames:
    """A release's whole images, as files."""

    release: Release
    jpeg: bool = False

    @property
    def suffix(self) -> str:
        return ".jpg" if self.jpeg else ".png"

    def encode(self, sample: Sample) -> bytes:
        pixels = self.release.image(sample)
        return encode_jpeg(pixels, _JPEG_QUALITY) if self.jpeg else encode_png(pixels)

    def write(self, folder: Path, samples: Iterable[Sample], progress: Progress) -> None:
        _write_each("Writing images", folder, self.suffix, self.encode, samples, progress)


def export_coco(
    release: PathLike | Release,
    out: PathLike,
    *,
    missed_by: PathLike | None = None,
    jpeg: bool = False,
    progress: Progress = silent,
) -> Path:
    """Write a release as `images/` and a COCO file for each label set.

    With `missed_by`, a run, only the images that it misses: in `train/` and `val/`.
    """
    with _export("coco", release, out, missed_by, jpeg) as (folder, frames, splits):
        for split, samples in splits.items():
            own = folder if split == WHOLE else inside(folder, split)
            frames.write(inside(own, "images"), samples.values(), progress)
            for labels, name in ANNOTATION_FILES.items():  # last, so that they vouch for the images
                write_annotations(frames.release, labels, own / name, samples, frames.suffix)
    return folder


def export_yolo(
    release: PathLike | Release,
    out: PathLike,
    *,
    missed_by: PathLike | None = None,
    jpeg: bool = False,
    progress: Progress = silent,
) -> Path:
    """Write a release in Ultralytics' layout.

    That cannot say "ignore this", so crowd boxes and controls stay out.
    """
    with _export("yolo", release, out, missed_by, jpeg) as (folder, frames, splits):

        def rows(sample: Sample) -> bytes:
            _, _, across, down = frames.release.scenes[sample.scene].frame
            return "".join(
                f"0 {(x + w / 2) / across:.8f} {(y + h / 2) / down:.8f} "
                f"{w / across:.8f} {h / down:.8f}\n"
                for x, y, w, h in (label.box for label in sample.objects)
            ).encode()

        for split, samples in splits.items():
            scored = [sample for sample in samples.values() if not sample.control]
            images, labels = (inside(folder, f"{it}/{split}") for it in ("images", "labels"))
            frames.write(images, scored, progress)
            _write_each("Writing labels", labels, ".txt", rows, scored, progress)
        # Ultralytics wants both keys. Without `path`, it starts from this file's folder.
        train = "images/train" if "train" in splits else "null"
        lines = f"train: {train}\nval: images/{list(splits)[-1]}\nnames:\n  0: object\n"
        write_atomic(folder / "data.yaml", lines.encode())
    return folder


def export_parquet(
    release: PathLike | Release,
    out: PathLike,
    *,
    missed_by: PathLike | None = None,
    jpeg: bool = False,
    progress: Progress = silent,
) -> Path:
    """Write a release as Parquet shards in `data/`, which `datasets.load_dataset` reads."""
    from .parquet import Shard, frame_shards

    with _export("parquet", release, out, missed_by, jpeg) as (folder, frames, splits):
        shards = [it for split, own in splits.items() for it in frame_shards(frames, split, own)]
        # `datasets` takes whatever shards it finds, so they appear together.
        data, hidden = inside(folder, "data"), inside(folder, _UNFINISHED)
        if not all((folder / shard.path).exists() for shard in shards):
            hidden.mkdir(exist_ok=True)
            if data.exists():
                data.rename(hidden / data.name)
            Stage("Writing shards", one_by_one(partial(Shard.write, folder=hidden)), threads=1).run(
                shards, is_done=lambda shard: (hidden / shard.path).exists(), progress=progress
            )
            (hidden / data.name).rename(data)
        shutil.rmtree(hidden, ignore_errors=True)
    return folder


@contextmanager
def _export(
    layout: str, release: PathLike | Release, out: PathLike, missed_by: PathLike | None, jpeg: bool
) -> Iterator[tuple[Path, Frames, Splits]]:
    frames = Frames(Release.open(release), jpeg)
    splits = select(frames.release, missed_by)
    chosen = None if WHOLE in splits else digest(to_json([list(it) for it in splits.values()]))[:12]
    manifest = ExportManifest(
        layout=layout,
        fingerprint=frames.release.fingerprint,
        suffix=frames.suffix,
        selection=chosen,
    )
    with own_folder(out, manifest) as folder:
        yield folder, frames, splits


def _write_each(
    label: str,
    folder: Path,
    suffix: str,
    content: Callable[[Sample], bytes],
    samples: Iterable[Sample],
    progress: Progress,
) -> None:
    def path(sample: Sample) -> Path:
        return folder / f"{sample.id}{suffix}"

    def write(sample: Sample) -> None:
        write_atomic(path(sample), content(sample))

    stage = Stage(label, one_by_one(write), batch_size=8)
    by_scene = sorted(samples, key=lambda sample: sample.scene)  # so that each is decoded once
    stage.run(by_scene, is_done=lambda sample: path(sample).exists(), progress=progress)
