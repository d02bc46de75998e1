"""From the last checkpoint to the last step."""

from collections.abc import Sequence
from functools import cached_property
from heapq import nsmallest
from pathlib import Path

import numpy as np
from accelerate import Accelerator
from msgspec.structs import replace

from ....core.engine import CORES, Progress, Stage, one_by_one
from ....core.errors import UserError
from ....core.files import write_atomic
from ..steps import Task
from ..steps.outpainting import Outpainter
from .adapter import save_adapter
from .examples import Example, Examples
from .learner import Learner
from .manifest import LOSSES, SAMPLES, OutpainterManifest, Pace
from .sheets import Cell, sheet
from .state import State

_CAR_SHARE = 0.15


class Loop:
    def __init__(
        self,
        folder: Path,
        manifest: OutpainterManifest,
        pace: Pace,
        outpainter: Outpainter,
        examples: Examples,
        accelerator: Accelerator,
    ) -> None:
        self._folder, self._manifest, self._pace = folder, manifest, pace
        self._outpainter, self._examples, self._accelerator = outpainter, examples, accelerator
        # Only CUDA reports a lack of memory. Elsewhere the system swaps, or kills.
        most = manifest.learning.batch_size if outpainter.pipeline.device.type == "cuda" else 1
        self._learner = Learner(
            outpainter.pipeline, manifest.learning, accelerator, pace.at_once or most
        )

    def run(self, state: State | None, progress: Progress) -> list[float]:
        """Each step's loss."""
        if state:
            self._learner.restore(state)
        done = len(self._learner.losses)
        if self._manifest.trained != done and self._accelerator.is_main_process:
            self._publish()  # the base model's samples, or what a kill came between
        # The workers decode the coming batches. The model runs on this thread, in `keep`.
        Stage("Training", one_by_one(self._batch), threads=min(CORES, 8)).run(
            range(self._pace.steps),
            is_done=lambda step: step < done,
            keep=self._learn,
            progress=progress,
        )
        return self._learner.losses

    def _batch(self, step: int) -> list[Example] | UserError:
        """This process's share. An error is handed on, since the engine would skip the step."""
        size, accelerator = self._manifest.learning.batch_size, self._accelerator
        places = range(step * size, (step + 1) * size)
        share = places[accelerator.process_index :: accelerator.num_processes]
        try:
            return [self._examples[place] for place in share]
        except UserError as error:
            return error

    def _learn(self, batches: Sequence[list[Example] | UserError]) -> None:
        [batch] = batches
        if isinstance(batch, UserError):
            raise batch
        self._learner.step(batch)
        done = len(self._learner.losses)
        is_due = done % self._pace.every == 0 or done == self._pace.steps
        if is_due and self._accelerator.is_main_process:
            self._learner.state(self._examples.hash).write(self._folder)
            self._publish()

    def _publish(self) -> None:
        """What people use of a checkpoint. The manifest comes last, and says that all is there."""
        folder, losses = self._folder, self._learner.losses
        if losses:
            save_adapter(self._outpainter.pipeline, folder)
            lines = (f"{step},{loss:.6g}\n" for step, loss in enumerate(losses, start=1))
            write_atomic(folder / LOSSES, "".join(["step,loss\n", *lines]).encode())
        if self._pace.samples:
            write_atomic(folder / SAMPLES / f"step-{len(losses):06}.png", self._samples())
        replace(self._manifest, trained=len(losses)).write(folder)

    @cached_property
    def _sampled(self) -> list[Example]:
        """Of the first few, those that show about as much as a car takes. Many show a speck."""
        first = (self._examples[place] for place in range(4 * self._pace.samples))
        return nsmallest(self._pace.samples, first, lambda it: abs(it.shown.mean() - _CAR_SHARE))

    def _samples(self) -> bytes:
        """The same examples and seeds each time. A scene is shown as the model left it."""
        examples = self._sampled
        tasks = [
            Task(np.dstack([it.picture, it.shown * np.uint8(255)]), it.seed, it.caption)
            for it in examples
        ]
        scenes = [
            Cell(None, it) if isinstance(it, str) else Cell(it) for it in self._outpainter(tasks)
        ]
        rows = [
            (Cell(task.picture[..., :3], task.prompt), Cell(task.picture), scene)
            for task, scene in zip(tasks, scenes, strict=True)
        ]
        painted = f"Outpainted after {len(self._learner.losses):,} steps"
        return sheet(("Photo and caption", "What the model sees", painted), rows)
