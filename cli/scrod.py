"""`scrod search`, and the outpainter's commands."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from . import completing, options, outpainting, output, results

app = Typer(
    no_args_is_help=True,
    help="Find a detector's systematic errors on controlled cars.\n\n"
    "Example: oddroad scrod search --source cars --detector fcos --budget 36000 --out found",
)


@app.command()
def search(
    detectors: Annotated[
        list[str],
        Option(
            "--detector", metavar="NAME", help="Once for each.", autocompletion=completing.detectors
        ),
    ],
    budget: Annotated[
        float,
        Option(
            help="Seconds of the paper's GPU: 21 a rotation, 5 an outpainting, 0.05 a detection."
        ),
    ],
    source: Annotated[
        Path, Option(metavar="DIR", help="Side views, in a subfolder for each type.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Where work/ and release/ go.")],
    recipe: Annotated[
        str, Option(help="A SCROD recipe's name or file.", autocompletion=completing.recipes)
    ] = "scrod-plain",
    overrides: options.Overrides = None,
    made_from: Annotated[
        Path | None, Option("--from", metavar="WORK", help="Reuse the cars that it has rendered.")
    ] = None,
    seed: Annotated[int, Option(help="Decides every choice.")] = 0,
    device: options.Device = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Find and confirm subgroups with high error rates, without the full grid. Repeat it to resume.

    Example: oddroad scrod search --source cars --detector fcos --budget 36000 --out found
    """
    from .. import builder

    chosen = builder.load_recipe(recipe, overrides or ()).on_machine(device)
    with redirect_stdout(sys.stderr), output.progress() as progress:  # a detector may print
        done = builder.search(
            chosen,
            out,
            source=source,
            detectors=detectors,
            budget=budget,
            made_from=made_from,
            seed=seed,
            device=device,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
    (output.as_json if as_json else results.show_search)(done)


app.command()(outpainting.train_outpainter)
app.command()(outpainting.overgeneration)
