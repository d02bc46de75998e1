"""`curate`: FiftyOne's App over a workspace, or over a detector's run. Needs the `curate` extra.

FiftyOne reads its settings when it is imported, so the modules that use it are imported late.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from ...benchmark.releases.release import Release
from ...benchmark.run import Run
from ...core.errors import UserError, log, plural, require_extra
from ...core.files import PathLike, digest
from ...core.folders import kind_of, locked
from ..curation.review import Review
from .backend import Address, fiftyone_backend, users_database

DATABASE = "database"


def curate(
    folder: PathLike,
    *,
    run: PathLike | None = None,
    prompt: str | None = None,
    by: str | None = None,
    port: int | None = None,
    browser: bool = True,
) -> None:
    """Serve the App until Ctrl-C. `folder` is a workspace, or the release of `run`."""
    require_extra("curate")
    if prompt is not None and not run:
        raise UserError("--prompt chooses among a run's results. Give it with --run.")
    if not run and kind_of(Path(folder)) == "release":
        raise UserError(f"{folder} is a release. Give its workspace, or add --run RUN to view one.")
    address = Address.free(port)
    if run:
        _show_run(Release(folder), Run.open(run), prompt, address, browser)
    else:
        _review(Review(folder, by), address, browser)


def _review(review: Review, address: Address, browser: bool) -> None:
    work = review.workspace.path
    if not review.samples:
        raise UserError(f"{work} has no paintings yet. Run its `oddroad build` command.")
    log.info(f"Decisions are signed '{review.by}', in a release's card too. --as changes that.")
    if not review.queue():
        log.info("All are reviewed. To decide again, choose the saved view 'kept' or 'rejected'.")
    elif unseen := sum(review.samples[it].needs_review for it in review.in_state("untriaged")):
        log.warning(
            f"{plural(unseen, 'painting')} cannot be ordered until `oddroad triage` has run."
        )
    # In a database of its own, the name must survive a move of the workspace.
    name = f"oddroad-{digest(bytes(work.resolve()))[:8] if users_database() else 'review'}"
    with locked(work / DATABASE, work), fiftyone_backend(work / DATABASE):
        from .desk import Desk
        from .server import serve

        serve(Desk(review, name), address, browser)


def _show_run(
    release: Release, run: Run, prompt: str | None, address: Address, browser: bool
) -> None:
    with TemporaryDirectory() as scratch, fiftyone_backend(Path(scratch)):
        from .findings import Findings
        from .server import serve

        with Findings(release, run, prompt) as findings:
            serve(findings, address, browser)
