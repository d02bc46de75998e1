"""`recipes`, `build` and `release`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..core.errors import plural
from . import options, output, results


def recipes(
    name: Annotated[str | None, Argument(help="Print this recipe's file.")] = None,
    as_json: options.Json = False,
) -> None:
    """List the built-in recipes, or print one to start your own from."""
    from .. import builder

    if as_json:
        output.as_json(builder.load_recipe(name) if name else builder.built_in_recipes())
    elif name:
        output.result(builder.recipe_text(name).rstrip())
    else:
        output.table(["Recipe", "What it makes"], builder.built_in_recipes().items(), 2)


def build(
    recipe: Annotated[str, Argument(metavar="RECIPE", help="A built-in name, or a TOML file.")],
    out: Annotated[Path, Option(metavar="WORK", help="The workspace to start or to continue.")],
    source: Annotated[Path, Option(metavar="DIR", help=options.SOURCE_HELP)],
    objects: options.Objects = None,
    seed: Annotated[int, Option(help="Decides every choice.")] = 0,
    limit: Annotated[int | None, Option(help="Make only the plan's first N samples.")] = None,
    overrides: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a recipe's setting.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Count the plan; write nothing.")] = False,
    as_json: options.Json = False,
) -> None:
    """Put objects into street scenes. Repeat the command to resume it.

    Example: oddroad build paste --source comma10k --objects coco --limit 200 --out work
    """
    from .. import builder

    with output.progress() as progress:
        summary = builder.build(
            builder.load_recipe(recipe, overrides or ()),
            out,
            source=source,
            objects=objects,
            seed=seed,
            limit=limit,
            dry_run=dry_run,
            progress=progress,
        )
    if as_json:
        return output.as_json(summary)
    plan = f"{plural(summary.samples, 'sample')} on {plural(summary.scenes, 'scene')}"
    if dry_run:
        return output.result(f"The plan has {plan}.")
    output.result(f"{out}: {plan}, {summary.made:,} made now.")
    for reason, count in summary.rejected.items():
        output.result(f"Rejected: {count:,} {reason}.")
    return output.note(f"Next: oddroad release {output.quoted(out)} --version 1.0.0 --out REL")


def release(
    work: Annotated[Path, Argument(metavar="WORK", help="A finished workspace.")],
    version: Annotated[str, Option(help="Three numbers, such as 1.0.0.")],
    out: Annotated[Path, Option(metavar="REL", help="A new folder.")],
    name: Annotated[str | None, Option(help="By default, the recipe's and the source's.")] = None,
    as_json: options.Json = False,
) -> None:
    """Freeze a workspace into a release, which never changes.

    Example: oddroad release work --version 1.0.0 --out rel
    """
    from .. import builder

    with output.progress() as progress:
        made = builder.release(work, out, version=version, name=name, progress=progress)
    results.show_release(made, f"written to {out}", as_json)
