"""Pretrained weights, pinned to a revision."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from pickle import UnpicklingError
from typing import TYPE_CHECKING, Any

from .engine import Stage, one_by_one
from .errors import UserError
from .files import digest, file_digest, is_litter
from .folders import users_files
from .records import Record

if TYPE_CHECKING:
    import torch

PIPELINE_INDEX = "model_index.json"
_PART_SUFFIXES = (".json", ".txt", ".safetensors", ".bin")
_AND = " + "

IMAGENET_MEAN, IMAGENET_DEVIATION = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
"""Of red, green and blue, in 8-bit levels. SAM and DINOv2 scale their input by them."""


class ModelRef(Record, frozen=True):
    """What to record of a model: its Hub id and commit, or its folder's name and content hash."""

    id: str
    revision: str

    def joined(self, other: "ModelRef") -> "ModelRef":
        """For a model whose parts are published apart."""
        return ModelRef(self.id + _AND + other.id, self.revision + _AND + other.revision)

    def parts(self) -> list["ModelRef"]:
        return list(map(ModelRef, self.id.split(_AND), self.revision.split(_AND)))


_pins: ContextVar[Sequence[ModelRef]] = ContextVar("pins", default=())
pins = _pins.get


@contextmanager
def pinned(models: Sequence[ModelRef]) -> Iterator[None]:
    """Find these at their revisions: a new commit on the Hub must not strand unfinished work."""
    token = _pins.set([part for model in models for part in model.parts()])
    try:
        yield
    finally:
        _pins.reset(token)


@dataclass(frozen=True)
class Weights:
    ref: ModelRef
    index: Path
    """The JSON file that says what the model is."""
    is_local: bool

    @classmethod
    def find(cls, id_or_folder: str, index: str = "config.json") -> "Weights":
        """Pin the revision, which may be given as `ID@REVISION`. No weights are downloaded yet."""
        folder = Path(id_or_folder).expanduser()
        if (folder / index).is_file():
            return cls(
                ModelRef(folder.resolve().name, _content_hash(folder, index)), folder / index, True
            )
        if folder.exists() or folder.is_absolute() or id_or_folder.startswith("."):
            state = f"is no folder with a {index}" if folder.exists() else "does not exist"
            raise UserError(
                f"Cannot load the model {id_or_folder}: it {state}.\n"
                "Give a Hub id, or a folder as `hf download ID --local-dir DIR` writes it."
            )

        from huggingface_hub import hf_hub_download

        name, _, revision = id_or_folder.partition("@")
        revision = revision or next((it.revision for it in _pins.get() if it.id == name), None)
        cure = (
            "Check the name and your connection; a gated model needs `hf auth login`. Or run "
            f"`hf download {name} --local-dir DIR` elsewhere, and give that folder."
        )
        with loading(id_or_folder, cure):
            cached = Path(hf_hub_download(name, index, revision=revision))
        return cls(ModelRef(name, cached.parent.name), cached, False)

    def file_names(self) -> list[str]:
        """The model's files. Without a connection, those that were downloaded."""
        from huggingface_hub import list_repo_files

        if not self.is_local:
            with suppress(Exception):  # which one a lost connection raises depends on the client
                return list_repo_files(self.ref.id, revision=self.ref.revision)
        folder = self.index.parent
        return [path.relative_to(folder).as_posix() for path in folder.rglob("*")]

    def load(self, pretrained_class: Any, **options: Any) -> Any:
        """Call `from_pretrained`, which runs no code from the checkpoint."""
        from transformers.utils import logging

        if not self.is_local:
            options["revision"] = self.ref.revision
        # Its bar for each tensor would cut through ours. Downloads keep theirs.
        hook = logging.set_tqdm_hook(
            lambda bar, args, options: bar(*args, **{**options, "disable": True})
        )
        place = self.index.parent if self.is_local else self.ref.id
        try:
            with loading(self.ref.id, "Check your connection, or download its files again."):
                return pretrained_class.from_pretrained(place, trust_remote_code=False, **options)
        finally:
            logging.set_tqdm_hook(hook)

    def load_network(self, model_class: Any, device: "torch.device", **options: Any) -> Any:
        """Load a transformers model, and refuse one that would be left partly random."""
        import torch

        from .kernels import sped_up

        options = {"dtype": torch.float32, **options}
        model, report = self.load(model_class, output_loading_info=True, **options)
        if missing := report["missing_keys"]:
            raise UserError(
                f"'{self.ref.id}' lacks {len(missing)} of the weights of a {model_class.__name__}. "
                "Give a checkpoint of that kind."
            )
        return sped_up(model.eval().requires_grad_(False).to(device))


def _content_hash(folder: Path, index: str) -> str:
    if index == PIPELINE_INDEX:  # its parts lie in subfolders; beside them are unused copies
        parts = (it for it in users_files(folder, _PART_SUFFIXES) if it.parent != folder)
        files = [folder / index, *parts]
    else:
        own = (it for it in folder.iterdir() if it.is_file() and not is_litter(it.name))
        files = sorted(own, key=Path.as_posix)  # on Windows, paths sort without letter case
    hashes = Stage("Hashing weights", one_by_one(file_digest)).collect(files)
    return digest("".join(hashes).encode())[:40]


@contextmanager
def loading(name: str, cure: str) -> Iterator[None]:
    """Turn what the libraries raise for a missing or damaged file into a `UserError`."""
    from safetensors import SafetensorError

    try:
        yield
    except (OSError, ValueError, RuntimeError, SafetensorError, UnpicklingError) as error:
        cause = str(error).strip().partition("\n")[0].partition(" Please ")[0]
        raise UserError(f"Cannot load the model '{name}': {cause}\n{cure}") from error
