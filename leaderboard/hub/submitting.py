"""What an author does: open a pull request on a board's repo."""

from pathlib import Path
from tempfile import TemporaryDirectory

from ...benchmark.readers import BoxFormat
from ...benchmark.releases.release import Release
from ...benchmark.sharing.guarding import check_upload
from ...core.engine import Progress, silent
from ...core.errors import UserError, some
from ...core.files import PathLike
from ...core.hub import Repo
from ...core.records import Record
from ..entries import About
from ..entries.text import tidy
from ..judging import Change, Verdict, admit
from ..packing import packed
from .mirror import mirrored


class Submission(Record, frozen=True):
    verdict: Verdict
    """What the review will find, if the board stays as it is."""
    url: str | None
    """The pull request's. A dry run has none."""


def hub_account(login: str) -> str:
    return f"hf:{login.lower()}"


def submit(
    board: PathLike,
    release: PathLike | Release,
    predictions: PathLike,
    *,
    name: str,
    about: About | None = None,
    prompt: str | None = None,
    box_format: BoxFormat | None = None,
    replace: bool = False,
    dry_run: bool = False,
    progress: Progress = silent,
) -> Submission:
    """Check and score an entry as the review will, and propose it to the board `OWNER/NAME`."""
    release = Release.open(release)
    with mirrored(board, progress) as mirror, TemporaryDirectory() as scratch:
        repo, own = mirror.repo, mirror.update()
        account = hub_account("you" if dry_run and not repo.token else repo.account())
        if (track := own.track(release.fingerprint)) is None:
            known = some([it.release.address or str(it.identity) for it in own.tracks]) or "none"
            raise UserError(
                f"{repo.name} has no table for {release.identity} ({release.fingerprint[:12]}). "
                f"Run your detector on one of its releases: {known}."
            )
        if (file := track.entry_file(name)).exists() and not replace:
            raise UserError(
                f"{repo.name} already has '{tidy(name)}' on {track.identity}. "
                "Choose another name or, if it is yours, pass --replace."
            )
        data = packed(
            release,
            predictions,
            name=name,
            about=about,
            account=account,
            prompt=prompt,
            box_format=box_format,
            progress=progress,
        )
        track.labels(release)
        change = Change(track.place(file), len(data), lambda: data)
        verdict = admit(own, [change], account, progress)
        if dry_run:
            return Submission(verdict, None)
        (copy := Path(scratch, file.name)).write_bytes(data)
        return _propose(repo, verdict, {change.path: copy}, [], mirror.head)


def retract(
    board: PathLike, name: str, *, release: str | None = None, progress: Progress = silent
) -> list[Submission]:
    """Ask for one's own entry to be withdrawn: a pull request for each of its releases."""
    with mirrored(board, progress) as mirror:
        repo, own = mirror.repo, mirror.update()
        account = hub_account(repo.account())
        paths = [track.place(file) for track, file in own.entries_named(name, release)]
        verdicts = {it: admit(own, [Change(it, None, bytes)], account, progress) for it in paths}
        return [_propose(repo, it, {}, [path], mirror.head) for path, it in verdicts.items()]


def _propose(
    repo: Repo, verdict: Verdict, files: dict[str, Path], removed: list[str], head: str
) -> Submission:
    check_upload(repo, (), make_public=False)  # predictions hold no pixel and no label
    title = f"{verdict.action.capitalize()} {verdict.name} on {verdict.release}"
    return Submission(verdict, repo.request_url(repo.propose(files, removed, title, head)))
