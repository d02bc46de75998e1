"""`publish`: a board's site as a static Space."""

from pathlib import Path
from tempfile import TemporaryDirectory

from ...benchmark.sharing.guarding import check_upload
from ...benchmark.sharing.uploading import Upload
from ...cards import render
from ...core.engine import Progress, silent
from ...core.files import PathLike, digest, file_digest, write_atomic
from ...core.hub import Repo
from ...core.records import Record
from ..site import SiteManifest, build
from .mirror import Restore


class PublishedSite(Record, frozen=True, kw_only=True):
    url: str
    public: bool
    commit: str
    entries: int


def publish(
    board: PathLike,
    space: str,
    *,
    public: bool = False,
    restore: Restore | None = None,
    progress: Progress = silent,
) -> PublishedSite:
    """Build the site afresh, and upload it to the Space `OWNER/NAME` in one commit.

    Only what `build` makes is sent. That has no picture of any scene, and no map of restricted
    labels, so it has no restrictions of its own; the Space's history is checked like any repo's.
    """
    repo = Repo(space.strip().removeprefix("hf://").removeprefix("spaces/"), "space")
    repo.account()
    state = check_upload(repo, (), public)
    with TemporaryDirectory() as scratch:
        site = Path(scratch, "site")
        entries = build(board, site, restore=restore, progress=progress)
        write_atomic(site / "README.md", render("site-card.md").encode())
        files = {name: site / name for name in (*SiteManifest.read(site).files, "README.md")}
        if state is None:
            repo.create()
        upload = Upload(repo, (), list(files), displacing=["index.html"])  # a new Space has one
        upload.send(files, progress)
        content = digest("".join(map(file_digest, files.values())).encode())
        commit = upload.commit("Publish the leaderboard", content, Path(scratch))
    state = check_upload(repo, (), public)
    if public and state and not state.is_public:
        repo.make_public()
    is_public = public or bool(state and state.is_public)
    return PublishedSite(url=repo.url, public=is_public, commit=commit, entries=len(entries))
