"""Kill each writing command at 50 random moments, and check what it leaves and how it resumes.

`kills.py release coco` tries only these. With `--disk FOLDER`, an empty file system of a few MiB,
each command meets that disk full at random points, in place of a kill.
"""

import argparse
import os
import random
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1]))
from faults import COMMANDS, Trial, run, write_inputs
from hub import Hub

_SMALL_DISK = 64 * 2**20


def fill_disk(trial, share):
    """Leave this share of the room that the command needs. Returns whether that stopped it."""
    disk = trial.folder.parent
    finished = shutil.disk_usage(disk).free
    trial.reset()
    free = shutil.disk_usage(disk).free
    (disk / "ballast").write_bytes(bytes(free - int(share * (free - finished))))
    outcome = run(trial.command, trial.folder)
    (disk / "ballast").unlink()
    assert outcome.status == 0 or (outcome.is_refusal and "No space" in outcome.err), outcome.err
    trial.check_recovers()
    return outcome.status != 0


def main(options, scratch):
    inputs, hub = write_inputs(scratch / "inputs"), Hub(scratch / "hub")
    harm, failures = fill_disk if options.disk else Trial.kill, 0
    for name in options.commands or COMMANDS:
        if name == "publish":
            os.environ.update(hub.environment(scratch / "home"))
        trial = Trial(name, inputs, (options.disk or scratch) / "trial", hub)
        moments, stopped, failed = random.Random(name), 0, 0
        for part in range(options.times):
            try:
                stopped += harm(trial, moment := (part + moments.random()) / options.times)
            except AssertionError as error:
                failed += 1
                print(f"  at {moment:.3f}: {error}")
        steps = trial.unbroken.steps
        print(f"{name:9}{steps:4} steps, stopped {stopped} times, {failed} failures", flush=True)
        failures += failed
    return min(failures, 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*", help=", ".join(COMMANDS))
    parser.add_argument("--times", type=int, default=50)
    parser.add_argument("--disk", type=Path)
    options = parser.parse_args()
    if options.disk and shutil.disk_usage(options.disk).total > _SMALL_DISK:
        parser.error("--disk is filled to the brim, so it must be a file system of under 64 MiB")
    with TemporaryDirectory() as scratch:
        sys.exit(main(options, Path(scratch)))
