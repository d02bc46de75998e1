"""Each model, run on a known picture. Random weights fail every one of these proofs."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from ...benchmark.detectors import BUILT_IN
from ...core.checkup import Check, lacking
from ...core.devices import Precision, free_memory, needing_memory, pick_device
from ...core.errors import UserError, log, require_extra, unknown
from . import cars, detecting, painting, seeing
from .trial import Outcome, Setup


class Proof(NamedTuple):
    run: Callable[[Setup], Outcome]
    extras: tuple[str, ...] = ("build",)
    has_recipe: bool = True


def _detector(name: str, extra: str = "detect") -> Proof:
    return Proof(partial(detecting.finds_the_cup, name), (extra,), has_recipe=False)


_JUDGED = "build", "detect"  # a detector looks at what was painted

PROOFS = {
    **{name: _detector(name, entry.extra) for name, entry in BUILT_IN.items()},
    "sam": Proof(seeing.outlines_an_object, has_recipe=False),
    "road": Proof(seeing.finds_the_road, has_recipe=False),
    "dinov2": Proof(seeing.tells_object_from_road, has_recipe=False),
    "inpaint-hybrid": Proof(partial(painting.paints_a_cat, "lostandfound-hybrid"), _JUDGED),
    "inpaint-single": Proof(partial(painting.paints_a_cat, "nuimages-single"), _JUDGED),
    "cut": Proof(cars.cuts),
    "recolour": Proof(cars.recolours),
    "rotate": Proof(cars.rotates),
    "upscale": Proof(cars.upscales),
    "outpaint": Proof(cars.outpaints),
    "captioner": Proof(seeing.captions, has_recipe=False),  # last, as it needs the most memory
}
"""The models that `prove` knows, by name."""

_WRONG = (
    "Do not trust this model yet. Try --precision fp32, then --device cpu, then a fresh download. "
    "If it still fails, report it."
)
_CRASHED = "Report it, with this line and what `oddroad doctor` prints."


def prove(
    names: Sequence[str] = (),
    *,
    model: str | None = None,
    overrides: Sequence[str] = (),
    device: str | None = None,
    precision: Precision | None = None,
) -> Iterator[Check]:
    """Run the named models, or all in `PROOFS`, on known pictures, and yield a check for each.

    Mistakes are raised at once. Each model is downloaded and run when its check is asked for.
    """
    chosen = dict(map(_named, names)) or PROOFS
    if (model or overrides) and len(chosen) != 1:
        raise UserError("--model and --set are for one model. Name just that one.")
    if overrides and not all(it.has_recipe for it in chosen.values()):
        known = ", ".join(name for name, it in PROOFS.items() if it.has_recipe)
        raise UserError(f"{names[0]} has no settings. --set is for {known}.")
    require_extra("build", "torch", "transformers")
    for proof in chosen.values() if names else ():
        for extra in proof.extras:
            require_extra(extra)
    pick_device(device)
    setup = Setup(model, overrides, device, precision)
    return (_checked(name, proof, setup) for name, proof in chosen.items())


def _named(name: str) -> tuple[str, Proof]:
    if ":" in name:
        return name, _detector(name)
    if name.lower() not in PROOFS:
        raise unknown("model", name, [*PROOFS, "hf:MODEL_ID", "module:attribute"])
    return name.lower(), PROOFS[name.lower()]


def _checked(name: str, proof: Proof, setup: Setup) -> Check:
    for extra in proof.extras:
        if note := lacking(name, extra):
            return note
    log.info(f"Trying {name}.")
    began = time.monotonic()
    try:
        with needing_memory():
            passed, detail = proof.run(setup)
    except UserError as error:
        cause, _, cure = str(error).partition("\n")
        return Check(name, "failed", cause, cure)
    except Exception as error:  # the other models are still to be tried
        cause = str(error).strip().partition("\n")[0]
        return Check(name, "failed", f"{type(error).__name__}: {cause}", _CRASHED)
    finally:
        free_memory()
    detail += f" ({time.monotonic() - began:.0f} s)"
    return Check(name, "ok", detail) if passed else Check(name, "failed", detail, _WRONG)
