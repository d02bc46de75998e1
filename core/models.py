"""Devices, precisions, and pretrained weights pinned to a revision."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from .errors import UserError
from .files import digest, file_digest
from .records import Record

if TYPE_CHECKING:
    import torch

Precision = Literal["fp32", "bf16", "fp16"]


class ModelRef(Record, frozen=True):
    """What to record of a model: its Hub id and commit, or its folder's name and content hash."""

    id: str
    revision: str


@dataclass(frozen=True)
class Weights:
    ref: ModelRef
    folder: Path | None

    @classmethod
    def find(cls, id_or_folder: str) -> "Weights":
        """Pin the revision. No weights are downloaded yet."""
        folder = Path(id_or_folder)
        if (folder / "config.json").is_file():
            files = sorted(path for path in folder.iterdir() if path.is_file())
            revision = digest("".join(map(file_digest, files)).encode())[:40]
            return cls(ModelRef(folder.resolve().name, revision), folder)

        from huggingface_hub import hf_hub_download

        with _loading(id_or_folder):
            config = Path(hf_hub_download(id_or_folder, "config.json"))
        return cls(ModelRef(id_or_folder, config.parent.name), None)

    def load(self, pretrained_class: Any, **options: Any) -> Any:
        """Call `from_pretrained`, which runs no code from the checkpoint."""
        if self.folder is None:
            options["revision"] = self.ref.revision
        with _loading(self.ref.id):
            return pretrained_class.from_pretrained(
                self.folder or self.ref.id, trust_remote_code=False, **options
            )

    def load_network(self, model_class: Any, device: "torch.device") -> Any:
        """Load a transformers model, and refuse one that would be left partly random."""
        import torch
        from transformers.utils import logging

        # Its bar for each tensor would cut through ours. Downloads keep theirs.
        hook = logging.set_tqdm_hook(
            lambda bar, args, options: bar(*args, **{**options, "disable": True})
        )
        try:
            model, report = self.load(model_class, dtype=torch.float32, output_loading_info=True)
        finally:
            logging.set_tqdm_hook(hook)
        if missing := report["missing_keys"]:
            raise UserError(
                f"'{self.ref.id}' lacks {len(missing)} of the weights of a {model_class.__name__}. "
                "Give a checkpoint of that kind."
            )
        return model.eval().requires_grad_(False).to(device)


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise UserError(
            f"Cannot load the model '{name}': {cause}\n"
            "Check the name and your connection, or give a folder that holds its config.json."
        ) from error


def pick_device(name: str | None = None) -> "torch.device":
    """The device of that name, or else the fastest one present."""
    import torch

    if name is None:
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(0, device=name.lower()).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise UserError(f"There is no device '{name}' here. Try cpu, cuda or mps.") from error


@contextmanager
def inference(device: "torch.device", precision: Precision) -> Iterator[None]:
    import torch

    half = torch.float16 if precision == "fp16" else torch.bfloat16
    with (
        torch.inference_mode(),
        torch.autocast(device.type, half, enabled=precision != "fp32"),
        # By default, CUDA convolutions round fp32 to TF32.
        torch.backends.cudnn.flags(enabled=True, allow_tf32=False),
    ):
        yield


def best_precision(device: "torch.device") -> Precision:
    """The fastest that the device computes natively. Of two halves, fp16 has the finer steps."""
    import torch

    if device.type != "cpu":
        return "fp16"
    features = torch.cpu.get_capabilities()
    return "bf16" if features.get("avx512_bf16") or features.get("amx_bf16") else "fp32"
