"""Writing a release's files: records and pictures in shards, the card, and last the manifest."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ...benchmark.releases.manifest import ReleaseManifest
from ...benchmark.samples import Rejection, Sample, Scene
from ...benchmark.sharing.licences import scene_terms
from ...cards.dataset import dataset_card
from ...cards.showcase import Showcase
from ...core.engine import Progress, Stage, one_by_one
from ...core.files import file_digest, write_atomic
from ...core.pictures import decode_stored
from ...core.shards import ShardWriter
from .rebuilding import rebuild_commands

Png = Callable[[str, str], bytes]
"""A picture's file, from `scenes` or `patches` and its hash."""


def write_release(
    folder: Path,
    manifest: ReleaseManifest,
    scenes: Mapping[str, Scene],
    samples: Sequence[Sample],
    rejections: Sequence[Rejection],
    png: Png,
    progress: Progress,
) -> None:
    write_records(folder, "scenes", scenes.values())
    write_records(folder, "samples", samples)
    write_records(folder, "rejected", rejections)
    pack(folder, "scenes", (key for it in scenes.values() for key in it.pictures), png, progress)
    pack(folder, "patches", (it.pixels for each in samples for it in each.patches), png, progress)
    showcase = Showcase.of(
        samples, scenes, lambda stem, key: decode_stored(png(stem, key), key, key)
    )
    rebuild = rebuild_commands(manifest)
    write_files(
        folder,
        dataset_card(manifest, scene_terms(manifest.origin.scenes, scenes), showcase, rebuild),
    )
    seal(folder, manifest)


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        write_atomic(folder / name, content)


def write_records(folder: Path, stem: str, records: Iterable[object]) -> None:
    with ShardWriter(folder, f"{stem}.jsonl") as shards:
        for record in records:
            shards.add_line(msgspec.json.encode(record))


def pack(folder: Path, stem: str, keys: Iterable[str], png: Png, progress: Progress) -> None:
    with ShardWriter(folder, f"{stem}.zip") as shards:

        def keep(files: list[tuple[str, bytes]]) -> None:
            for key, data in files:
                shards.add_member(f"{key}.png", data)

        stage = Stage(f"Packing {stem}", one_by_one(lambda key: (key, png(stem, key))), 8)
        stage.run(list(dict.fromkeys(keys)), keep=keep, progress=progress)


def seal(folder: Path, manifest: ReleaseManifest) -> None:
    files = {path.name: file_digest(path) for path in sorted(folder.iterdir())}
    replace(manifest, files=files).write(folder)
