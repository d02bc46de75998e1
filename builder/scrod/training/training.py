"""`train-outpainter`: a LoRA that paints around objects, and keeps their outlines."""

from collections.abc import Sequence
from contextlib import nullcontext
from datetime import timedelta
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from ....core.devices import Precision, free_memory
from ....core.engine import Progress, silent
from ....core.errors import UserError, log, plural, require_extra
from ....core.files import PathLike
from ....core.folders import kind_of, own_folder
from ....core.models import ModelRef, Weights, pinned
from ....core.records import Record, read_json, settings_from
from ...diffusion import Checkpoint
from ..steps.outpainting import MODEL, Outpainter
from ..steps.running import Running
from .captions import CAPTIONER, find_captioner, read_captions, write_captions
from .examples import Examples, hash_of
from .manifest import ADAPTER, Learning, OutpainterManifest, Pace
from .photos import Labelled, list_photos, with_objects
from .state import State

if TYPE_CHECKING:
    from accelerate import Accelerator

_PATIENCE = timedelta(days=1)  # the other processes wait while the first one captions
_UNET_CONFIG = "unet/config.json"


class Trained(Record, frozen=True):
    adapter: str
    steps: int
    resumed_at: int
    photos: int
    first_loss: float
    """The mean over the first tenth of the steps."""
    last_loss: float


def train_outpainter(
    out: PathLike,
    *,
    coco: PathLike | None = None,
    bdd100k: PathLike | None = None,
    model: str | None = None,
    captioner: str | None = None,
    steps: int = 15_000,
    rank: int = 32,
    alpha: int | None = None,
    batch_size: int = 8,
    rate: float = 1e-4,
    seed: int = 0,
    every: int = 500,
    samples: int = 4,
    at_once: int | None = None,
    device: str | None = None,
    precision: Precision | None = None,
    progress: Progress = silent,
) -> Trained | None:
    """Train in the folder `out`, from its last checkpoint. One is written `every` so many steps.

    Under `accelerate launch` the processes share each batch, and all but the first return None.
    """
    alpha = rank if alpha is None else alpha
    learning = settings_from(
        {"rank": rank, "alpha": alpha, "batch_size": batch_size, "rate": rate, "seed": seed},
        Learning,
    )
    pace = settings_from(
        {"steps": steps, "every": every, "samples": samples, "at_once": at_once}, Pace
    )
    folder, photos = Path(out), list_photos(coco, bdd100k)
    accelerator, running = _launched(device, precision)
    hardware, is_first = running.hardware(), accelerator.is_main_process
    progress = progress if is_first else silent

    outpainter = Outpainter(
        {"model": model or MODEL, "device": running.device, "precision": running.precision}
    )
    with pinned(_earlier_models(folder)):
        _check_learnable(outpainter.checkpoint)
        blip = find_captioner(captioner or CAPTIONER)
    manifest = OutpainterManifest(
        model=outpainter.models[0], captioner=blip.ref, learning=learning, steps=steps
    )
    with own_folder(folder, manifest) if is_first else nullcontext():
        with accelerator.main_process_first():  # the others find all of this done
            photos, state = with_objects(photos, folder, progress), State.read(folder)
            losses = _losses_so_far(folder, state, photos, steps)
            write_captions(photos, folder, blip, hardware, progress)
            trained = OutpainterManifest.read(folder).trained if state else None
            manifest = replace(manifest, trained=trained)
        accelerator.wait_for_everyone()  # until all have read what the first is about to change
        resumed_at = len(losses)
        if is_first:
            manifest.write(folder)
            log.info(f"{plural(len(photos), 'photo')}; {resumed_at:,} of {steps:,} steps are done.")
        if not resumed_at == trained == steps:
            from .loop import Loop

            free_memory()  # of the captioner
            outpainter.load()
            examples = Examples(photos, read_captions(folder), outpainter.side, seed)
            loop = Loop(folder, manifest, pace, outpainter, examples, accelerator)
            losses = loop.run(state, progress)
    accelerator.wait_for_everyone()
    accelerator.end_training()
    tenth = max(1, steps // 10)
    first, last = fmean(losses[:tenth]), fmean(losses[-tenth:])
    summary = Trained(str(folder / ADAPTER), steps, resumed_at, len(photos), first, last)
    return summary if is_first else None


def _launched(device: str | None, precision: Precision | None) -> tuple["Accelerator", Running]:
    """What the caller leaves open, `accelerate launch` may have chosen."""
    require_extra("build")
    require_extra("build", "peft")
    from accelerate import Accelerator, InitProcessGroupKwargs

    accelerator = Accelerator(kwargs_handlers=[InitProcessGroupKwargs(timeout=_PATIENCE)])
    if device and accelerator.num_processes > 1:
        raise UserError("`accelerate launch` gives each process its device. Leave out --device.")
    mixed = None if accelerator.mixed_precision == "no" else accelerator.mixed_precision
    chosen = {"device": device or str(accelerator.device), "precision": precision or mixed}
    return accelerator, settings_from(chosen, Running)


def _earlier_models(folder: Path) -> list[ModelRef]:
    if kind_of(folder) != OutpainterManifest.kind():
        return []
    manifest = OutpainterManifest.read(folder)
    return [manifest.model, manifest.captioner]


def _check_learnable(checkpoint: Checkpoint) -> None:
    """Now, and not after an hour of captioning."""
    weights = checkpoint.weights
    path = weights.index.parent / _UNET_CONFIG
    if not weights.is_local:
        path = Weights.find(f"{weights.ref.id}@{weights.ref.revision}", _UNET_CONFIG).index
    if checkpoint.is_xl or read_json(path, dict[str, Any]).get("in_channels") != 9:
        raise UserError(
            f"'{weights.ref.id}' is no SD 1.5 or SD 2 inpainting model. Give one, such as {MODEL}."
        )


def _losses_so_far(
    folder: Path, state: State | None, photos: Sequence[Labelled], steps: int
) -> list[float]:
    if state is None:
        return []
    if state.position.photos != hash_of(photos):
        raise UserError(
            f"The outpainter {folder} was started on other photos or labels.\n"
            "Give the same --coco and --bdd100k to continue it, or choose a new folder."
        )
    if (done := len(state.position.losses)) > steps:
        raise UserError(
            f"{folder} has had {done:,} steps. Give --steps {done} or more, or a new folder."
        )
    return state.position.losses
