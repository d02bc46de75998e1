"""`verify` and `export`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from . import options, output, results


def verify(path: options.ReleasePath, as_json: options.Json = False) -> None:
    """Check that no file of a release was changed, lost or added."""
    from .. import benchmark

    release = benchmark.Release(path)
    with output.progress() as progress:
        benchmark.verify(release, progress=progress)
    results.show_release(release, "intact", as_json)


def export(
    path: options.ReleasePath,
    out: Annotated[Path, Option(metavar="DIR", help="A new folder.")],
    layout: Annotated[
        Literal["coco"], Option("--format", case_sensitive=False, help="The layout to write.")
    ] = "coco",
    as_json: options.Json = False,
) -> None:
    """Write a release as whole images and plain label files.

    Example: oddroad export rel --format coco --out coco
    """
    from .. import benchmark

    release = benchmark.Release(path)
    with output.progress() as progress:
        benchmark.export_coco(release, out, progress=progress)
    results.show_release(release, f"exported to {out}", as_json)
