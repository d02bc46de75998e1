"""The `leaderboard` commands."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option, Typer

from ..core.errors import UserError, plural
from . import options, output
from .releases import open_release

if TYPE_CHECKING:
    from ..core.engine import Progress
    from ..leaderboard import CarStanding, Standing
    from ..leaderboard.judging import Verdict

app = Typer(no_args_is_help=True, help="Rank detectors from their raw predictions.")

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
Public = Annotated[bool, Option("--public", help="Make it public. A new one is private.")]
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


@app.command()
def init(
    board: BoardPath,
    release: Annotated[
        list[str] | None, Option(metavar="REL", help="A release to take entries for.")
    ] = None,
    overall: Annotated[
        list[str] | None, Option(metavar="REL", help="Once for each release of the overall table.")
    ] = None,
    title: Annotated[str | None, Option(help="The site's heading.")] = None,
    git: Annotated[
        str | None, Option(metavar="URL", help="Its git repository. This adds a CI workflow.")
    ] = None,
    source: options.OwnScenes = None,
    as_json: options.Json = False,
) -> None:
    """Start a board, or change its releases and settings.

    Example: oddroad leaderboard init board --release hf://me/roads@v1.0.0 --title "Odd roads"
    """
    from .. import leaderboard

    with output.progress() as progress:
        own, named = (
            [open_release(it, source, progress) for it in each or ()] for each in (release, overall)
        )
        settings = leaderboard.init(board, own, title=title, overall=named or None, git=git)
    if as_json:
        output.as_json(settings)
    else:
        output.result(f"The board {board} is set up.")
        output.note(f"Next: oddroad leaderboard add {output.quoted(board)} REL RUN --name NAME")


@app.command()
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
        output.note(f"Next: oddroad leaderboard build {output.quoted(board)} --out SITE")


@app.command()
def build(
    board: AnyBoard,
    out: Annotated[Path, Option(metavar="SITE", help="Where the pages, CSV and JSON go.")],
    source: options.OwnScenes = None,
    as_json: options.Json = False,
) -> None:
    """Score and rank every entry, and write a static site.

    Example: oddroad leaderboard build board --out site
    """
    from .. import leaderboard

    with output.progress() as progress:
        restore = _restore(source, progress)
        standings = leaderboard.build(board, out, restore=restore, progress=progress)
    if as_json:
        output.as_json({"entries": standings})
    else:
        show_standings(standings)
        output.result(f"\nLeaderboard: {out / 'index.html'}")


@app.command()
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
        output.result(_sentence(done.verdict))
        output.result(f"Pull request: {done.url}" if done.url else "Nothing was sent.")


@app.command()
def review(
    board: AnyBoard,
    merge: Annotated[
        list[int] | None, Option(metavar="NUMBER", help="Merge this request, if it is sound.")
    ] = None,
    merge_all: Annotated[bool, Option("--merge-all", help="Merge all that are sound.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Write no comments.")] = False,
    commit: Annotated[
        str | None, Option(help="For a board in git: judge this commit, and print the comment.")
    ] = None,
    author: Annotated[str | None, Option(metavar="LOGIN", help="Who sent that commit.")] = None,
    source: options.OwnScenes = None,
    as_json: options.Json = False,
) -> None:
    """Check, score and answer a board's open pull requests, and merge those that you name.

    Example: oddroad leaderboard review hf://me/board --merge 3
    """
    from .. import leaderboard

    if bool(commit) != bool(author) or (commit and (merge or merge_all)):
        raise UserError("--commit and --author go together, and git itself merges such a request.")
    if commit and author:
        with output.progress() as progress:
            verdict = leaderboard.review_commit(
                board, commit, author, restore=_restore(source, progress), progress=progress
            )
        if as_json:
            output.as_json(verdict)
        else:
            output.result(verdict.comment(commit).strip())
        raise Exit(int(verdict.action == "refused"))

    with output.progress() as progress:
        reviews = leaderboard.review(
            board,
            merge=merge or (),
            merge_all=merge_all,
            dry_run=dry_run,
            restore=_restore(source, progress),
            progress=progress,
        )
    if as_json:
        output.as_json({"requests": reviews})
    else:
        for each in reviews:
            state = ", merged" if each.merged else ""
            output.result(f"{each.number}, by {each.author}{state}: {_sentence(each.verdict)}")
            if each.failure:
                output.result(f"  {each.failure}")
        output.note(f"{plural(len(reviews), 'open request')} reviewed.")
    if any(each.merged for each in reviews) and Path(board).is_dir():
        output.note(f"Next: oddroad leaderboard sync {output.quoted(board)}")
    if any(it.failure or (it.number in (merge or ()) and not it.merged) for it in reviews):
        raise Exit(1)


@app.command()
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


@app.command()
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


@app.command()
def sync(
    board: BoardPath,
    repo: Annotated[
        str | None, Argument(metavar="[OWNER/NAME]", help="Its dataset repo, the first time.")
    ] = None,
    public: Public = False,
    as_json: options.Json = False,
) -> None:
    """Put a board on its Hub repo, and fetch what was merged there.

    Example: oddroad leaderboard sync board me/board --public
    """
    from .. import leaderboard

    with output.progress() as progress:
        done = leaderboard.sync(board, repo, public=public, progress=progress)
    if as_json:
        output.as_json(done)
    else:
        counts = f"{plural(len(done.sent), 'change')} sent, {len(done.fetched):,} fetched"
        output.result(f"{done.repo}, {'public' if done.public else 'private'}: {counts}.")
        output.result(done.url)


@app.command()
def publish(
    board: AnyBoard,
    space: Annotated[str, Argument(metavar="OWNER/NAME", help="The Space.")],
    public: Public = False,
    source: options.OwnScenes = None,
    as_json: options.Json = False,
) -> None:
    """Build a board's site, and upload it as a static Space.

    Example: oddroad leaderboard publish hf://me/board me/leaderboard --public
    """
    from .. import leaderboard

    with output.progress() as progress:
        restore = _restore(source, progress)
        done = leaderboard.publish(board, space, public=public, restore=restore, progress=progress)
    if as_json:
        output.as_json(done)
    else:
        output.result(f"The site is published, {'public' if done.public else 'private'}.")
        output.result(done.url)


def show_standings(standings: Sequence["Standing | CarStanding"]) -> None:
    for number, figure in enumerate(dict.fromkeys(map(_figure, standings))):
        rows = [
            (it.release, it.name, str(it.rank or "–"), f"{value:.3f}", f"{low:.3f}–{high:.3f}")
            for it in standings
            if _figure(it) == figure
            for value, low, high in [it.headline]
        ]
        if number:
            output.result("")
        output.table(["Release", "Detector", "Rank", figure, "95%"], rows, text_columns=2)


def _figure(standing: "Standing | CarStanding") -> str:
    return "Error rate" if hasattr(standing, "error_rate") else "Mean AUPRC"


def _sentence(verdict: "Verdict") -> str:
    if verdict.reason:
        return f"Refused. {verdict.reason}"
    change = f"It {verdict.action} '{verdict.name}' on {verdict.release}."
    if (line := verdict.standing) is None:
        return change
    value, low, high = line.headline
    place = f"rank {line.rank} of {verdict.ranked}" if line.rank else f"no rank ({line.unranked})"
    return f"{change} {_figure(line)} {value:.3f} ({low:.3f}–{high:.3f}), {place}."


def _restore(source: Path | None, progress: "Progress") -> Callable[[str], object] | None:
    return (lambda address: open_release(address, source, progress)) if source else None
