"""`scrod train-outpainter` and `scrod overgeneration`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..core.errors import plural
from . import options, output

if TYPE_CHECKING:
    from ..builder.scrod.training.comparing import Estimate

Model = Annotated[
    str | None, Option(metavar="ID_OR_DIR", help="The inpainting model. By default, SD 1.5's.")
]
Precision = Annotated[
    options.Precision | None,
    Option(case_sensitive=False, help="The models'. By default, the device's fastest."),
]
Seed = Annotated[int, Option(help="Decides every choice.")]


def train_outpainter(
    out: Annotated[Path, Option(metavar="LORA", help="The folder to start or to continue.")],
    coco: Annotated[
        Path | None, Option(metavar="DIR", help="COCO's photos and instances files.")
    ] = None,
    bdd100k: Annotated[
        Path | None, Option(metavar="DIR", help="BDD100K's 10K images and instance masks.")
    ] = None,
    model: Model = None,
    captioner: Annotated[
        str | None, Option(metavar="ID_OR_DIR", help="A BLIP-2. By default, that on OPT-2.7b.")
    ] = None,
    steps: Annotated[int, Option(min=1, help="More extend a finished run.")] = 15_000,
    rank: Annotated[int, Option(min=1, help="The LoRA's.")] = 32,
    alpha: Annotated[int | None, Option(min=1, help="The LoRA's. By default, the rank.")] = None,
    batch_size: Annotated[int, Option(min=1, help="Photos a step, over all devices.")] = 8,
    rate: Annotated[float, Option(help="The learning rate.")] = 1e-4,
    seed: Seed = 0,
    every: Annotated[int, Option(min=1, help="Steps between checkpoints.")] = 500,
    samples: Annotated[int, Option(min=0, help="Pictures to paint at each checkpoint.")] = 4,
    at_once: Annotated[
        int | None, Option(min=1, help="Photos on a device at once. By default, what fits.")
    ] = None,
    device: options.Device = None,
    precision: Precision = None,
    as_json: options.Json = False,
) -> None:
    """Train the LoRA that keeps a car's outline in outpainting. Repeat the command to resume it.

    Example: oddroad scrod train-outpainter --coco coco --bdd100k bdd100k --out lora
    """
    from ..builder.scrod import training

    with output.progress() as progress:
        trained = training.train_outpainter(
            out,
            coco=coco,
            bdd100k=bdd100k,
            model=model,
            captioner=captioner,
            steps=steps,
            rank=rank,
            alpha=alpha,
            batch_size=batch_size,
            rate=rate,
            seed=seed,
            every=every,
            samples=samples,
            at_once=at_once,
            device=device,
            precision=precision,
            progress=progress,
        )
    if trained is None:  # of several processes, the first reports
        return None
    if as_json:
        return output.as_json(trained)
    output.result(
        f"{trained.adapter} has had {plural(trained.steps, 'step')} on "
        f"{plural(trained.photos, 'photo')}. "
        f"The loss went from {trained.first_loss:.4f} to {trained.last_loss:.4f}."
    )
    lora = ["--lora", out, *(["--model", model] if model else [])]
    return output.next_step("scrod", "overgeneration", "CARS", *lora, "--out", "DIR")


def overgeneration(
    cars: Annotated[Path, Argument(metavar="CARS", help="RGBA cut-outs, or side-view photos.")],
    lora: Annotated[str, Option(metavar="ID_OR_DIR", help="What train-outpainter wrote.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder to start or to continue.")],
    model: Model = None,
    sam: Annotated[
        str | None, Option(metavar="ID_OR_DIR", help="The SAM that finds the cars.")
    ] = None,
    scenes: Annotated[int, Option(min=1, help="For each car.")] = 12,
    steps: Annotated[int | None, Option(help="Of denoising. By default, a build's.")] = None,
    guidance: Annotated[float | None, Option(help="By default, a build's.")] = None,
    seed: Seed = 0,
    device: options.Device = None,
    precision: Precision = None,
    as_json: options.Json = False,
) -> None:
    """Measure how much cars grow in outpainting, with a LoRA and without it.

    Example: oddroad scrod overgeneration cars --lora lora --out growth
    """
    from ..builder.scrod.training import measuring

    def table(**settings: object) -> dict[str, object]:
        settings |= {"device": device, "precision": precision}
        return {key: it for key, it in settings.items() if it is not None}

    with output.progress() as progress:
        result = measuring.measure_growth(
            cars,
            out,
            outpaint=table(model=model, lora=lora, steps=steps, guidance=guidance),
            cut=table(model=sam),
            scenes=scenes,
            seed=seed,
            progress=progress,
        )
    if as_json:
        return output.as_json(result)
    rows = (
        ("Without the LoRA", result.without_lora, ""),
        ("With the LoRA", result.with_lora, ""),
        ("Difference", result.difference, "+"),
    )
    output.table(
        ["", "Mean growth", "Images for curation"],
        [(name, _shown(it.growth, sign), _shown(it.grown, sign)) for name, it, sign in rows],
    )
    output.note(f"{result.pairs:,} pairs of {plural(result.cars, 'car')}. {result.intervals}.")
    for reason, count in result.left_out.items():
        output.note(f"Left out: {count:,} × {reason}.", "yellow")
    return output.note(f"Pictures: {out / measuring.SHEET}")


def _shown(estimate: "Estimate", sign: str) -> str:
    value, low, high = (f"{it:{sign}.1%}" for it in (estimate.value, *estimate.interval))
    return f"{value} ({low} to {high})"
