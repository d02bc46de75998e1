"""`release`: freeze a workspace into a folder that never changes."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ..benchmark.release import Counts, Identity, Origin, Release, ReleaseManifest, fingerprint_of
from ..benchmark.samples import Rejection, Sample, Scene, Terms
from ..cards import dataset_card
from ..core import VERSION
from ..core.engine import Progress, Stage, silent
from ..core.errors import UserError
from ..core.files import PathLike, file_digest, write_atomic
from ..core.folders import new_folder
from ..core.pictures import PictureStore
from ..core.shards import ShardWriter
from .curation.review import Review
from .curation.selecting import select
from .summary import tally
from .workspace import Workspace


def release(
    work: PathLike,
    out: PathLike,
    *,
    version: str,
    name: str | None = None,
    accept_triage: bool = False,
    unreviewed: bool = False,
    progress: Progress = silent,
) -> Release:
    """Write a release to the new folder `out`. By default, its recipe and source name it.

    Paintings that nobody reviewed are refused, unless `accept_triage` takes them on the word of
    triage and an audit, or `unreviewed` takes them unseen.
    """
    number = version.lower().removeprefix("v")
    if not re.fullmatch(r"(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){2}", number):
        raise UserError(f"The version '{version}' is not three numbers, such as 1.0.0.")
    if accept_triage and unreviewed:
        raise UserError("Choose one of --accept-triage and --unreviewed.")
    review = Review(work)
    workspace = review.workspace
    samples, rejections, curation = select(review, accept_triage, unreviewed)
    if not any(sample.objects for sample in samples):
        raise UserError(f"Every sample in {work} was rejected. Repeat its build with --repaint.")
    samples = [_with_terms(each, workspace.manifest.materials.terms) for each in samples]
    scenes = {key: workspace.surveys[key].scene for key in sorted({it.scene for it in samples})}
    started = workspace.manifest
    name = " ".join((name or "").split()) or _name(started.recipe.name, started.source.name)

    with new_folder(out) as folder:
        _write_records(folder, "scenes.jsonl", scenes.values())
        _write_records(folder, "samples.jsonl", samples)
        _write_records(folder, "rejected.jsonl", rejections)
        backgrounds = (key for it in scenes.values() for key in it.pictures)
        patches = (patch.pixels for sample in samples for patch in sample.patches)
        _pack(folder, "scenes", backgrounds, workspace.pictures, progress)
        _pack(folder, "patches", patches, workspace.pictures, progress)

        manifest = ReleaseManifest(
            identity=Identity(name, number, fingerprint_of(samples, scenes)),
            made_with=VERSION,
            origin=_origin(workspace, samples),
            counts=_counts(workspace, samples, rejections, list(scenes.values())),
            curation=curation,
            files={},
        )
        write_atomic(folder / "README.md", dataset_card(manifest).encode())
        files = {path.name: file_digest(path) for path in sorted(folder.iterdir())}
        replace(manifest, files=files).write(folder)
    return Release(out)


def _name(recipe: str, source: str) -> str:
    return recipe if recipe.startswith(f"{source}-") else f"{recipe}-{source}"


def _with_terms(sample: Sample, declared: Terms | None) -> Sample:
    """Declared terms are filled in only now, so that declaring them late repaints nothing."""
    own = sample.provenance.cutout
    if not (own and declared):
        return sample
    provenance = replace(sample.provenance, cutout=own.or_else(declared))
    return replace(sample, provenance=provenance)


def _write_records(folder: Path, name: str, records: Iterable[object]) -> None:
    with ShardWriter(folder, name) as shards:
        for record in records:
            shards.add_line(msgspec.json.encode(record))


def _pack(
    folder: Path, stem: str, keys: Iterable[str], pictures: PictureStore, progress: Progress
) -> None:
    def read(batch: Sequence[str]) -> list[tuple[str, bytes]]:
        return [(key, pictures.read(key)[0]) for key in batch]

    with ShardWriter(folder, f"{stem}.zip") as shards:

        def keep(files: list[tuple[str, bytes]]) -> None:
            for key, data in files:
                shards.add_member(f"{key}.png", data)

        stage = Stage(f"Packing {stem}", read, batch_size=8)
        stage.run(list(dict.fromkeys(keys)), keep=keep, progress=progress)


def _origin(workspace: Workspace, samples: Sequence[Sample]) -> Origin:
    started = workspace.manifest
    used = {sample.provenance.cutout for sample in samples if sample.provenance.cutout}
    return Origin(
        recipe=msgspec.to_builtins(started.recipe),
        seed=started.seed,
        built_with=started.made_with,
        scenes=started.source,
        objects=tuple(sorted(used, key=lambda terms: terms.name)),
        objects_hash=started.materials.objects_hash,
        models=started.materials.models,
    )


def _counts(
    workspace: Workspace,
    samples: Sequence[Sample],
    rejections: Sequence[Rejection],
    scenes: Sequence[Scene],
) -> Counts:
    return Counts(
        samples=len(samples),
        scenes=len(scenes),
        drives=len({scene.group for scene in scenes}),
        concepts=tally(label.concept for sample in samples for label in sample.objects),
        rejected=tally(each.reason for each in rejections),
        skipped_scenes=tally(each.reason for each in workspace.extent.skipped),
        controls=tally(sample.control.kind for sample in samples if sample.control),
    )
