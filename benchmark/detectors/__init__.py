"""What a detector is, and the built-in ones by name."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import ArrayLike

from ...core.devices import Precision
from ...core.errors import UserError, require_extra, unknown
from ...core.pictures import Pixels
from ...core.plugins import load_plugin
from .catalogue import BUILT_IN

PROMPTS = (
    "object",
    "object . animal . person",
    "object on the street",
    "obstacle on the street",
    "something on the street",
)
"""The default prompts: p1 to p5 of the street-scene paper."""

HF = "hf:"


@dataclass(frozen=True)
class Detections:
    """What a detector found in one image, with no score floor."""

    boxes: ArrayLike
    """Left, top, right, bottom, in pixels."""
    scores: ArrayLike
    labels: Sequence[str] | None = None
    """Each box's class name, or the prompt's phrase that fits it best."""


class Detector(Protocol):
    """What `detect` runs: any object with `open_vocabulary` and `detect(images, prompts)`.

    It may also have `batch_size`, `precision`, `model_ref` and a method `load(prompts)`.
    """

    @property
    def open_vocabulary(self) -> bool: ...

    def detect(
        self, images: Sequence[Pixels], prompts: Sequence[str]
    ) -> Sequence[Sequence[Detections]]:
        """For each RGB image, one `Detections` per prompt; just one if there are no prompts."""
        ...


def is_built_in(given: str | Detector) -> bool:
    return isinstance(given, str) and (":" not in given or given.lower().startswith(HF))


def load_detector(
    given: str | Detector, model: str | None, precision: Precision, device: str | None
) -> tuple[str, Detector]:
    """The detector's name as it is recorded, and the detector."""
    if isinstance(given, str):
        if entry := BUILT_IN.get(given.lower()):
            require_extra(entry.extra)
            return given.lower(), entry.adapter_class()(model, precision, device)
        if given.lower().startswith(HF):
            return _from_transformers(given[len(HF) :], model, precision, device)
        if ":" not in given:
            raise unknown("detector", given, [*BUILT_IN, f"{HF}MODEL_ID", "module:attribute"])
    return _users_own(given, model, precision, device)


def _from_transformers(
    id_or_folder: str, model: str | None, precision: Precision, device: str | None
) -> tuple[str, Detector]:
    if model or not id_or_folder:
        raise UserError(f"Name the model once, as {HF}MODEL_ID or {HF}FOLDER, without --model.")
    require_extra("detect")
    from .generic import from_transformers

    detector = from_transformers(id_or_folder, precision, device)
    return HF + detector.model_ref.id, detector  # of a folder, the name and not the path


def _users_own(
    given: str | Detector, model: str | None, precision: Precision, device: str | None
) -> tuple[str, Detector]:
    found = load_plugin("detector", given, {}) if isinstance(given, str) else given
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
