"""What a maintainer does to a board's folder."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from ..benchmark.readers import BoxFormat
from ..benchmark.releases.release import Release
from ..core.engine import Progress, silent
from ..core.errors import UserError, log
from ..core.files import PathLike, inside, write_atomic
from ..core.records import settings_from
from .board import LABELS, Board, BoardSettings, Track
from .entries import About
from .entries.text import MAX_NAME, check_line, tidy
from .packing import packed

WORKFLOW = ".github/workflows/leaderboard.yml"


def init(
    board: PathLike,
    releases: Sequence[PathLike | Release] = (),
    *,
    title: str | None = None,
    overall: Sequence[PathLike | Release] | None = None,
    git: str | None = None,
) -> BoardSettings:
    """Start a board, or change what is given. `git`, its repository's address, adds a workflow."""
    opened, named = ([Release.open(it) for it in each or ()] for each in (releases, overall))
    if any(each.is_scrod for each in named):
        raise UserError("SCROD is a track of its own. Name it with --release, not --overall.")
    if title is not None:
        check_line("--title", title, MAX_NAME)
    fingerprints = None if overall is None else list(dict.fromkeys(it.fingerprint for it in named))
    changes = {"title": title, "overall": fingerprints, "git": git}
    changes = {key: it for key, it in changes.items() if it is not None}
    if git is not None and not git.startswith("https://"):
        raise UserError("--git needs the repository's page, such as https://github.com/me/board.")
    settings_from(changes, BoardSettings)
    with Board.for_writing(board) as own:
        for release in opened:
            _note_restrictions(Track.write(own.folder, release))
        for release in named:
            _track(Board(board), release)
        own.write_settings(
            settings_from(msgspec.to_builtins(own.settings) | changes, BoardSettings)
        )
        if git:
            files = {
                WORKFLOW: Path(__file__).with_name("workflow.txt").read_bytes(),
                ".gitattributes": b"# Labels are checked by hash: keep their line ends.\n* -text\n",
                ".gitignore": b".oddroad-*\n/site/\n",
            }
            for path, content in files.items():
                if not (own.folder / path).exists():
                    write_atomic(inside(own.folder, path), content)
            Board(board).keep_restricted_out_of_git()  # format 1 has no such files
        return own.settings


def add(
    board: PathLike,
    release: PathLike | Release,
    predictions: PathLike,
    *,
    name: str,
    about: About | None = None,
    prompt: str | None = None,
    box_format: BoxFormat | None = None,
    replace: bool = False,
    verified: bool = False,
    git_login: str | None = None,
    progress: Progress = silent,
) -> Path:
    """Put a run or predictions files on a board, which is started if it is new."""
    if verified and git_login:
        raise UserError("Only the maintainer verifies an entry. Leave out --verified.")
    release = Release.open(release)
    data = packed(
        release,
        predictions,
        name=name,
        about=about,
        account=git_login and f"git:{git_login.lower()}",
        prompt=prompt,
        box_format=box_format,
        progress=progress,
    )
    with Board.for_writing(board) as own:
        if git_login and own.track(release.fingerprint) is None:
            raise UserError(
                f"{own.folder} has no table for {release.identity}. Ask its maintainer."
            )
        track = _track(own, release)
        path = track.entry_file(name)
        if path.exists() and not replace:
            raise UserError(
                f"{own.folder} already has '{tidy(name)}' on {release.identity}. "
                "Choose another name, or pass --replace."
            )
        if not git_login:  # an author's pull request must change nothing but the entry
            own.mark(track.place(path), verified, data)
        write_atomic(path, data)  # last, since a repeat is refused from here on
    return path


def withdraw(board: PathLike, name: str, *, release: str | None = None) -> list[Path]:
    """Take an entry off one release, or off all."""
    found = Board(board).entries_named(name, release)
    with Board.for_writing(board):
        for _, file in found:
            file.unlink()
    return [file for _, file in found]


def vouch(
    board: PathLike, name: str, *, release: str | None = None, verified: bool = True
) -> list[Path]:
    """Mark an entry as verified, for as long as its file stays the same."""
    found = Board(board).entries_named(name, release)
    with Board.for_writing(board) as own:
        for track, file in found:
            own.mark(track.place(file), verified)
    return [file for _, file in found]


def _track(board: Board, release: Release) -> Track:
    if (track := board.track(release.fingerprint)) is None:
        _note_restrictions(track := Track.write(board.folder, release))
    elif not (track.is_withheld or (track.folder / LABELS).exists()):  # git has left them out
        track = Track.write(board.folder, release)
    track.labels(release)
    return track


def _note_restrictions(track: Track) -> None:
    if not track.is_withheld and track.restrictions():
        log.info(
            f"The labels of {track.identity} are not known to be free to share, so keep the "
            "board's folder private. Its site may be public."
        )
