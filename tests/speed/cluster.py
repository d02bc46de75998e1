"""What Dask adds to each batch, measured with a painter's real jobs and work that takes no time."""

import tempfile
import time
from pathlib import Path

from helpers import write_objects, write_source
from oddroad import builder
from oddroad.builder.streets.planning import Job
from oddroad.builder.workspace import Workspace
from oddroad.core.cluster import Work, Workers
from oddroad.core.journal import Journal
from timing import timed

BATCHES = 1000


def measure(crew, workspace, size, journal):
    (sample,), (survey,) = workspace.finished(), workspace.surveys.values()
    jobs = [Job(str(at), survey, at, at, None) for at in range(BATCHES * size)]
    starting, stage = timed(
        lambda: crew.stage("", lambda: Work(lambda it: [sample] * len(it), size))
    )
    before = time.process_time()  # this process is also the scheduler
    seconds, _ = timed(lambda: stage.run(jobs, keep=journal.add))
    cpu = time.process_time() - before
    print(
        f"batches of {size:2}: ready in {starting:.2f} s, then {1000 * seconds / BATCHES:.1f} ms "
        f"each, with {1000 * cpu / BATCHES:.1f} ms of CPU in the scheduler and the command"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, Workers(2, None, "cpu") as crew:
        root = Path(name)
        inputs = {"source": write_source(root / "s", 1), "objects": write_objects(root / "o")}
        builder.build("paste", root / "work", limit=1, **inputs)
        for size in (1, 8, 32):
            measure(crew, Workspace(root / "work"), size, Journal(root / f"{size}.jsonl", dict))
