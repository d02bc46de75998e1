"""`recipes`, `build` and `release`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from . import completing, options, output, results


def recipes(
    name: Annotated[
        str | None, Argument(help="Print this recipe's file.", autocompletion=completing.recipes)
    ] = None,
    as_json: options.Json = False,
) -> None:
    """List the built-in recipes, or print one to start your own from.

    Example: oddroad recipes paste
    """
    from .. import builder

    if as_json:
        output.as_json(builder.load_recipe(name) if name else builder.built_in_recipes())
    elif name:
        output.result(builder.recipe_text(name).rstrip())
    else:
        output.table(["Recipe", "What it makes"], builder.built_in_recipes().items(), 2)


def build(
    recipe: Annotated[
        str,
        Argument(
            metavar="RECIPE",
            help="A built-in name, or a TOML file.",
            autocompletion=completing.recipes,
        ),
    ],
    out: Annotated[Path, Option(metavar="WORK", help="The workspace to start or to continue.")],
    source: options.Source = None,
    objects: options.Objects = None,
    model: Annotated[
        str | None, Option(metavar="ID_OR_DIR", help="An SD 1.5, SD 2 or SDXL inpainting model.")
    ] = None,
    made_from: Annotated[
        Path | None,
        Option(
            "--from",
            metavar="WORK_OR_RUN",
            help="For controls, the workspace to mirror. For locations, a run: the scenes that "
            "it misses most and least are taken. For SCROD, a workspace whose cars are reused.",
        ),
    ] = None,
    scenes: Annotated[
        list[str] | None, Option("--scene", metavar="NAME", help="Use only these. Once for each.")
    ] = None,
    seed: Annotated[int, Option(help="Decides every choice.")] = 0,
    limit: Annotated[int | None, Option(help="Make only the plan's first N samples.")] = None,
    overrides: options.Overrides = None,
    device: options.Device = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    precision: Annotated[
        options.Precision | None,
        Option(case_sensitive=False, help="The model's. By default, the device's fastest."),
    ] = None,
    repaint: Annotated[
        bool, Option("--repaint", help="Paint each rejected sample again, with a new seed.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Count the plan and draw a contact sheet; paint nothing.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Put objects into street scenes. Repeat the command to resume it.

    Example: oddroad build lostandfound-hybrid --source LostAndFound --out work

    Example: oddroad build paste --source comma10k --objects coco --limit 200 --out work
    """
    from .. import builder

    chosen = builder.load_recipe(recipe, overrides or ())
    chosen = chosen.with_settings("source", scenes=scenes or None).on_machine(device, precision)
    with output.progress() as progress:
        summary = builder.build(
            chosen,
            out,
            source=source,
            objects=objects,
            model=model,
            made_from=made_from,
            seed=seed,
            limit=limit,
            repaint=repaint,
            dry_run=dry_run,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
    if as_json:
        return output.as_json(summary)
    results.show_build(summary, None if dry_run else out)
    if dry_run:
        output.note("Next: the same command without --dry-run")
    elif chosen.painter_name == "inpaint":
        output.next_step("triage", out)
    elif summary.for_review:
        output.next_step("curate", out)
    else:
        results.suggest_release(out)
    return None


def release(
    work: Annotated[Path, Argument(metavar="WORK", help="A finished workspace.")],
    version: Annotated[str, Option(help="Three numbers, such as 1.0.0.")],
    out: Annotated[Path, Option(metavar="REL", help="A new folder.")],
    name: Annotated[str | None, Option(help="By default, the recipe's and the source's.")] = None,
    previous: Annotated[
        str | None,
        Option(
            metavar="REL", help="The release that it follows. By default, the workspace's last."
        ),
    ] = None,
    accept_triage: Annotated[
        bool,
        Option(
            "--accept-triage", help="Take the unreviewed paintings that triage trusts, audited."
        ),
    ] = False,
    unreviewed: Annotated[
        bool, Option("--unreviewed", help="Take unreviewed paintings unseen. The card says so.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Freeze a workspace into a release, which never changes.

    Example: oddroad release work --version 1.0.0 --out rel
    """
    from .. import builder

    with output.progress() as progress:
        made = builder.release(
            work,
            out,
            version=version,
            name=name,
            previous=previous,
            accept_triage=accept_triage,
            unreviewed=unreviewed,
            progress=progress,
        )
    results.show_release(made, f"written to {out}", as_json)
    if not as_json:
        output.next_step("publish", out, "OWNER/NAME")
