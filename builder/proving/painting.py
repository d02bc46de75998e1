"""The inpainting checkpoints, with their recipes' own prompts, crops and samplers."""

from ...core.devices import free_memory
from ...core.pictures import Pixels
from ..diffusion import Checkpoint, Request
from ..painters.canvas import Canvas
from ..painters.inpaint import read_settings
from ..recipes import Table
from .detecting import JUDGE, sightings
from .known import PLACE, street
from .trial import Outcome, Setup, pictures

_SEEDS = range(4)  # a sound model, too, often paints only road


def paints_a_cat(recipe: str, setup: Setup) -> Outcome:
    """The judge sees none on the bare road, so a sighting also shows that the area changed."""
    frames = _painted(street()[0], setup.table(recipe, "painter"), setup)
    free_memory()
    seen = sightings("cat", frames, PLACE, setup.device)
    return Outcome(seen > 0, f"{JUDGE} sees the cat in {seen} of {len(frames)} paintings, needs 1")


def _painted(scene: Pixels, table: Table, setup: Setup) -> list[Pixels]:
    from ..diffusion.inpainter import Inpainter

    table = {key: it for key, it in table.items() if key != "use"}
    settings, framing, denoising = read_settings(table)
    canvas = Canvas(scene, PLACE, framing)
    hardware = setup._replace(device=denoising.device, precision=denoising.precision).hardware()
    inpainter = Inpainter(Checkpoint.find(settings.model), denoising, *hardware, "--precision fp32")

    prompt, inputs = settings.prompt_for("cat"), canvas.inputs(inpainter.side)
    answers = inpainter([Request(prompt, *inputs, seed) for seed in _SEEDS])
    return [canvas.patch(each).over(scene) for each in pictures(answers, least=1)]
