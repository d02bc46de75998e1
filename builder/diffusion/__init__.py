"""Stable Diffusion inpainting. All that can be checked without loading it is checked here."""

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

_PIPELINES = re.compile(r"StableDiffusion(XL)?(Inpaint|Img2Img)?Pipeline")
_UNET_FILE = re.compile(
    r"unet/diffusion_pytorch_model(?:\.(?P<variant>\w+))?(?:-\d+-of-\d+)?\.(safetensors|bin)"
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
    def find(cls, id_or_folder: str) -> Self:
        weights = Weights.find(id_or_folder, PIPELINE_INDEX)
        kind = str(read_json(weights.index, dict[str, Any]).get("_class_name"))
        if not _PIPELINES.fullmatch(kind):
            raise UserError(
                f"'{id_or_folder}' is a {kind}. Give an SD 1.5, SD 2 or SDXL inpainting checkpoint."
            )
        files = filter(None, map(_UNET_FILE.fullmatch, weights.file_names()))
        if not (variants := frozenset(match["variant"] for match in files)):
            raise UserError(f"'{id_or_folder}' has no weights in unet/. Download all of it.")
        return cls(weights, "XL" in kind, variants)

    def variant(self, precision: Precision) -> str | None:
        """Half precision needs only half the download."""
        liked = [None, "fp16"] if precision == "fp32" else [precision, "fp16", None]
        return next((it for it in liked if it in self.variants), min(map(str, self.variants)))
