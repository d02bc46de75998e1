"""The detectors that a search is against. Their verdicts are kept, so that it resumes."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import msgspec
import numpy as np

from ....benchmark.cars.verdicts import is_counted, verdicts
from ....benchmark.coco_classes import CAR, class_name
from ....benchmark.detectors import Detector, load_detector
from ....benchmark.detectors.checked import CheckedDetector, Row
from ....benchmark.predictions import Predictions
from ....benchmark.samples import Sample, compose
from ....benchmark.truth import box_array
from ....core.devices import free_memory
from ....core.engine import Progress, Stage
from ....core.errors import UserError
from ....core.files import digest
from ....core.journal import Journal
from ....core.records import Record
from ...workspace import Workspace


class _Verdict(Record, frozen=True):
    id: str
    taken_for: str


class Panel:
    def __init__(self, detectors: Sequence[str | Detector], device: str | None) -> None:
        self._device = device
        self._given = {self._make(each).settings.name: each for each in detectors}
        self.names = list(self._given)
        if not self.names or len(self.names) < len(detectors):
            raise UserError(
                "A search needs --detector NAME, once for each. `oddroad detectors` lists them."
            )

    def _make(self, given: str | Detector) -> CheckedDetector:
        is_built_in = isinstance(given, str) and (
            ":" not in given or given.lower().startswith("hf:")
        )
        loaded = load_detector(given, None, "fp32", self._device if is_built_in else None)
        return CheckedDetector(*loaded, None, needs_classes=True)

    def judge(
        self, workspace: Workspace, ids: Sequence[str], progress: Progress
    ) -> dict[str, list[bool | None]]:
        """Whether each errs on each image. None if that does not count, or awaits a curator."""
        outcomes = (workspace.outcomes[name] for name in ids)
        samples = [
            it
            for it in outcomes
            if isinstance(it, Sample)
            and it.trial
            and is_counted(it.trial.attributes)
            and not it.review
        ]
        errors = {}
        for name, given in self._given.items():
            done = _verdicts(self._make(given), workspace, samples, progress)
            errors[name] = [done[it].taken_for != CAR if it in done else None for it in ids]
            free_memory()
        return errors


def _verdicts(
    detector: CheckedDetector, workspace: Workspace, samples: Sequence[Sample], progress: Progress
) -> Journal[_Verdict]:
    key = digest(msgspec.json.encode(detector.settings))[:12]
    done, load = (
        Journal(workspace.path / f"verdicts-{key}.jsonl", _Verdict),
        lru_cache(16)(workspace.pictures.get),
    )
    scenes = {each.id: each.scene for each in workspace.surveys.current()}
    if any(sample.id not in done for sample in samples):
        detector.load()

    def work(batch: Sequence[Sample]) -> Iterator[_Verdict]:
        images = {it.id: compose(load(scenes[it.scene].pixels), it.patches, load) for it in batch}
        for sample, (rows,) in zip(batch, detector(images), strict=True):
            yield _Verdict(sample.id, _taken_for(sample, rows))

    stage = Stage(
        f"Asking {detector.settings.name}",
        work,
        detector.batch_size,
        2,
        lambda it: scenes[it.scene].frame,
    )
    stage.run(samples, is_done=lambda it: it.id in done, keep=done.add, progress=progress)
    return done


def _taken_for(sample: Sample, rows: list[Row]) -> str:
    boxes, scores = (
        box_array(row[0] for row in rows),
        np.array([row[1] for row in rows], np.float64),
    )
    labels = np.array([class_name(str(row[2])) for row in rows], object)
    predictions = Predictions.ordered(None, np.zeros(len(rows), np.intp), boxes, scores, labels)
    return verdicts(box_array([sample.objects[0].box]), predictions)[0][0]
