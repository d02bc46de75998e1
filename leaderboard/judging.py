"""What a pull request may do, on the Hub and in git alike: change one entry of its own."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from ..cards import render
from ..core.engine import Progress
from ..core.errors import UserError, some
from ..core.records import Record
from .board import ENTRY_PATH, Board, Track
from .entries import BadEntry, blamed_on
from .entries.text import printable
from .ranking import CarStanding, Standing, rank


class Change(NamedTuple):
    path: str
    size: int | None
    """None if the file is removed."""
    read: Callable[[], bytes]


class Verdict(Record, frozen=True, kw_only=True):
    action: Literal["adds", "replaces", "withdraws", "refused"]
    reason: str | None = None
    name: str | None = None
    release: str | None = None
    standing: Standing | CarStanding | None = None
    """With the rank that it would take."""
    ranked: int = 0
    """The entries that would then have a rank."""

    def comment(self, commit: str) -> str:
        return render("board-review.md", verdict=self, commit=commit[:12])


class Refusal(UserError):
    """The request's fault. Any other error is the board's or the Hub's, and is no verdict."""


def refused(reason: str) -> Verdict:
    return Verdict(action="refused", reason=printable(reason, 600))


def judge(board: Board, changes: Sequence[Change], account: str, progress: Progress) -> Verdict:
    try:
        return admit(board, changes, account, progress)
    except (Refusal, BadEntry) as fault:
        return refused(str(fault))


def admit(board: Board, changes: Sequence[Change], account: str, progress: Progress) -> Verdict:
    """Score the change, or raise why it may not be made. The cheapest checks come first."""
    if len(changes) != 1 or not (match := ENTRY_PATH.fullmatch(changes[0].path)):
        raise Refusal(
            "A request may change one entry and nothing else. "
            f"This one changes {some([printable(it.path, 90) for it in changes]) or 'nothing'}."
        )
    (change,), file_name = changes, changes[0].path.rpartition("/")[2]
    if (track := board.track(match[1])) is None:
        known = some([str(it.identity) for it in board.tracks]) or "none"
        raise Refusal(f"The board has no table for this release. Its releases: {known}.")
    is_there, release = (track.folder / "entries" / file_name).exists(), str(track.identity)
    name = _own_name(track, file_name, account)
    if not is_there:
        for other in board.tracks:
            _own_name(other, file_name, account)
    if change.size is None:
        if not is_there:
            raise Refusal(f"{change.path} is no longer on the board.")
        return Verdict(action="withdraws", name=name, release=release)

    with blamed_on(file_name):
        track.limits.check_size(change.size)
    data = change.read()
    entry = track.parse(file_name, data).entry
    if entry.account != account:
        raise Refusal(
            f"The entry names {entry.account or 'nobody'} as its author, and {account} sent it. "
            "Make it with `leaderboard submit`, or for git with `leaderboard add --git-login`."
        )
    table = rank(board, track, progress, {file_name: data})
    return Verdict(
        action="replaces" if is_there else "adds",
        name=entry.name,
        release=release,
        standing=next(it.line for it in table.entries if it.line.name == entry.name),
        ranked=len(table.ranked),
    )


def _own_name(track: Track, file_name: str, account: str) -> str | None:
    """A name has one author on all releases, since its page and its overall line join them."""
    if not (file := track.folder / "entries" / file_name).exists():
        return None
    try:
        entry = track.read(file).entry
    except BadEntry as fault:
        raise Refusal(f"The board's {file_name} is damaged. Ask its maintainer.") from fault
    if entry.account != account:
        raise Refusal(
            f"'{entry.name}' on {track.identity} belongs to "
            f"{entry.account or 'the maintainer'}. Only they may change it: choose another name."
        )
    return entry.name
