"""The LoRA as a file that stock diffusers loads."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from ....core.errors import UserError, log, require_extra
from ....core.files import file_digest, write_atomic
from ....core.folders import kind_of
from ....core.models import ModelRef, Weights, loading
from ....core.seeds import derive_seed
from .manifest import ADAPTER, OutpainterManifest

_LAYERS = ("to_q", "to_k", "to_v", "to_out.0")
_CURE = "Give one that `oddroad scrod train-outpainter` made for this model."


@dataclass(frozen=True)
class Adapter:
    ref: ModelRef
    file: Path

    @classmethod
    def find(cls, id_or_folder: str) -> Self:
        require_extra("build", "peft")
        if kind_of(folder := Path(id_or_folder).expanduser()):
            _check_trained(folder)
        weights = Weights.find(id_or_folder, ADAPTER)
        if not weights.is_local:
            return cls(weights.ref, weights.index)
        # The files beside it say how it was made, and change no picture.
        return cls(ModelRef(weights.ref.id, file_digest(weights.index)[:40]), weights.index)

    def load_into(self, pipeline: Any) -> None:
        """It is not merged into the weights: half precision would round much of it away."""
        from peft.tuners.lora import LoraLayer
        from safetensors import safe_open

        with loading(self.ref.id, _CURE):
            with safe_open(self.file, "pt") as file:
                names = file.keys()
            stored = sum("lora" in name and name.endswith("weight") for name in names)
            if stored:
                pipeline.load_lora_weights(
                    str(self.file.parent), weight_name=self.file.name, use_safetensors=True
                )
        # Diffusers skips the weights that it finds no place for, with a log line at most.
        networks = (it for it in pipeline.components.values() if hasattr(it, "modules"))
        layers = [it for each in networks for it in each.modules() if isinstance(it, LoraLayer)]
        pairs: list[tuple[Any, Any]] = [
            (layer.lora_A[name].weight, layer.lora_B[name].weight)
            for layer in layers
            for name in layer.lora_A
        ]
        if not pairs or 2 * len(pairs) != stored:
            fault = f"only {2 * len(pairs)} of its {stored} weights fit the model"
        elif not all(weight.isfinite().all() for pair in pairs for weight in pair):
            fault = "it holds NaN"
        elif not any(down.any() and up.any() for down, up in pairs):
            fault = "it is all zeros, and would change nothing"
        else:
            return
        raise UserError(f"Cannot use the LoRA '{self.ref.id}': {fault}.\n{_CURE}")


def _check_trained(folder: Path) -> None:
    manifest = OutpainterManifest.read(folder)
    cure = "Repeat the `oddroad scrod train-outpainter` command that started it."
    if not manifest.trained:
        raise UserError(f"{folder} has no trained LoRA yet. {cure}")
    if manifest.trained < manifest.steps:
        log.warning(f"{folder} has had {manifest.trained:,} of {manifest.steps:,} steps. {cure}")


def add_adapter(unet: Any, rank: int, alpha: int, seed: int) -> None:
    """A new one on every attention layer, which changes nothing yet. Only it can learn."""
    import torch
    from peft import LoraConfig

    unet.requires_grad_(False)
    config = LoraConfig(r=rank, lora_alpha=alpha, target_modules=list(_LAYERS))
    unet.add_adapter(config)
    generator = torch.Generator().manual_seed(derive_seed(seed, "adapter"))
    for name, weight in unet.named_parameters():
        if weight.requires_grad:
            start = torch.zeros(weight.shape)  # in fp32: a step is finer than half precision
            if "lora_A" in name:
                start.normal_(std=1 / rank, generator=generator)
            weight.data = start.to(weight.device)


def save_adapter(pipeline: Any, folder: Path) -> None:
    from peft import get_peft_model_state_dict

    config = pipeline.unet.peft_config["default"]
    # Without these, diffusers takes alpha to be the rank.
    metadata = {"r": config.r, "lora_alpha": config.lora_alpha, "target_modules": list(_LAYERS)}
    with TemporaryDirectory() as staging:
        pipeline.save_lora_weights(
            staging,
            unet_lora_layers=get_peft_model_state_dict(pipeline.unet),
            unet_lora_adapter_metadata=metadata,
        )
        write_atomic(folder / ADAPTER, Path(staging, ADAPTER).read_bytes())
