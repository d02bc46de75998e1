"""`triage`, `curate` and `decisions`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..core.errors import plural, require_extra
from . import options, output, results

Workspace = Annotated[Path, Argument(metavar="WORK", help="A workspace.")]


def triage(
    work: Workspace,
    model: Annotated[
        str | None, Option(metavar="ID_OR_DIR", help="Where to find facebook/dinov2-small.")
    ] = None,
    device: options.Device = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Guess which paintings failed, so that people see those first. It deletes nothing.

    Example: oddroad triage work
    """
    from .. import builder

    with output.progress() as progress:
        proposals = builder.triage(
            work,
            model=model,
            device=device,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
    if as_json:
        return output.as_json({"paintings": proposals})
    doubted = Counter(each.reason for each in proposals if each.state == "doubtful")
    output.result(f"Triage doubts {doubted.total():,} of {plural(len(proposals), 'painting')}.")
    if doubted:
        output.table(["Reason", "Count"], [(why, f"{it:,}") for why, it in doubted.most_common()])
    return output.next_step("curate", work)


def curate(
    folder: Annotated[Path, Argument(metavar="WORK", help="A workspace; with --run, a release.")],
    run: Annotated[
        Path | None, Option("--run", metavar="RUN", help="Show its hits and misses, read-only.")
    ] = None,
    prompt: Annotated[str | None, Option(help="The run's prompt. By default, its first.")] = None,
    by: Annotated[
        str | None, Option("--as", metavar="NAME", help="Who decides. By default, the login name.")
    ] = None,
    port: Annotated[int | None, Option(help="By default, a free one.")] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Keep or reject paintings in FiftyOne, the most doubtful first.

    Example: oddroad curate work
    """
    require_extra("curate")  # or the import would ask a curator for `build`, and so for PyTorch
    from .. import builder

    builder.curate(folder, run=run, prompt=prompt, by=by, port=port, browser=not no_browser)
    if not run:
        results.show_review(builder.decisions(folder), folder)
        output.note(f"If this is a copy, send {folder / 'decisions'} back to the builder.")


def decisions(
    work: Workspace,
    merge: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="A curator's decisions/ folder, or their copy of WORK."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Show how far the review is and where curators disagree, or merge their decisions.

    Example: oddroad decisions work --merge from-colleague/work
    """
    from .. import builder

    review = builder.decisions(work, merge or ())
    if as_json:
        output.as_json(review)
    else:
        results.show_review(review, work)
