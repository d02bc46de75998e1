"""What a detector is, and the built-in ones by name."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import ArrayLike

from ...core.devices import Precision
from ...core.errors import UserError, require_extra
from ...core.pictures import Pixels
from ...core.plugins import load_plugin

PROMPTS = (
    "object",
    "object . animal . person",
    "object on the street",
    "obstacle on the street",
    "something on the street",
)
"""p1 to p5 of the street-scene paper."""

BUILT_IN = {
    "detr": f"{__name__}.detr:Detr",
    "owlvit": f"{__name__}.owlvit:OwlVit",
}


@dataclass(frozen=True)
class Detections:
    """What a detector found in one image, with no score floor."""

    boxes: ArrayLike
    """Left, top, right, bottom, in pixels."""
    scores: ArrayLike
    labels: Sequence[str] | None = None


class Detector(Protocol):
    """It may also have `batch_size`, `precision`, `model_ref` and a method `load(prompts)`."""

    @property
    def open_vocabulary(self) -> bool: ...

    def detect(
        self, images: Sequence[Pixels], prompts: Sequence[str]
    ) -> Sequence[Sequence[Detections]]:
        """For each RGB image, one `Detections` per prompt; just one if there are no prompts."""
        ...


def load_detector(
    given: str | Detector, model: str | None, precision: Precision, device: str | None
) -> tuple[str, Detector]:
    """The detector's name as it is recorded, and the detector."""
    if isinstance(given, str) and given.lower() in BUILT_IN:
        require_extra("detect")
        return given.lower(), load_plugin("detector", given, BUILT_IN)(model, precision, device)

    found = load_plugin("detector", given, BUILT_IN) if isinstance(given, str) else given
    kind = found if isinstance(found, type) else type(found)
    name = given if isinstance(given, str) else kind.__name__
    if model or device or precision != "fp32":
        raise UserError(
            f"--model, --device and --precision are for built-in detectors. Set them in {name}."
        )
    if found is kind:
        try:
            inspect.signature(kind).bind()
        except TypeError as error:
            raise UserError(f"Cannot make a {name}: {error}. Name an instance of it.") from error
    detector: Any = kind() if found is kind else found
    if not (hasattr(detector, "detect") and hasattr(detector, "open_vocabulary")):
        raise UserError(
            f"{name} is no detector: it needs `open_vocabulary` and `detect(images, prompts)`."
        )
    return name, detector
