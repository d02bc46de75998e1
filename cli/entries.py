"""The `leaderboard` commands for one entry: `add`, `submit`, `withdraw` and `vouch`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from ..core.errors import plural
from . import options, output
from .releases import open_release
from .standings import sentence

_ABOUT = "About the entry"

BoardPath = Annotated[Path, Argument(metavar="BOARD", help="The board's folder.")]
AnyBoard = Annotated[str, Argument(metavar="BOARD", help="Its folder, or hf://OWNER/NAME.")]
EntryName = Annotated[
    str, Argument(metavar="NAME", help="An entry's name, or a damaged one's file.")
]
OnRelease = Annotated[
    str | None, Option("--release", help="Only there: its name, or its fingerprint's start.")
]
Name = Annotated[str, Option(help="What the board calls this entry.")]
Replace = Annotated[bool, Option("--replace", help="Replace an entry of this name.")]
Prompt = Annotated[
    str | None, Option(help="The prompt that a single file was made with.", rich_help_panel=_ABOUT)
]
Version = Annotated[str | None, Option(help="The detector's version.", rich_help_panel=_ABOUT)]
Links = Annotated[
    list[str] | None, Option("--link", help="Paper, code or weights.", rich_help_panel=_ABOUT)
]
Licence = Annotated[str | None, Option(help="The detector's licence.", rich_help_panel=_ABOUT)]
Precision = Annotated[
    Literal["fp32", "bf16", "fp16", "int8", "mixed"] | None,
    Option(help="For files. A run has recorded its own.", rich_help_panel=_ABOUT),
]
TrainingData = Annotated[str | None, Option(help="What it learnt from.", rich_help_panel=_ABOUT)]
TrainedOnScenes = Annotated[
    bool,
    Option(
        "--trained-on-scenes",
        help="It has seen the release's scenes, and gets no rank.",
        rich_help_panel=_ABOUT,
    ),
]
RunBy = Annotated[str | None, Option(help="Who ran it.", rich_help_panel=_ABOUT)]


def add(
    board: BoardPath,
    release: options.ReleasePath,
    predictions: options.PredictionsPath,
    name: Name,
    version: Version = None,
    link: Links = None,
    licence: Licence = None,
    prompt: Prompt = None,
    precision: Precision = None,
    training_data: TrainingData = None,
    trained_on_scenes: TrainedOnScenes = False,
    run_by: RunBy = None,
    box_format: options.BoxFormat = None,
    replace: Replace = False,
    verified: Annotated[bool, Option("--verified", help="You, the maintainer, ran it.")] = False,
    git_login: Annotated[
        str | None, Option(metavar="LOGIN", help="Yours, for a pull request to a board in git.")
    ] = None,
    source: options.OwnScenes = None,
    as_json: options.Json = False,
) -> None:
    """Put predictions on a board, which is started if it is new.

    Example: oddroad leaderboard add board rel run --name OWL-ViT
    """
    from .. import leaderboard

    about = leaderboard.About(
        version=version,
        links=tuple(link or ()),
        licence=licence,
        precision=precision,
        training_data=training_data,
        trained_on_scenes=trained_on_scenes,
        run_by=run_by,
    )
    with output.progress() as progress:
        entry = leaderboard.add(
            board,
            open_release(release, source, progress),
            predictions,
            name=name,
            about=about,
            prompt=prompt,
            box_format=box_format,
            replace=replace,
            verified=verified,
            git_login=git_login,
            progress=progress,
        )
    if as_json:
        output.as_json({"entry": str(entry)})
    else:
        output.result(f"Added '{name}' as {entry}.")
        output.next_step("leaderboard", "build", board, "--out", "SITE")


def submit(
    board: Annotated[str, Argument(metavar="BOARD", help="The board's repo: hf://OWNER/NAME.")],
    release: options.ReleasePath,
    predictions: options.PredictionsPath,
    name: Name,
    version: Version = None,
    link: Links = None,
    licence: Licence = None,
    prompt: Prompt = None,
    precision: Precision = None,
    training_data: TrainingData = None,
    trained_on_scenes: TrainedOnScenes = False,
    run_by: RunBy = None,
    box_format: options.BoxFormat = None,
    replace: Replace = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the rank, and send nothing.")] = False,
    source: options.OwnScenes = None,
    as_json: options.Json = False,
) -> None:
    """Show the score and rank to expect, and open a pull request on a board's repo.

    Example: oddroad leaderboard submit hf://me/board hf://me/roads@v1.0.0 run --name OWL-ViT
    """
    from .. import leaderboard

    about = leaderboard.About(
        version=version,
        links=tuple(link or ()),
        licence=licence,
        precision=precision,
        training_data=training_data,
        trained_on_scenes=trained_on_scenes,
        run_by=run_by,
    )
    with output.progress() as progress:
        done = leaderboard.submit(
            board,
            open_release(release, source, progress),
            predictions,
            name=name,
            about=about,
            prompt=prompt,
            box_format=box_format,
            replace=replace,
            dry_run=dry_run,
            progress=progress,
        )
    if as_json:
        output.as_json(done)
    else:
        output.result(sentence(done.verdict))
        output.result(f"Pull request: {done.url}" if done.url else "Nothing was sent.")
        step = (
            "the board's maintainer reviews it"
            if done.url
            else "the same command without --dry-run"
        )
        output.note(f"Next: {step}")


def withdraw(
    board: AnyBoard, name: EntryName, release: OnRelease = None, as_json: options.Json = False
) -> None:
    """Take an entry off a board's folder; or, on the Hub, ask for your own to be taken off.

    Example: oddroad leaderboard withdraw board OWL-ViT
    """
    from .. import leaderboard
    from ..core.hub import Address

    if Address.parse(board):
        key, places = (
            "requests",
            [it.url for it in leaderboard.retract(board, name, release=release)],
        )
    else:
        key, places = (
            "withdrawn",
            list(map(str, leaderboard.withdraw(board, name, release=release))),
        )
    if as_json:
        output.as_json({key: places})
    else:
        for place in places:
            output.result(f"{'Pull request' if key == 'requests' else 'Withdrawn'}: {place}")


def vouch(
    board: BoardPath,
    name: EntryName,
    release: OnRelease = None,
    undo: Annotated[bool, Option("--undo", help="Take the mark away.")] = False,
    as_json: options.Json = False,
) -> None:
    """Mark an entry as verified: you, the maintainer, ran its detector.

    Example: oddroad leaderboard vouch board OWL-ViT
    """
    from .. import leaderboard

    files = leaderboard.vouch(board, name, release=release, verified=not undo)
    if as_json:
        output.as_json({"entries": list(map(str, files)), "verified": not undo})
    else:
        output.result(f"'{name}' is {'not ' * undo}verified on {plural(len(files), 'release')}.")
