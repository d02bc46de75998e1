"""What an outpainter's folder holds, and the settings that it is bound to."""

from typing import Annotated

from msgspec import Meta

from ....core.folders import Manifest
from ....core.models import ModelRef
from ....core.records import Record

ADAPTER = "pytorch_lora_weights.safetensors"
"""The name that diffusers looks for."""
STATE = "checkpoint/state.safetensors"
SAMPLES = "samples"
LOSSES = "losses.csv"


class Learning(Record, frozen=True):
    """All that decides the adapter, besides the models and the photos."""

    rank: Annotated[int, Meta(ge=1, le=1024)]
    alpha: Annotated[int, Meta(ge=1)]
    batch_size: Annotated[int, Meta(ge=1, le=4096)]
    rate: Annotated[float, Meta(gt=0, le=1)]
    seed: int


class Pace(Record, frozen=True):
    """What may change when a run is resumed."""

    steps: Annotated[int, Meta(ge=1, le=1_000_000)]
    every: Annotated[int, Meta(ge=1)]
    samples: Annotated[int, Meta(ge=0, le=64)]
    at_once: Annotated[int, Meta(ge=1)] | None


class OutpainterManifest(Manifest, frozen=True, kw_only=True, tag="outpainter"):
    model: ModelRef
    captioner: ModelRef
    learning: Learning
    steps: int
    """Those asked for last. The rate is constant, so that asking for more extends a run."""
    trained: int | None = None
    """The last step whose adapter, losses and sample pictures are all written."""

    def binding(self) -> dict[str, object]:
        return {"model": self.model, "captioner": self.captioner, "learning": self.learning}
