"""`overgeneration`: how much cars grow in outpainting, with the LoRA and without."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from msgspec.structs import asdict

from ....cards.drawing import spread
from ....core.engine import Progress, Stage, one_by_one, silent
from ....core.errors import UserError, log, some
from ....core.files import PathLike, write_atomic
from ....core.folders import Manifest, kind_of, own_folder
from ....core.models import ModelRef, pinned
from ....core.pictures import Pixels
from ....core.records import settings_from, to_json
from ..steps import Task
from ..steps.cutouts import NO_CAR, car_mask
from ..steps.cutting import CutSettings, SamCutter
from ..steps.growth import growth
from ..steps.outpainting import Outpainter, OutpaintSettings
from ..steps.running import Running
from .comparing import ARMS, WITH, WITHOUT, Overgeneration, compared
from .results import Results
from .sheets import Cell, sheet
from .trials import Car, Trial, list_cars, with_car

SHEET = "sheet.png"
_SHEET_ROWS, _OUTLINE = 12, (230, 159, 0)


class MeasurementManifest(Manifest, frozen=True, kw_only=True, tag="measurement"):
    models: list[ModelRef]
    settings: dict[str, Any]

    def binding(self) -> dict[str, object]:
        return {"models": self.models, **self.settings}


def measure_growth(
    cars: PathLike,
    out: PathLike,
    *,
    outpaint: Mapping[str, Any],
    cut: Mapping[str, Any] | None = None,
    scenes: int = 12,
    seed: int = 0,
    progress: Progress = silent,
) -> Overgeneration:
    """Outpaint `scenes` scenes around each car, twice. More cars or scenes extend the folder `out`.

    `outpaint` and `cut` are those steps' tables, as in a recipe; the first names the `lora`.
    """
    painter, cutter, listed = Outpainter(outpaint), SamCutter(cut or {}), list_cars(cars)
    if not outpaint.get("lora"):
        raise UserError("There is no LoRA to measure. Give one with --lora.")
    if scenes < 1:
        raise UserError(f"--scenes is {scenes}. Give 1 or more.")
    is_resumed = kind_of(Path(out)) == MeasurementManifest.kind()
    with pinned(MeasurementManifest.read(out).models if is_resumed else ()):
        models = [*painter.models, *cutter.models]
    settings = {
        "seed": seed,
        "outpaint": _deciding(outpaint, OutpaintSettings),
        "cut": _deciding(cut or {}, CutSettings),
    }
    with own_folder(out, MeasurementManifest(models=models, settings=settings)) as folder:
        measurement = _Measurement(Results(folder, progress), seed)
        usable = measurement.cut_out(listed, cutter)
        trials = [Trial(car, number) for car in usable for number in range(scenes)]
        measurement.outpaint(trials, WITH, painter)  # first, in case the LoRA does not load
        measurement.outpaint(trials, WITHOUT, painter.without_lora())
        measurement.find(trials, cutter)
        growths = Stage("Measuring", one_by_one(measurement.growths)).collect(trials, progress)
        write_atomic(folder / SHEET, measurement.sheet(trials, growths))
        result = compared([trial.car.hash for trial in trials], growths)
        write_atomic(folder / "overgeneration.json", to_json(result))
    return result


def _deciding(table: Mapping[str, Any], shape: type[Running]) -> dict[str, Any]:
    """The settings, less the hardware's, and less those that `models` records without a path."""
    free = {*Running.__struct_fields__, "model", "lora"}
    return {key: it for key, it in asdict(settings_from(table, shape)).items() if key not in free}


class _Measurement:
    def __init__(self, results: Results, seed: int) -> None:
        self._results, self._seed = results, seed
        self._cutout = lru_cache(maxsize=4)(self._read_cutout)

    def cut_out(self, cars: Sequence[Car], cutter: SamCutter) -> list[Car]:
        """Those of which there is a cut-out."""
        photos = {
            it.hash: lambda car=it: Task(car.read()) for it in cars if it.read().shape[2] == 3
        }
        self._results.make("Cutting out", cutter, photos)
        if unfit := [car.name for car in cars if not car_mask(self._cutout(car)).any()]:
            log.warning(f"Left out, with {NO_CAR}: {some(unfit)}.")
        if len(unfit) == len(cars):
            raise UserError("No picture shows a car. Give RGBA cut-outs of cars, or side views.")
        return [car for car in cars if car.name not in unfit]

    def _read_cutout(self, car: Car) -> Pixels:
        picture = car.read()
        cutout = picture if picture.shape[2] == 4 else self._results[car.hash]
        return picture if isinstance(cutout, str) else cutout

    def _task(self, trial: Trial) -> Task:
        return trial.task(self._cutout(trial.car), self._seed)

    def outpaint(self, trials: Sequence[Trial], arm: str, painter: Outpainter) -> None:
        tasks = {f"{it.id}/{arm}": partial(self._task, it) for it in trials}
        self._results.make(f"Outpainting {arm} the LoRA", painter, tasks)

    def _scene(self, trial: Trial, arm: str) -> Task:
        scene = self._results[f"{trial.id}/{arm}"]
        assert not isinstance(scene, str), "failures are passed over"
        return Task(with_car(scene, self._task(trial).picture))

    def find(self, trials: Sequence[Trial], cutter: SamCutter) -> None:
        tasks = {
            f"{trial.id}/{arm}/found": partial(self._scene, trial, arm)
            for trial, arm in product(trials, ARMS)
            if not self._results.failure(f"{trial.id}/{arm}")
        }
        self._results.make("Finding the cars", cutter, tasks)

    def _found(self, trial: Trial, arm: str) -> Pixels | str:
        """The scene, with the car that SAM finds in it as alpha."""
        name = f"{trial.id}/{arm}"
        return self._results.failure(name) or self._results[f"{name}/found"]

    def growths(self, trial: Trial) -> list[float | str]:
        """For each arm, or why there is none."""
        mask, found = car_mask(self._task(trial).picture), (self._found(trial, it) for it in ARMS)
        return [it if isinstance(it, str) else growth(mask, car_mask(it)) for it in found]

    def sheet(self, trials: Sequence[Trial], growths: Sequence[Sequence[float | str]]) -> bytes:
        """Trials at even steps through all: none is chosen for its result."""
        rows = []
        for index in spread(len(trials), _SHEET_ROWS):
            trial, task = trials[index], self._task(trials[index])
            row = [Cell(task.picture, f"{trial.car.name}: {task.prompt}")]
            for arm, grown in zip(ARMS, growths[index], strict=True):
                if isinstance(found := self._found(trial, arm), str):
                    row.append(Cell(None, found))
                else:
                    row.append(Cell(_outlined(found), f"grew by {grown:.1%}"))
            rows.append(row)
        return sheet(["The car", *(f"{arm.title()} the LoRA; SAM's outline" for arm in ARMS)], rows)


def _outlined(found: Pixels) -> Pixels:
    outlines = cv2.findContours(found[..., 3].copy(), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    return np.asarray(cv2.drawContours(found[..., :3].copy(), outlines, -1, _OUTLINE, 4), np.uint8)
