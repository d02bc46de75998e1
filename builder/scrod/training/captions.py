"""BLIP-2's captions of the photos, each made once."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PIL import Image

from ....core.devices import Precision, Shrinking, dtype_of, fitting_batch, needing_memory
from ....core.engine import Progress, Stage, one_by_one
from ....core.errors import UserError
from ....core.journal import Journal
from ....core.models import Weights
from ....core.pictures import read_picture
from ....core.records import Record, read_json
from .photos import Labelled

if TYPE_CHECKING:
    import torch

CAPTIONER = "Salesforce/blip2-opt-2.7b"

_MOST_TOKENS = 30
_BYTES_EACH = 100e6  # a guess at one photo's activations


class _Caption(Record, frozen=True):
    id: str
    text: str


def find_captioner(id_or_folder: str) -> Weights:
    weights = Weights.find(id_or_folder)
    if (kind := read_json(weights.index, dict[str, Any]).get("model_type")) != "blip-2":
        raise UserError(f"'{id_or_folder}' is a {kind}. Give a BLIP-2, such as {CAPTIONER}.")
    return weights


def _journal(folder: Path) -> Journal[_Caption]:
    return Journal(folder / "captions.jsonl", _Caption)


def read_captions(folder: Path) -> dict[str, str]:
    """By their photo's id."""
    return {it.id: it.text for it in _journal(folder).current()}


def write_captions(
    photos: Sequence[Labelled],
    folder: Path,
    weights: Weights,
    hardware: tuple["torch.device", Precision],
    progress: Progress,
) -> None:
    """The model is loaded only if a caption is missing, and nothing holds it afterwards."""
    journal = _journal(folder)
    if all(photo.id in journal for photo in photos):
        return
    with needing_memory():
        captioner = _Captioner(weights, *hardware)
    describe = Shrinking(captioner.describe, fitting_batch(hardware[0], _BYTES_EACH))
    # The workers decode. The model runs on this thread, in `keep`.
    Stage("Captioning", one_by_one(captioner.prepare), describe.size, threads=4).run(
        photos,
        is_done=lambda photo: photo.id in journal,
        keep=lambda prepared: journal.add(describe(prepared)),
        progress=progress,
    )


class _Captioner:
    def __init__(self, weights: Weights, device: "torch.device", precision: Precision) -> None:
        from transformers import Blip2ForConditionalGeneration, Blip2Processor

        self._processor = weights.load(Blip2Processor)
        # Not by `load_network`: in full precision its weights alone take 15 GB.
        self._device, self._dtype = device, dtype_of(precision)
        self._network = weights.load_network(
            Blip2ForConditionalGeneration, device, dtype=self._dtype
        )

    def prepare(self, photo: Labelled) -> tuple[str, "torch.Tensor"]:
        picture = Image.fromarray(read_picture(photo.path))
        return photo.id, self._processor.image_processor(picture, return_tensors="pt").pixel_values

    def describe(self, prepared: Sequence[tuple[str, "torch.Tensor"]]) -> list[_Caption]:
        import torch

        names, pixels = zip(*prepared, strict=True)
        tokens = self._network.generate(
            torch.cat(pixels).to(self._device, self._dtype),
            max_new_tokens=_MOST_TOKENS,
            do_sample=False,
        )
        texts = self._processor.batch_decode(tokens, skip_special_tokens=True)
        return [_Caption(name, text.strip()) for name, text in zip(names, texts, strict=True)]
