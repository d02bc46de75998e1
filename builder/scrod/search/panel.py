"""The detectors that a search is against. Their verdicts are kept, so that it resumes."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial

import msgspec
import numpy as np

from ....benchmark.cars.verdicts import is_counted, verdicts
from ....benchmark.coco_classes import CAR, class_name
from ....benchmark.detectors import Detector, is_built_in, load_detector
from ....benchmark.detectors.checked import CheckedDetector, Row
from ....benchmark.predictions import Predictions
from ....benchmark.run import DetectorSettings
from ....benchmark.samples import Sample, Scene, compose
from ....benchmark.truth import box_array
from ....core.cluster import Work, Workers
from ....core.devices import free_memory
from ....core.engine import Progress
from ....core.errors import UserError
from ....core.files import digest
from ....core.journal import Journal
from ....core.models import pinned
from ....core.pictures import PictureStore
from ....core.records import Record
from ...workspace import Workspace


class _Verdict(Record, frozen=True):
    id: str
    taken_for: str


class Panel:
    def __init__(
        self, detectors: Sequence[str | Detector], device: str | None, crew: Workers
    ) -> None:
        self._crew = crew
        makers = [partial(_checked, each, device) for each in detectors]
        self._makers = {make().settings: make for make in makers}
        self.names = list(dict.fromkeys(settings.name for settings in self._makers))
        if not self.names or len(self.names) < len(detectors):
            raise UserError(
                "A search needs --detector NAME, once for each. `oddroad detectors` lists them."
            )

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
        for settings in self._makers:
            done = self._verdicts(settings, workspace, samples, progress)
            errors[settings.name] = [
                done[it].taken_for != CAR if it in done else None for it in ids
            ]
        return errors

    def _verdicts(
        self,
        settings: DetectorSettings,
        workspace: Workspace,
        samples: Sequence[Sample],
        progress: Progress,
    ) -> Journal[_Verdict]:
        key = digest(msgspec.json.encode(settings))[:12]
        done = Journal(workspace.path / f"verdicts-{key}.jsonl", _Verdict)
        scenes = {each.id: each.scene for each in workspace.surveys.current()}
        if any(sample.id not in done for sample in samples):
            with pinned([settings.model] if settings.model else []):
                self._crew.stage(
                    f"Asking {settings.name}",
                    partial(_loaded, self._makers[settings], settings, scenes, workspace.pictures),
                    name_of=lambda it: it.id,
                    batch_key=lambda it: scenes[it.scene].frame,
                ).run(samples, is_done=lambda it: it.id in done, keep=done.add, progress=progress)
            free_memory()
        return done


def _checked(given: str | Detector, device: str | None) -> CheckedDetector:
    loaded = load_detector(given, None, "fp32", device if is_built_in(given) else None)
    return CheckedDetector(*loaded, None, needs_classes=True)


def _loaded(
    make: Callable[[], CheckedDetector],
    settings: DetectorSettings,
    scenes: dict[str, Scene],
    pictures: PictureStore,
) -> Work[Sample, _Verdict]:
    detector, load = make().loaded(settings), lru_cache(16)(pictures.get)

    def work(batch: Sequence[Sample]) -> Iterator[_Verdict]:
        images = {it.id: compose(load(scenes[it.scene].pixels), it.patches, load) for it in batch}
        for sample, (rows,) in zip(batch, detector(images), strict=True):
            yield _Verdict(sample.id, _taken_for(sample, rows))

    return Work(work, detector.batch_size)


def _taken_for(sample: Sample, rows: list[Row]) -> str:
    boxes, scores = (
        box_array(row[0] for row in rows),
        np.array([row[1] for row in rows], np.float64),
    )
    labels = np.array([class_name(str(row[2])) for row in rows], object)
    predictions = Predictions.ordered(None, np.zeros(len(rows), np.intp), boxes, scores, labels)
    return verdicts(box_array([sample.objects[0].box]), predictions)[0][0]
