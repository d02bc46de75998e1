"""`verify`, `diff`, `export` and `publish`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from . import options, output, results

if TYPE_CHECKING:
    from ..benchmark import Release
    from ..core.engine import Progress


def open_release(path: str, source: Path | None, progress: "Progress") -> "Release":
    if source is None:
        from ..benchmark import Release

        return Release(path)
    from ..builder import restore

    return restore(path, source=source, progress=progress)


def verify(
    path: options.ReleasePath, source: options.OwnScenes = None, as_json: options.Json = False
) -> None:
    """Check that no file of a release has changed, and that its images and labels are sound.

    Example: oddroad verify hf://me/roads@v1.0.0
    """
    from .. import benchmark

    with output.progress() as progress:
        release = open_release(path, source, progress)
        benchmark.verify(release, progress=progress)
    results.show_release(release, "intact", as_json)


def diff(
    before: Annotated[str, Argument(metavar="REL_A", help=options.RELEASE)],
    after: Annotated[str, Argument(metavar="REL_B", help="A later one.")],
    source: options.OwnScenes = None,
    as_json: options.Json = False,
) -> None:
    """Say what was added, removed, repainted and relabelled, and whether scores stay comparable.

    Example: oddroad diff hf://me/roads@v1.0.0 rel
    """
    from .. import benchmark

    with output.progress() as progress:
        both = [open_release(path, source, progress) for path in (before, after)]
    (output.as_json if as_json else results.show_difference)(benchmark.diff(*both))


def export(
    path: options.ReleasePath,
    out: Annotated[Path, Option(metavar="DIR", help="The export to start or to continue.")],
    layout: Annotated[
        Literal["coco", "yolo", "parquet"],
        Option("--format", case_sensitive=False, help="The layout to write."),
    ] = "coco",
    missed_by: Annotated[
        Path | None,
        Option(metavar="RUN", help="Only the images that it misses, as train and val by drive."),
    ] = None,
    jpeg: Annotated[bool, Option("--jpeg", help="Smaller than PNG, but it moves scores.")] = False,
    source: options.OwnScenes = None,
    as_json: options.Json = False,
) -> None:
    """Write a release as whole images and plain label files.

    Example: oddroad export rel --format coco --out coco

    Example: oddroad export rel --format yolo --missed-by run --out failures
    """
    from ..benchmark import export_coco, export_parquet, export_yolo

    write = {"coco": export_coco, "yolo": export_yolo, "parquet": export_parquet}[layout]
    with output.progress() as progress:
        release = open_release(path, source, progress)
        write(release, out, missed_by=missed_by, jpeg=jpeg, progress=progress)
    which = f"of which those that {missed_by} misses were " if missed_by else ""
    results.show_release(release, f"{which}exported to {out}", as_json)
    if not (as_json or missed_by):
        output.note("Run your detector on its images, and keep the low scores.")
        output.next_step("evaluate", path, "PREDICTIONS", "--out", "DIR")


def publish(
    path: options.ReleasePath,
    repo: Annotated[str, Argument(metavar="OWNER/NAME", help="A dataset repo, new or not.")],
    public: Annotated[
        bool, Option("--public", help="Make the repo public, if the licences allow it.")
    ] = False,
    patches_only: Annotated[
        bool, Option("--patches-only", help="Only painted pixels: users add their own scenes.")
    ] = False,
    gated: Annotated[
        Literal["auto", "manual"] | None,
        Option(case_sensitive=False, help="Users ask for access, granted at once or by you."),
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Make our checks, list what would go, and send nothing.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Put a release on the Hugging Face Hub, tagged with its version. Repeat it to resume it.

    Log in first with `hf auth login`. A new repo is private.

    Example: oddroad publish rel me/roads

    Example: oddroad publish rel me/hybrids --public --patches-only
    """
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")  # they would cut through ours
    from .. import builder

    with output.progress() as progress:
        done = builder.publish(
            path,
            repo,
            public=public,
            patches_only=patches_only,
            gated=gated,
            dry_run=dry_run,
            progress=progress,
        )
    (output.as_json if as_json else results.show_publication)(done)
