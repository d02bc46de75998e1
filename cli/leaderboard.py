"""The `leaderboard` commands for a whole board: `init`, `build`, `review`, `sync` and `publish`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from ..core.errors import UserError, plural
from . import options, output
from .entries import AnyBoard, BoardPath, add, submit, vouch, withdraw
from .releases import open_release
from .standings import sentence, show_standings

if TYPE_CHECKING:
    from ..core.engine import Progress

Public = Annotated[bool, Option("--public", help="Make it public. A new one is private.")]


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
        output.next_step("leaderboard", "add", board, "REL", "RUN", "--name", "NAME")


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
            output.result(f"{each.number}, by {each.author}{state}: {sentence(each.verdict)}")
            if each.failure:
                output.result(f"  {each.failure}")
        output.note(f"{plural(len(reviews), 'open request')} reviewed.")
    if any(each.merged for each in reviews) and Path(board).is_dir():
        output.next_step("leaderboard", "sync", board)
    if any(it.failure or (it.number in (merge or ()) and not it.merged) for it in reviews):
        raise Exit(1)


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


def _restore(source: Path | None, progress: "Progress") -> Callable[[str], object] | None:
    return (lambda address: open_release(address, source, progress)) if source else None


app = Typer(
    no_args_is_help=True,
    help="Rank detectors from their raw predictions.\n\n"
    "Example: oddroad leaderboard add board rel run --name OWL-ViT",
)
for _command in (init, add, build, submit, review, withdraw, vouch, sync, publish):
    app.command()(_command)
