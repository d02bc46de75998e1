"""Any detector of transformers: by its own adapter if it has one, or else by the plain calls."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import (
    AutoModelForObjectDetection,
    AutoModelForZeroShotObjectDetection,
    AutoProcessor,
)
from transformers.models.auto.modeling_auto import (
    MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES,
    MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING_NAMES,
)

from ...core.devices import Precision
from ...core.errors import UserError
from ...core.pictures import Pixels
from . import HF, Detections
from .adapter import NO_FLOOR, named, require_finite
from .catalogue import BUILT_IN
from .pretrained import Pretrained, find_weights
from .prompts import phrases


def from_transformers(model: str, precision: Precision, device: str | None) -> Pretrained:
    weights, config = find_weights(model)
    kind = config.get("model_type")
    if entry := next((it for it in BUILT_IN.values() if kind in it.model_types), None):
        return entry.adapter_class()(model, precision, device)
    if kind in MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES:
        return ClosedSet(model, precision, device)
    if kind in MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING_NAMES:
        return ZeroShot(model, precision, device)
    raise _no_detector(weights.ref.id, kind)


def _no_detector(name: str, kind: str | None) -> UserError:
    return UserError(
        f"'{name}' is a model of type {kind}, which transformers does not run as an object "
        "detector. Wrap it in a class of your own, and name that as module:attribute."
    )


class _Generic(Pretrained):
    name = HF

    def output(self, inputs: Any) -> Any:
        """The network's output, ready for the library's post-processing."""
        output = self.network(**inputs)
        for key, value in output.items():
            if isinstance(value, torch.Tensor) and value.is_floating_point():
                require_finite(value.clamp(-1, 1))  # only NaN: infinity marks unused places
                output[key] = value.float()
        return output


class ClosedSet(_Generic):
    open_vocabulary = False
    network_class = AutoModelForObjectDetection

    def find(self, images: Sequence[Pixels], prompts: Sequence[str]) -> list[list[Detections]]:
        output = self.output(self.inputs(images))
        if "pred_boxes" not in output:  # the library also lists models that outline text
            raise _no_detector(self.model_ref.id, self.network.config.model_type)
        found = self.processor.post_process_object_detection(
            output, threshold=NO_FLOOR, target_sizes=[image.shape[:2] for image in images]
        )
        names = self.network.config.id2label
        return [[named(it["boxes"], it["scores"], it["labels"], names)] for it in found]


class ZeroShot(_Generic):
    """Nothing is known of what its prompts could share, so each takes a pass of its own."""

    open_vocabulary = True
    network_class = AutoModelForZeroShotObjectDetection

    def load(self, prompts: Sequence[str]) -> None:
        super().load(prompts)
        self._library = self.weights.load(AutoProcessor)

    def find(self, images: Sequence[Pixels], prompts: Sequence[str]) -> list[list[Detections]]:
        return [[self._ask(image, phrases(prompt)) for prompt in prompts] for image in images]

    def _ask(self, image: Pixels, classes: list[str]) -> Detections:
        inputs = self._library(images=image, text=[classes], return_tensors="pt")
        (found,) = self._library.post_process_grounded_object_detection(
            self.output(inputs.to(self.device)),
            threshold=NO_FLOOR,
            target_sizes=[image.shape[:2]],
            text_labels=[classes],
        )
        boxes, scores = (found[key].cpu().numpy() for key in ("boxes", "scores"))
        return Detections(boxes, scores, found["text_labels"])
