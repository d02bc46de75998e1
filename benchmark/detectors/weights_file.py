"""Weights that are published as one file, read without running any code that the file names."""

import pickle
import sys
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import nn

from ...core.errors import UserError, log, plural, some
from ...core.files import PARTIAL, file_digest, is_litter
from ...core.models import ModelRef, Weights, loading

_SUFFIXES = (".pt", ".pth", ".bin", ".safetensors")
_TEXT_FOLDER = "text"


class Skipped:
    """Takes the place of each object whose class we did not ask for, such as training options."""

    def __init__(self, *_: object) -> None: ...

    def __setstate__(self, _: object) -> None: ...


@dataclass(frozen=True)
class WeightsFile:
    ref: ModelRef
    path: Path

    @classmethod
    def find(cls, model: str | None, address: str) -> "WeightsFile":
        """The file or folder that the user named, or else the download from `address`."""
        name = address.rpartition("/")[2]
        path = _named(Path(model).expanduser(), name) if model else _downloaded(address, name)
        return cls(ModelRef(path.name, file_digest(path)[:40]), path)

    def text_model(self, default: str) -> Weights:
        """What the file lacks for reading prompts: from a folder beside it, or from the Hub."""
        folder = self.path.absolute().parent / _TEXT_FOLDER
        if (folder / "config.json").is_file():
            return Weights.find(str(folder))
        try:
            return Weights.find(default)
        except UserError as error:
            raise UserError(
                f"{self.ref.id} reads prompts through '{default}', which cannot be fetched.\nCheck "
                f"your connection. Or run `hf download {default} --local-dir {_TEXT_FOLDER}` "
                f"elsewhere, and put that folder into {folder.parent}."
            ) from error

    def read(self, class_for: Callable[[str], type | None] = lambda name: None) -> Any:
        """The file's content. `class_for` says what to build for a class that the file names."""
        with loading(self.ref.id, "Give a PyTorch checkpoint, or download this one again."):
            if self.path.suffix == ".safetensors":
                return load_file(self.path)
            is_zip = zipfile.is_zipfile(self.path)  # PyTorch's older format is not
            names = (
                torch.serialization.get_unsafe_globals_in_checkpoint(self.path) if is_zip else []
            )
            with torch.serialization.safe_globals([(class_for(it) or Skipped, it) for it in names]):
                try:
                    return torch.load(self.path, "cpu", weights_only=True, mmap=is_zip)
                except Exception as error:  # of any kind, and some advise to run the file's code
                    raise ValueError(
                        "it is damaged, or cannot be read without its code."
                    ) from error

    def state(self) -> dict[str, torch.Tensor]:
        """The tensors by name, also from a training checkpoint."""
        content = self.read()
        if isinstance(content, Mapping):
            content = content.get("model", content.get("state_dict", content))
        if not (isinstance(content, Mapping) and all(map(torch.is_tensor, content.values()))):
            raise UserError(
                f"{self.path} holds no state dict. Save one: torch.save(model.state_dict(), FILE)."
            )
        return dict(content)

    def fill(self, network: nn.Module, state: Mapping[str, torch.Tensor], detector: str) -> None:
        """Refuse weights that would leave the network partly random, or be partly ignored."""
        try:
            missing, unused = network.load_state_dict(state, strict=False)
        except RuntimeError as error:
            raise self.misfit(detector, "its tensors have other shapes") from error
        for keys, fault in ((missing, "it lacks"), (unused, "there is no place for")):
            if keys:
                found = f"{plural(len(keys), 'tensor')} ({some(keys, shown=1)})"
                raise self.misfit(detector, f"{fault} {found}")

    def misfit(self, detector: str, cause: str) -> UserError:
        return UserError(
            f"{self.path} does not fit {detector}: {cause}.\n"
            "Give a checkpoint of that kind, or leave out --model for the published one."
        )


def _named(path: Path, usual_name: str) -> Path:
    if path.is_file():
        return path
    if not path.is_dir():
        raise UserError(
            f"Cannot load the model {path}: it does not exist.\n"
            f"Give a weights file such as {usual_name}, or the folder that holds it."
        )
    if (path / usual_name).is_file():
        return path / usual_name
    files = [it for it in path.iterdir() if it.suffix in _SUFFIXES and not is_litter(it.name)]
    if len(files) != 1:
        raise UserError(
            f"Cannot load the model {path}: it holds {plural(len(files), 'weights file')}.\n"
            f"Give the one to use, such as {usual_name}."
        )
    return files[0]


def _downloaded(address: str, name: str) -> Path:
    """Into PyTorch's cache, where torchvision and torch.hub look too."""
    path = Path(torch.hub.get_dir(), "checkpoints", name)
    if not path.is_file():
        log.info(f"Downloading {address}")
        stated = torch.hub.HASH_REGEX.search(name)
        cure = f"Check your connection. Or download {address} elsewhere, and give it as --model."
        with loading(name, cure):
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_name(name + PARTIAL)
            try:
                torch.hub.download_url_to_file(
                    address, str(partial), stated[1] if stated else None, sys.stderr.isatty()
                )
                # A connection that closes early raises nothing, and must not spoil the cache.
                if not (stated or zipfile.is_zipfile(partial) or _is_older_format(partial)):
                    raise OSError("the download is incomplete.")
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
    return path


def _is_older_format(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(1) == pickle.PROTO
