"""What the detectors from transformers share."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from transformers import AutoConfig, AutoImageProcessor

from ...core.errors import UserError
from ...core.models import ModelRef, Weights, loading
from ...core.pictures import Pixels
from .adapter import Adapter
from .catalogue import BUILT_IN

_READ_FROM_A_FOLDER = {"config.json", "model.safetensors", "pytorch_model.bin"}


def find_weights(model: str) -> tuple[Weights, dict[str, Any]]:
    """The weights and their configuration. A file stands for its folder if it is the one read."""
    path = Path(model).expanduser()
    is_part = path.name in _READ_FROM_A_FOLDER and path.is_file()
    weights = Weights.find(str(path.absolute().parent) if is_part else model)
    with loading(weights.ref.id, "Its config.json is damaged: download it again."):
        return weights, dict(json.loads(weights.index.read_bytes()))


class Pretrained(Adapter):
    network_class: Any

    def locate(self, model: str | None) -> ModelRef:
        self.weights, self._config = find_weights(model or self.default_model)
        kind, entry = self._config.get("model_type"), BUILT_IN.get(self.name)
        if entry and kind not in entry.model_types:
            raise UserError(
                f"'{self.weights.ref.id}' is a model of type {kind}, which {self.name} cannot run. "
                f"Give weights of its kind, or try --detector hf:{model}."
            )
        return self.weights.ref

    def load(self, prompts: Sequence[str]) -> None:
        self.network = self.weights.load_network(
            self.network_class, self.device, **_without_hub_query(self._config)
        )
        self.processor = self.weights.load(AutoImageProcessor)

    def inputs(self, images: Sequence[Pixels]) -> Any:
        return self.processor(
            images=list(images), return_tensors="pt", input_data_format="channels_last"
        ).to(self.device)


def _without_hub_query(config: dict[str, Any]) -> dict[str, Any]:
    """Given a timm backbone with options, as OmDet's is, transformers asks the Hub for its name."""
    is_timm = config.get("use_timm_backbone") and not config.get("backbone_config")
    if not (is_timm and config.get("backbone_kwargs")):
        return {}
    rest = dict(config)
    backbone = {"backbone": rest.pop("backbone"), **rest.pop("backbone_kwargs")}
    rest["backbone_config"] = {"model_type": "timm_backbone", **backbone}
    return {"config": AutoConfig.for_model(**rest)}
