"""A detector's hits, misses and false alarms on a release, to look at."""

import secrets
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Self

import fiftyone as fo
from fiftyone import ViewField

from ...benchmark.analyses.outcomes import Outcomes
from ...benchmark.releases.release import Release
from ...benchmark.run import Run
from ...benchmark.scoring import Scorer
from ...core.errors import log, unknown
from ...core.pictures import Pixels
from .datasets import Row, detections, new_dataset, object_id, picture_row

_COLOURS = {"hits": "#009e73", "misses": "#e69f00", "false_alarms": "#cc79a7"}


class Findings:
    """They are counted at the detector's own score for one false alarm an image."""

    read_only = True

    def __init__(self, release: Release, run: Run, prompt: str | None) -> None:
        self._release, scorer = release, Scorer(release)
        by_prompt = {each.prompt: each for each in run.predictions(scorer.truth)}
        if prompt is not None and prompt not in by_prompt:
            raise unknown("prompt", prompt, [each or "(none)" for each in by_prompt])
        chosen = by_prompt[prompt] if prompt is not None else next(iter(by_prompt.values()))
        if len(by_prompt) > 1:
            log.info(f"Showing '{chosen.prompt}'; --prompt chooses another.")
        self._truth, self._evaluation = scorer.truth, scorer.evaluate(chosen)
        self._name = f"run-{release.fingerprint[:8]}-{secrets.token_hex(2)}"
        self.start_page = f"/datasets/{self._name}"

    def __enter__(self) -> Self:
        fields = dict.fromkeys(_COLOURS, fo.Detections)
        fields |= dict.fromkeys(("sample_name", "scene"), fo.StringField)
        dataset: Any = new_dataset(self._name, fields, _COLOURS)
        dataset._sample_collection.insert_many(self._rows(dataset))
        for field in _COLOURS:
            view = dataset.match(ViewField(f"{field}.detections").length() > 0)
            dataset.save_view(field.replace("_", " "), view)
        return self

    def __exit__(self, *_: object) -> None:
        fo.delete_dataset(self._name)

    def picture(self, path: str) -> Pixels | None:
        number = path.removeprefix("/oddroad/frame/").removesuffix(".jpg")
        sample = self._release.by_image_id.get(int(number)) if number.isdecimal() else None
        return self._release.image(sample) if sample else None

    def catch_up(self) -> None:
        """Nothing changes."""

    def _rows(self, dataset: Any) -> Iterator[Row]:
        truth, found = self._truth, self._evaluation.predictions
        outcomes, boxes = Outcomes.of(self._evaluation, truth), defaultdict(list)
        for field, source, rows in (
            ("hits", found, outcomes.hits),
            ("false_alarms", found, outcomes.false_alarms),
            ("misses", truth, outcomes.missed),
        ):
            for row in rows:
                index = int(source.image[row])
                size = truth.images[index].width, truth.images[index].height
                box: Row = {"bounding_box": (source.boxes[row] / (size * 2)).tolist()}
                if field != "false_alarms":
                    box["label"] = self._release.samples[index].objects[0].concept
                if field != "misses":
                    box["confidence"] = float(found.scores[row])
                boxes[index, field].append(box)
        for index, (number, sample) in enumerate(self._release.by_image_id.items()):
            key, scene = object_id(sample.id), self._release.scenes[sample.scene]
            yield {
                **picture_row(
                    dataset, key, f"/oddroad/frame/{number}.jpg", scene.width, scene.height
                ),
                **{field: detections(*boxes[index, field]) for field in _COLOURS},
                **{"_id": key, "tags": [], "sample_name": sample.id, "scene": scene.id},
            }
