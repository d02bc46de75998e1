"""What this machine offers: a device, the extras, a Hub login and disk space. It needs no torch."""

import os
import platform
import shutil
import threading
from pathlib import Path
from typing import Literal

from .devices import best_precision, dtype_of, pick_device
from .errors import MODULES_OF_EXTRA, install_command, missing_modules
from .records import Record

PATIENCE = 5
"""Seconds to wait for a server."""

_ROOMY = 10e9  # bytes: one diffusion model, or a paper's data set with its export
_LOG_IN = "run `hf auth login`"


class Check(Record, frozen=True):
    name: str
    state: Literal["ok", "note", "failed"]
    """A `note` is about something optional. Only what is there and does not work has `failed`."""
    detail: str
    cure: str = ""


def lacking(name: str, extra: str) -> Check | None:
    """The note for something that needs an extra, if that is not installed."""
    if missing := missing_modules(extra):
        cure = f"To use it, run: {install_command(extra)}"
        return Check(name, "note", f"{', '.join(missing)} not found", cure)
    return None


def check_extras() -> list[Check]:
    names = {f"{extra} extra": extra for extra in MODULES_OF_EXTRA}
    return [lacking(name, it) or Check(name, "ok", "installed") for name, it in names.items()]


def check_device(name: str | None = None) -> Check:
    if missing_modules("detect", "torch"):
        cure = f"Scoring needs none. To run models: {install_command('detect')}"
        return Check("device", "note", "PyTorch is not installed", cure)
    try:
        import torch

        device = pick_device(name)
        precision = best_precision(device)
        ones = torch.ones(8, 8, device=device, dtype=dtype_of(precision))
        (ones @ ones).cpu()  # a build without kernels for this GPU fails only here
    except (ImportError, OSError, RuntimeError) as error:
        cure = "Install the PyTorch that pytorch.org names for this machine and its driver."
        return Check("device", "failed", str(error).strip().partition("\n")[0], cure)

    if device.type == "cuda":
        model, memory = torch.cuda.get_device_name(device), torch.cuda.mem_get_info(device)[1]
    else:
        model = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
        memory = torch.mps.recommended_max_memory() if device.type == "mps" else _main_memory()
    facts = [f"{device} ({model})", memory and _gigabytes(memory), f"fastest in {precision}"]
    detail = ", ".join(it for it in facts if it)
    if device.type != "cpu" or name:
        return Check("device", "ok", detail)
    cure = "Pasting and detecting run on a CPU. For diffusion, use a machine with a GPU."
    if shutil.which("nvidia-smi"):
        cure = "PyTorch sees no GPU. Check `nvidia-smi`, and install a CUDA build from pytorch.org."
    return Check("device", "note", detail, cure)


def _main_memory() -> int:
    """0 on Windows."""
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if os.name == "posix" else 0


def check_login() -> Check:
    """In a thread that is left behind, as neither the client nor a name look-up has a timeout."""
    answers = [_unconfirmed(f"no answer in {PATIENCE} s")]
    asking = threading.Thread(target=lambda: answers.append(_login()), daemon=True)
    asking.start()
    asking.join(PATIENCE)
    return answers[-1]


def _login() -> Check:
    """No error's text is passed on: it may quote the token."""
    from huggingface_hub import HfApi, errors, get_token

    try:
        if not get_token():
            cure = f"To publish, submit or load a gated model, {_LOG_IN}."
            return Check("Hub login", "note", "not logged in", cure)
        account = HfApi(library_name="oddroad").whoami()
    except errors.OfflineModeIsEnabled:
        return Check("Hub login", "note", "not confirmed: offline", "Unset HF_HUB_OFFLINE.")
    except errors.HfHubHTTPError as error:
        if (status := error.response.status_code) != 401:
            return _unconfirmed(f"status {status}")
        cure = f"Change or unset HF_TOKEN if it is set; otherwise {_LOG_IN}."
        return Check("Hub login", "failed", "the Hub refuses the token", cure)
    except Exception as error:
        return _unconfirmed(type(error).__name__)
    if account.get("auth", {}).get("accessToken", {}).get("role") == "read":
        cure = f"To publish, {_LOG_IN} with a token that may write."
        return Check("Hub login", "note", f"{account['name']}, who may only read", cure)
    return Check("Hub login", "ok", account["name"])


def _unconfirmed(cause: str) -> Check:
    cure = "Check your connection. Work on what is downloaded already needs none."
    return Check("Hub login", "note", f"not confirmed: {cause}", cure)


def check_disks() -> list[Check]:
    from huggingface_hub import constants

    return [
        _disk("this folder", Path.cwd(), "give --out a folder elsewhere"),
        _disk("Hub cache", Path(constants.HF_HUB_CACHE), "set HF_HUB_CACHE to a folder elsewhere"),
    ]


def _disk(name: str, folder: Path, elsewhere: str) -> Check:
    places = folder.absolute(), *folder.absolute().parents
    there = next(it for it in places if os.access(it, os.F_OK))  # a cache is made when needed
    free = shutil.disk_usage(there).free
    detail = f"{_gigabytes(free)} free in {folder}"
    if not (there.is_dir() and os.access(there, os.W_OK)):
        return Check(name, "note", f"cannot write in {folder}", f"Allow that, or {elsewhere}.")
    if free < _ROOMY:
        cure = f"For large work, make {_gigabytes(_ROOMY)} of room, or {elsewhere}."
        return Check(name, "note", detail, cure)
    return Check(name, "ok", detail)


def _gigabytes(count: float) -> str:
    return f"{count / 1e9:,.1f} GB"
