"""`review`: checking, scoring, answering and merging the pull requests of a board's repo."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import TYPE_CHECKING

from ...benchmark.sharing.guarding import check_upload
from ...core.engine import Progress, silent
from ...core.errors import UserError, some
from ...core.files import PathLike
from ...core.hub import NotFound, PullRequest, Repo
from ...core.records import Record
from ..board import Board
from ..judging import Change, Verdict, judge, refused
from .mirror import Restore, mirrored, restored
from .submitting import hub_account

if TYPE_CHECKING:
    from huggingface_hub import RepoFile


class Review(Record, frozen=True, kw_only=True):
    number: int
    author: str
    url: str
    verdict: Verdict
    merged: bool
    failure: str | None
    """Why a merge that was asked for did not hold."""


def review(
    board: PathLike,
    *,
    merge: Collection[int] = (),
    merge_all: bool = False,
    dry_run: bool = False,
    restore: Restore | None = None,
    progress: Progress = silent,
) -> list[Review]:
    """Comment on each open request, and merge those that are named and sound."""
    if dry_run and (merge or merge_all):
        raise UserError("A dry run merges nothing. Leave out --dry-run, or --merge.")
    with mirrored(board, progress) as mirror:
        repo, reviews = mirror.repo, []
        restored(mirror.update(), restore)
        if not dry_run:
            repo.account()  # refuse at once without a login
        requests = repo.pull_requests()
        if unknown := sorted(set(merge) - {it.number for it in requests}):
            numbers = some([str(it.number) for it in requests]) or "none"
            raise UserError(f"{repo.name} has no open request {unknown[0]}. Open are: {numbers}.")
        for request in requests:
            own = mirror.update()  # the last merge may have taken this one's name
            commit, paths, verdict = _judged(repo, own, mirror.head, request, progress)
            if not dry_run:
                repo.comment(request.number, verdict.comment(commit).strip())
            merges = verdict.action != "refused" and (merge_all or request.number in merge)
            failure = _merge(repo, request, commit, paths) if merges else None
            reviews.append(
                Review(
                    number=request.number,
                    author=request.author,
                    url=repo.request_url(request.number),
                    verdict=verdict,
                    merged=merges and not failure,
                    failure=failure,
                )
            )
    return reviews


def _judged(
    repo: Repo, board: Board, head: str, request: PullRequest, progress: Progress
) -> tuple[str, list[str], Verdict]:
    """The request's commit, the paths that it changes, and what to make of that."""
    try:
        history, main = repo.history(request.revision), set(repo.history(head))
    except NotFound:
        return "", [], refused("The request has no commit.")
    commit, base = history[0], next((it for it in history if it in main), None)
    if base is None or not request.into_main:
        return commit, [], refused("The request must start from the branch main, and go into it.")
    before, after = repo.files(base), repo.files(commit)
    paths = _differing(before, after)
    changes = [
        Change(
            path, after[path].size if path in after else None, partial(_read, repo, path, commit)
        )
        for path in paths
    ]
    verdict = judge(board, changes, hub_account(request.author), progress)
    if verdict.action != "refused" and set(paths) & set(_differing(before, repo.files(head))):
        verdict = refused("The entry has changed on the board since this request. Submit it again.")
    return commit, paths, verdict


def _read(repo: Repo, path: str, commit: str) -> bytes:
    return repo.download(path, commit).read_bytes()


def _differing(first: Mapping[str, "RepoFile"], second: Mapping[str, "RepoFile"]) -> list[str]:
    old, new = ({path: it.blob_id for path, it in each.items()} for each in (first, second))
    return sorted(path for path in {*old, *new} if old.get(path) != new.get(path))


def _merge(repo: Repo, request: PullRequest, commit: str, paths: list[str]) -> str | None:
    """Why it is not merged, if it is not. An author can push at any moment, so look twice."""
    before = repo.commit_of("main")
    if repo.commit_of(request.revision) != commit:
        return "It changed while it was being reviewed, and was not merged. Review it again."
    failure = None
    try:
        repo.merge(request.number)
    except UserError as error:  # it may have merged all the same, if the first answer was lost
        failure = str(error)
    after = repo.commit_of("main")
    old, new, reviewed, pushed = map(
        repo.files, (before, after, commit, repo.commit_of(request.revision))
    )
    # The maintainer may have synced meanwhile, and those files are not the request's.
    arrived = set(_differing(old, new)) - set(_differing(pushed, new))
    if arrived & set(_differing(reviewed, pushed)):
        check_upload(repo, (), make_public=False)
        sent = [repo.send(it, repo.download(it, before)) for it in sorted(arrived) if it in old]
        repo.commit(sent, sorted(arrived - old.keys()), f"Undo request {request.number}", after)
        return "It changed while it was being reviewed, so its merge was undone."
    return None if arrived.issuperset(paths) else failure
