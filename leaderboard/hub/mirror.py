"""A board on the Hub, as a folder here. Only files that belong in a board are fetched."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from ...core.engine import Progress, Stage, one_by_one, silent
from ...core.errors import UserError
from ...core.files import PathLike, atomic_file, write_atomic
from ...core.folders import MANIFEST, kind_of
from ...core.hub import Address, Repo
from ..board import BOARD_PATH, ENTRY_PATH, Board
from ..entries.limits import MAX_BYTES

if TYPE_CHECKING:
    from huggingface_hub import RepoFile

Restore = Callable[[str], object]
"""Makes the release at this address whole, as `builder.restore` does with a `source`."""

_DOWNLOADS = 4


def repo_of(board: PathLike) -> Repo:
    """From `hf://OWNER/NAME`, `OWNER/NAME`, or a folder that has been synced."""
    if address := Address.parse(board):
        if address.revision:
            raise UserError(f"A board has no versions. Name only its repo: hf://{address.repo}.")
        return Repo(address.repo)
    if not Path(board).exists():
        return Repo(str(board))
    if name := Board(board).settings.repo:
        return Repo(name)
    raise UserError(f"{board} is not on the Hub. Run: oddroad leaderboard sync BOARD OWNER/NAME")


def board_files(repo: Repo, commit: str) -> dict[str, "RepoFile"]:
    return {path: it for path, it in repo.files(commit).items() if BOARD_PATH.fullmatch(path)}


def fetch(repo: Repo, commit: str, folder: Path, file: "RepoFile") -> None:
    target = folder / file.path
    if ENTRY_PATH.fullmatch(file.path) and file.size > MAX_BYTES:
        write_atomic(target, b"")  # which the site lists as unreadable
        return
    with repo.download(file.path, commit).open("rb") as source, atomic_file(target) as copy:
        shutil.copyfileobj(source, copy)


class Mirror:
    def __init__(self, repo: Repo, folder: Path, progress: Progress = silent) -> None:
        self.repo, self._folder, self._progress = repo, folder, progress
        self.head, self._held = "", dict[str, str]()

    def update(self) -> Board:
        """The board as its repo has it now."""
        repo, state = self.repo, self.repo.state()
        if state is None:
            raise UserError(
                f"The Hub has no board {repo.name} for you. Check the name. "
                "For a private one, run `hf auth login`."
            )
        if state.head != self.head:
            files = board_files(repo, state.head)
            if MANIFEST not in files:
                raise UserError(f"{repo.name} holds no board. Name the repo that its page names.")
            for path in self._held.keys() - files.keys():
                (self._folder / path).unlink()
            stale = [it for path, it in files.items() if self._held.get(path) != it.blob_id]
            work = one_by_one(partial(fetch, repo, state.head, self._folder))
            if stale:
                Stage("Fetching the board", work, threads=_DOWNLOADS).collect(stale, self._progress)
            self.head, self._held = state.head, {path: it.blob_id for path, it in files.items()}
        if kind_of(self._folder) != "board":
            raise UserError(f"{repo.name} holds no board. Name the repo that its page names.")
        return Board(self._folder)


@contextmanager
def mirrored(board: PathLike, progress: Progress = silent) -> Iterator[Mirror]:
    repo = repo_of(board)
    with TemporaryDirectory(prefix="oddroad-board-") as folder:
        yield Mirror(repo, Path(folder), progress)


def restored(board: Board, restore: Restore | None) -> Board:
    for track in board.tracks:
        if restore and track.is_withheld and track.release.address:
            restore(track.release.address)
    return board


@contextmanager
def opened(board: PathLike, restore: Restore | None, progress: Progress) -> Iterator[Board]:
    """A folder as it is, or a copy of `hf://OWNER/NAME`."""
    if Address.parse(board):
        with mirrored(board, progress) as mirror:
            yield restored(mirror.update(), restore)
    else:
        yield restored(Board(board), restore)
