"""`publish`: one commit, a tag on it, and a check of what arrived."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from ...benchmark.exporting.parquet import Shard
from ...benchmark.releases.files import ReleaseFiles
from ...benchmark.releases.release import Release
from ...benchmark.releases.versions import Identity, Version, check_follows
from ...benchmark.sharing.guarding import check_upload, receipt_at
from ...benchmark.sharing.uploading import Upload
from ...core.engine import Progress, Stage, one_by_one, silent
from ...core.errors import UserError, log
from ...core.files import PathLike
from ...core.folders import locked
from ...core.hub import Address, Gating, Repo, State, cache_folder
from ...core.records import Record
from .parcel import Parcel


class Publication(Record, frozen=True, kw_only=True):
    """What `publish` did, and where the release is."""

    release: Identity
    address: str
    url: str
    status: Literal["published", "published already", "dry run"]
    public: bool
    commit: str | None
    files: dict[str, int]
    """Each one's bytes. Those of `data/` are estimates."""


def publish(
    release: PathLike | Release,
    repo: str,
    *,
    public: bool = False,
    patches_only: bool = False,
    gated: Gating | None = None,
    dry_run: bool = False,
    progress: Progress = silent,
) -> Publication:
    """Put a release into the dataset repo `OWNER/NAME`. The same call again resumes it."""
    release = Release.open(release)
    version, parcel = Version.parse(release.identity.version), Parcel(release, patches_only)
    address = Address.parse(repo) or Address(repo.strip())
    if address.revision and Version.read(address.revision) != version:
        raise UserError(f"This is version {version}. Name only the repo: {address.repo}.")
    hub = Repo(address.repo)
    state = check_upload(hub, parcel.restrictions, public)
    if dry_run and not hub.token:
        log.warning("You are not logged in. Before you publish, run `hf auth login`.")
    elif not hub.token:
        raise UserError("Publishing needs a login to the Hub. Run `hf auth login`.")
    for reason in parcel.restrictions:
        log.warning(f"Keep {hub.name} private. {reason}")

    with _staging(hub) as staging:
        commit = state and _published(hub, release.identity, parcel, staging)
        status = "dry run" if dry_run else "published already" if commit else "published"
        files = {}
        if not commit:
            parcel.prepare(staging, hub, bool(gated or (state and state.gated)), progress)
            files = {path: file.stat().st_size for path, file in parcel.files.items()}
            files |= {shard.path: shard.size for shard in parcel.shards}
            _note_names(release)
        if not dry_run:
            commit = commit or _upload(
                hub, state, release.identity, parcel, staging, gated, progress
            )
            copy = ReleaseFiles.on_hub(Repo(hub.name, cache=staging / "read back"), version)
            parcel.check(copy, staging / "derived", progress)
            _open_up(hub, parcel, public, gated)
    return Publication(
        release=release.identity,
        address=str(Address(hub.name, version.tag)),
        url=hub.url,
        status=status,
        public=public or bool(state and state.is_public),
        commit=commit,
        files=files,
    )


@contextmanager
def _staging(hub: Repo) -> Iterator[Path]:
    """In one place for each repo, so that the next try clears what a killed one left."""
    folder = cache_folder("staging") / hub.name
    with locked(folder, hub.name):
        shutil.rmtree(folder / "files", ignore_errors=True)
        (folder / "files").mkdir()
        try:
            yield folder / "files"
        finally:
            shutil.rmtree(folder / "files", ignore_errors=True)


def _published(hub: Repo, identity: Identity, parcel: Parcel, staging: Path) -> str | None:
    """This version's commit, if it has one. Otherwise it must fit the versions that are there."""
    tag = Version.parse(identity.version).tag
    if tag not in hub.tags():
        if newest := ReleaseFiles.newest(Repo(hub.name, cache=staging / "earlier")):
            check_follows(newest.manifest.identity, identity)
        return None
    receipt = receipt_at(hub, commit := hub.commit_of(tag))
    if receipt is None or receipt.content != parcel.content:
        raise UserError(
            f"{hub.name} already has a {tag} with other content, and a version never changes.\n"
            "Release under a higher version, or publish to another repo."
        )
    return commit


def _upload(
    hub: Repo,
    state: State | None,
    identity: Identity,
    parcel: Parcel,
    staging: Path,
    gated: Gating | None,
    progress: Progress,
) -> str:
    if state is None:
        hub.create()
    if gated:  # before anything arrives in a repo that is public already
        hub.gate(gated)
    upload = Upload(hub, parcel.restrictions, [*parcel.files, *(it.path for it in parcel.shards)])
    upload.send(parcel.files, progress)

    def write(shard: Shard[Any]) -> tuple[str, Path]:
        return shard.path, shard.write(staging)

    # The next shards are encoded while one is sent, and only those few are on disk.
    Stage("Uploading Parquet", one_by_one(write), threads=1).run(
        parcel.shards, keep=lambda files: upload.send(dict(files), discard=True), progress=progress
    )
    if commit := _published(hub, identity, parcel, staging):  # hours may have passed
        return commit
    commit = upload.commit(f"Publish {identity}", parcel.content, staging)
    hub.tag(Version.parse(identity.version).tag, commit)
    return _published(hub, identity, parcel, staging) or commit


def _open_up(hub: Repo, parcel: Parcel, public: bool, gated: Gating | None) -> None:
    state = check_upload(hub, parcel.restrictions, public)
    if state and gated and state.gated != gated:
        hub.gate(gated)
    if state and public and not state.is_public:
        hub.make_public()


def _note_names(release: Release) -> None:
    if (curation := release.manifest.curation) and (
        names := {**curation.kept, **curation.rejected}
    ):
        log.info(f"The card names its curators: {', '.join(names)}.")
