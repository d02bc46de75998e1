"""Stable Diffusion. All that can be checked without loading it is checked here."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple, Self

from msgspec import Meta
from PIL import Image

from ...core.devices import Precision
from ...core.errors import UserError
from ...core.models import PIPELINE_INDEX, Weights
from ...core.records import Record, read_json

SamplerName = Literal["euler-a", "dpm++-2s-a", "checkpoint"]

FLAGGED, NOT_FINITE = "flagged by the safety checker", "NaN from the model"
"""What a model answers in place of a picture."""

_INPAINTERS = "StableDiffusion(XL)?(Inpaint|Img2Img)?Pipeline"
_WEIGHT_FILE = re.compile(
    r"((?P<folder>[^/]+)/)?(diffusion_pytorch_|pytorch_)?model"
    r"(\.(?P<variant>\w+))?(-\d+-of-\d+)?\.(safetensors|bin)"
)


class Denoising(Record, frozen=True):
    sampler: SamplerName
    steps: Annotated[int, Meta(ge=1, le=1000)]
    strength: Annotated[float, Meta(gt=0, le=1)]
    guidance: Annotated[float, Meta(ge=0, le=100)]
    negative_prompt: str | None = None
    device: str | None = None
    precision: Precision | None = None
    batch_size: Annotated[int, Meta(ge=1, le=1024)] | None = None

    def __post_init__(self) -> None:
        if not self.real_steps:
            raise UserError(
                f"painter.steps = {self.steps} at painter.strength = {self.strength:g} leaves no "
                "step to run. Raise one of them."
            )

    @property
    def real_steps(self) -> int:
        """Below full strength, diffusers skips the first steps."""
        return int(self.steps * self.strength)


class Request(NamedTuple):
    prompt: str
    picture: Image.Image
    mask: Image.Image
    seed: int


@dataclass(frozen=True)
class Checkpoint:
    weights: Weights
    is_xl: bool
    variants: frozenset[str | None]
    """None stands for files without a variant in their name."""

    @classmethod
    def find(
        cls,
        id_or_folder: str,
        kinds: str = _INPAINTERS,
        wanted: str = "an SD 1.5, SD 2 or SDXL inpainting checkpoint",
    ) -> Self:
        """`kinds` is a pattern for the pipeline's class, and `wanted` says it in words."""
        weights = Weights.find(id_or_folder, PIPELINE_INDEX)
        kind = check_kind(id_or_folder, weights, kinds, wanted)
        return cls(weights, "XL" in kind, variants_in(weights, "unet"))

    def variant(self, precision: Precision) -> str | None:
        return liked_variant(self.variants, precision)


def check_kind(name: str, weights: Weights, kinds: str, wanted: str) -> str:
    kind = str(read_json(weights.index, dict[str, Any]).get("_class_name"))
    if not re.fullmatch(kinds, kind):
        raise UserError(f"'{name}' is a {kind}. Give {wanted}.")
    return kind


def weight_files(weights: Weights, folder: str) -> dict[str, str | None]:
    """Each file of a part, with its variant. `folder` is empty for a network published alone."""
    files = filter(None, map(_WEIGHT_FILE.fullmatch, weights.file_names()))
    if found := {it[0]: it["variant"] for it in files if (it["folder"] or "") == folder}:
        return found
    where = folder and f" in {folder}/"
    raise UserError(f"'{weights.ref.id}' has no weights{where}. Download all of it.")


def variants_in(weights: Weights, folder: str) -> frozenset[str | None]:
    return frozenset(weight_files(weights, folder).values())


def liked_variant(variants: frozenset[str | None], precision: Precision) -> str | None:
    """Half precision needs only half the download."""
    liked = [None, "fp16"] if precision == "fp32" else [precision, "fp16", None]
    return next((it for it in liked if it in variants), min(map(str, variants)))
