"""A maintainer's folder and the board's repo, which merged requests change, kept the same."""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from ...benchmark.sharing.guarding import RECEIPT, check_upload
from ...cards.rendering import Verbatim, render
from ...core.engine import Progress, silent
from ...core.errors import UserError, log, some
from ...core.files import PathLike, file_digest, write_atomic
from ...core.folders import MANIFEST, kind_of
from ...core.hub import Repo
from ...core.records import Record, read_json, to_json
from ..board import BOARD_PATH, LABELS, Board, check_folder
from ..entries import BadEntry
from .mirror import board_files, fetch, repo_of

_SYNCED, _CARD = ".oddroad-synced", "README.md"
_CURE = (
    "For a public board, publish that release with --patches-only, and name it by its address: "
    "oddroad leaderboard init BOARD --release hf://OWNER/NAME@VERSION --source DIR"
)


class Synced(Record, frozen=True, kw_only=True):
    repo: str
    url: str
    public: bool
    sent: list[str]
    fetched: list[str]
    """Paths that changed on that side, by going too."""


class _Agreed(Record, frozen=True):
    """Each file's hash when both sides last had the same. It tells which side has changed."""

    repo: str
    files: dict[str, str]


def sync(
    board: PathLike, repo: str | None = None, *, public: bool = False, progress: Progress = silent
) -> Synced:
    """Send what changed here, and fetch what changed there. A new folder gets the whole board."""
    hub = repo_of(board) if repo is None else repo_of(f"hf://{repo.removeprefix('hf://')}")
    check_folder(board)
    is_new = kind_of(Path(board)) is None
    if is_new and not ((state := hub.state()) and MANIFEST in hub.files(state.head)):
        raise UserError(f"Neither {board} nor {hub.name} holds a board. Start one with `init`.")
    with Board.for_writing(board) as own:
        restrictions = _restrictions(own)
        state = check_upload(hub, restrictions, public)
        if state is None:
            hub.account()
            hub.create()
            state = check_upload(hub, restrictions, public)
            assert state
        _check_holds_nothing_else(hub, state.head)
        if not is_new and own.settings.repo != hub.name:
            own.write_settings(replace(own.settings, repo=hub.name))
        sent, fetched = _exchange(own.folder, hub, state.head, restrictions, progress)
        for reason in (restrictions := _restrictions(Board(board))):
            log.warning(f"Keep {hub.name} private. {reason}")
        if public and not state.is_public:
            check_upload(hub, restrictions, make_public=True)
            hub.make_public()
    is_public = public or state.is_public
    return Synced(repo=hub.name, url=hub.url, public=is_public, sent=sent, fetched=fetched)


def _check_holds_nothing_else(hub: Repo, head: str) -> None:
    present = hub.files(head)
    is_other = MANIFEST in present and kind_of(hub.download(MANIFEST, head).parent) != "board"
    if is_other or RECEIPT in present:
        raise UserError(f"{hub.name} holds something else than a board. Choose another repo.")


def _restrictions(board: Board) -> list[str]:
    held = (it for it in board.tracks if (it.folder / LABELS).exists())
    reasons = [f"{it.identity}: {reason} {_CURE}" for it in held for reason in it.restrictions()]
    for track in board.tracks:
        for file in track.entry_files():
            with suppress(BadEntry):
                if track.read(file).names_a_path:
                    reasons.append(f"{file.name} names a local path. Add it again, with --replace.")
    return reasons


def _exchange(
    folder: Path, hub: Repo, head: str, restrictions: list[str], progress: Progress
) -> tuple[list[str], list[str]]:
    """Returns the paths that were sent, and those that were fetched."""
    files = board_files(hub, head)
    theirs = {path: hub.sha256(it, head) for path, it in files.items()}
    # A repo that was emptied, or made anew, must not empty the folder too.
    ours, agreed = _hashes(folder), _agreed(folder, hub.name) if MANIFEST in files else {}
    differing = sorted(it for it in {*ours, *theirs} if ours.get(it) != theirs.get(it))
    sent = [it for it in differing if theirs.get(it) == agreed.get(it)]
    fetched = [it for it in differing if ours.get(it) == agreed.get(it)]
    if both := [it for it in differing if it not in {*sent, *fetched}]:
        raise UserError(
            f"These have changed both in {folder} and in {hub.name}: {some(both)}.\n"
            f"Sync {hub.name} into a new folder, and repeat your change there."
        )
    for path in fetched:
        if path in files:
            fetch(hub, head, folder, files[path])
        else:
            (folder / path).unlink()
            log.info(f"{path} was removed from {hub.name}, and so from {folder}.")
    Board(folder).keep_restricted_out_of_git()
    if sent:
        added = {path: folder / path for path in sent if path in ours}
        removed = [path for path in sent if path not in ours]
        _commit(hub, head, added, removed, restrictions, progress)
    write_atomic(folder / _SYNCED, to_json(_Agreed(hub.name, _hashes(folder))))
    return sent, fetched


def _commit(
    hub: Repo,
    head: str,
    added: dict[str, Path],
    removed: list[str],
    restrictions: list[str],
    progress: Progress,
) -> None:
    """A repo without a card also gets one."""
    with TemporaryDirectory() as scratch:
        if _CARD not in hub.files(head):
            added = {**added, _CARD: Path(scratch, _CARD)}
            write_atomic(added[_CARD], render("board-card.md", repo=Verbatim(hub.name)).encode())
        operations = []
        for path, file in added.items():
            operations.append(hub.send(path, file))
            progress("Uploading", len(operations), len(added))
        check_upload(hub, restrictions, make_public=False)
        arrived = hub.files(hub.commit(operations, removed, "Update the board", head))
    if lost := sorted(added.keys() - arrived.keys()):
        raise UserError(
            f"These did not arrive in {hub.name}: {some(lost)}.\n"
            "If its .gitignore names them, mend that. Then repeat the command."
        )


def _hashes(folder: Path) -> dict[str, str]:
    files = [*folder.glob("*.json"), *folder.glob("releases/*/*"), *folder.glob("releases/*/*/*")]
    paths = {file.relative_to(folder).as_posix(): file for file in files}
    # Labels without their release.json are on unknown terms.
    known = {it.parent for it in files if it.name == "release.json"}
    return {
        path: file_digest(file)
        for path, file in paths.items()
        if BOARD_PATH.fullmatch(path) and (file.name != LABELS or file.parent in known)
    }


def _agreed(folder: Path, repo: str) -> dict[str, str]:
    last = read_json(folder / _SYNCED, _Agreed) if (folder / _SYNCED).exists() else None
    return last.files if last and last.repo == repo else {}
