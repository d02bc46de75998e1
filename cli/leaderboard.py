"""`leaderboard add` and `leaderboard build`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from . import options, output, results
from .releases import open_release

app = Typer(no_args_is_help=True, help="Rank detectors from their raw predictions.")

BoardPath = Annotated[Path, Argument(metavar="BOARD", help="The board's folder.")]


@app.command()
def add(
    board: BoardPath,
    release: options.ReleasePath,
    predictions: options.PredictionsPath,
    name: Annotated[str, Option(help="What the board calls this entry.")],
    box_format: options.BoxFormat = None,
    replace: Annotated[bool, Option("--replace", help="Replace an entry of this name.")] = False,
    source: options.OwnScenes = None,
    as_json: options.Json = False,
) -> None:
    """Put predictions on a board, which is started if it is new.

    Example: oddroad leaderboard add board rel run --name OWL-ViT
    """
    from .. import leaderboard

    with output.progress() as progress:
        entry = leaderboard.add(
            board,
            open_release(release, source, progress),
            predictions,
            name=name,
            box_format=box_format,
            replace=replace,
            progress=progress,
        )
    if as_json:
        output.as_json({"entry": str(entry)})
    else:
        output.result(f"Added '{name}' as {entry}.")
        output.note(f"Next: oddroad leaderboard build {output.quoted(board)} --out SITE")


@app.command()
def build(
    board: BoardPath,
    out: Annotated[Path, Option(metavar="SITE", help="Where the page, CSV and JSON go.")],
    as_json: options.Json = False,
) -> None:
    """Score and rank every entry, and write a static site.

    Example: oddroad leaderboard build board --out site
    """
    from .. import leaderboard

    with output.progress() as progress:
        standings = leaderboard.build(board, out, progress=progress)
    if as_json:
        output.as_json({"entries": standings})
    else:
        results.show_standings(standings)
        output.result(f"\nLeaderboard: {out / 'index.html'}")
