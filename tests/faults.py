"""Commands that are killed, or that meet a full disk, a read-only folder or too little memory.

Each runs in a fork of a process that has done the imports, so it starts in milliseconds.
"""

import ctypes
import gc
import io
import json
import logging
import multiprocessing
import os
import re
import shlex
import shutil
import signal
import sys
import threading
import traceback
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import cars
from helpers import FREE, make_release, snapshot, write_objects, write_source
from hub import TOKEN, client_settings
from oddroad import builder, cli, leaderboard
from oddroad.benchmark import detect
from oddroad.benchmark.releases.manifest import UNSEALED
from oddroad.core.errors import log
from oddroad.core.files import digest, file_digest

_CHANGES = ("os.mkdir", "os.rename", "os.remove", "os.rmdir", "os.truncate", "socket.connect")
_IMPORTS = "cli builder leaderboard cards.reports benchmark.exporting.parquet"
_IMPORTS += " builder.building builder.publishing builder.painters.paste builder.examining.examiner"
_LIBRARIES = ["pytest", "filelock", "huggingface_hub.hf_api", "rich.console", "rich.table"]
_LIBRARIES += ["pandas", "pydantic.main", "PIL.PngImagePlugin"]
_PATIENCE = 120  # seconds

_SCROD = [
    *cars.SMALL,
    *(f"{it.lower()}.use=cars:{it}" for it in ("Recolour", "Rotate", "Upscale")),
]
COMMANDS = {
    "build": "build paste --source source --objects objects --limit 6 --out out",
    "controls": "build controls --from work --limit 8 --out out",
    "scrod": f"build scrod-plain --source cars --limit 4 --out out --set {' --set '.join(_SCROD)}",
    "release": "release work --version 1.1.0 --out out",
    "coco": "export release --format coco --out out",
    "yolo": "export release --format yolo --out out",
    "parquet": "export release --format parquet --out out",
    "detect": "detect release --detector helpers:PromptedRedFinder --prompt a --prompt b --out out",
    "report": "report run --out out",
    "merge": "decisions work --merge theirs",
    "triage": "triage work --device cpu",
    "add": "leaderboard add out release run --name Red --verified",
    "site": "leaderboard build board --out out",
    "publish": "publish release me/roads --public",
}


def write_inputs(folder):
    """All that `COMMANDS` need."""
    source, objects = write_source(folder / "source", 2), write_objects(folder / "objects")
    cars.write_cars(folder / "cars")
    release = make_release(folder, source, objects, FREE, limit=4)
    run = detect(release, "helpers:RedFinder", folder / "run")
    leaderboard.init(folder / "board", title="Roads")
    leaderboard.add(folder / "board", release, run, name="Red", verified=True)
    review = builder.Review(shutil.copytree(folder / "work", folder / "theirs"), "ann")
    for name, verdict in zip(review.samples, ("keep", "reject", "reject"), strict=False):
        review.decide(name, verdict)
    return folder


class Outcome(NamedTuple):
    status: int
    out: str = ""
    err: str = ""
    steps: int = 0
    """How often it changed a file, or called a server."""

    @property
    def is_refusal(self):
        return self.status == 2 and "Error: " in self.err


def call(command):
    """In this process. An exception gives status 1 and its traceback."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    status, words = 0, sys.argv
    sys.argv = ["oddroad", *shlex.split(command)]
    with redirect_stdout(out), redirect_stderr(err), _as_it_was():
        try:
            cli.main()
        except SystemExit as stop:
            status = stop.code
        except BaseException:
            status = 1
            traceback.print_exc()
    sys.argv = words
    return Outcome(status, *(it.buffer.getvalue().decode() for it in (out, err)))


@contextmanager
def _as_it_was():
    """The command sets up its process, and other tests share this one."""
    thresholds = gc.get_threshold()
    with patch.multiple(log, handlers=[], propagate=True), patch.dict(os.environ):
        yield
    gc.set_threshold(*thresholds)
    log.setLevel(logging.NOTSET)


def forked(work, folder, hardship=None):
    """What `work` returns in a new process in `folder`; None if that is killed."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([*_LIBRARIES, *(f"oddroad.{it}" for it in _IMPORTS.split())])
    ours, theirs = context.Pipe(duplex=False)
    child = context.Process(target=_child, args=(work, folder, hardship, dict(os.environ), theirs))
    child.start()
    theirs.close()
    try:
        assert ours.poll(_PATIENCE), f"{work} hangs"
        return ours.recv()
    except EOFError:
        child.join()
        assert child.exitcode == -signal.SIGKILL
        return None
    finally:
        child.kill()
        child.join()


def _child(work, folder, hardship, environment, answer):
    from huggingface_hub import constants
    from oddroad.benchmark.exporting import parquet

    gc.freeze()  # or each collection would go through all that was imported
    os.chdir(folder)
    os.environ.update(environment, HF_HUB_DISABLE_PROGRESS_BARS="1")
    sys.dont_write_bytecode = True
    constants.HF_ASSETS_CACHE = str(folder / "cache")
    if environment.get("HF_TOKEN") == TOKEN:
        vars(constants).update(client_settings(environment["HF_ENDPOINT"], folder / "cache"))
    parquet.SHARD_BYTES = 100_000  # so that there are several
    if hardship:
        hardship()
    answer.send(work())


def run(command, folder, hardship=None, kill_at=None):
    """`kill_at` counts its steps: at 7.5, it dies half a millisecond after it began step 7."""
    return forked(partial(_watched, command, kill_at), folder, hardship) or Outcome(-signal.SIGKILL)


def _watched(command, kill_at):
    steps = count()

    def watch(event, details):
        is_writing = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
        if (is_writing or event in _CHANGES) and next(steps) == (kill_at and int(kill_at)):
            threading.Timer(kill_at % 1 / 1000, os.kill, (os.getpid(), signal.SIGKILL)).start()

    sys.addaudithook(watch)
    return call(command)._replace(steps=next(steps))


def files_up_to(size):
    """A longer write is cut short and fails, as on a full disk."""
    return partial(_limit, "RLIMIT_FSIZE", size)


def little_memory():
    """Half a GiB beyond what the imports took."""
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    _limit("RLIMIT_AS", pages * os.sysconf("SC_PAGESIZE") + 2**29)


def _limit(name, size):
    import resource

    resource.setrlimit(getattr(resource, name), (size, size))


def without_privilege():
    """Root gives up its capabilities, and so heeds the modes of files as all others do."""
    if os.geteuid() == 0:
        version_3 = (ctypes.c_uint32 * 2)(0x20080522, 0)
        assert ctypes.CDLL(None).capset(version_3, (ctypes.c_uint32 * 6)()) == 0


@contextmanager
def read_only(*folders):
    modes = {it: it.stat().st_mode for each in folders for it in (each, *each.rglob("*"))}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    try:
        yield
    finally:
        for path, mode in modes.items():
            path.chmod(mode)


def reseal(release):
    """As a stranger can, after changing its files."""
    manifest = json.loads((release / "manifest.json").read_bytes())
    for name in manifest["files"]:
        if (release / name).is_file():
            manifest["files"][name] = file_digest(release / name)
    write_sealed(release, manifest)


def write_sealed(release, manifest):
    text = json.dumps(manifest | {"seal": UNSEALED})
    (release / "manifest.json").write_text(text.replace(UNSEALED, digest(text.encode())))


class Trial:
    """One of `COMMANDS`, run unbroken first, and then again and again on a copy of the inputs."""

    def __init__(self, name, inputs, folder, hub):
        self.command, self.folder = COMMANDS[name], folder
        self._inputs, self._hub = inputs, hub if name == "publish" else None
        self.reset()
        self.before = self.state()
        self.unbroken = run(self.command, folder)
        assert self.unbroken.status == 0, self.unbroken.err
        self.after = self.state()
        assert self.after != self.before

    def reset(self):
        shutil.rmtree(self.folder, ignore_errors=True)
        shutil.copytree(self._inputs, self.folder)
        if self._hub:
            self._hub.repos.clear()

    def state(self):
        """Every file by its name, here and on the Hub. A decision file's name is random."""
        files = {
            path.as_posix(): data
            for path, data in snapshot(self.folder).items()
            if path.parts[0] != "cache" or "partial" in path.name
            if path.name != ".oddroad-lock" or "partial" in path.parent.name
        }
        files = {
            re.sub("merged-[0-9a-f]+", "merged", name): re.sub(b"merged-[0-9a-f]+", b"merged", data)
            for name, data in files.items()
        }
        for repo in self._hub.repos.values() if self._hub else ():
            files |= {f"hub/{tag}": repo.at(tag).files for tag in repo.tags}
            files |= {} if repo.private else {"hub/public": len(repo.history())}
        return files

    def check_recovers(self):
        """What is there is whole, and the same command completes it and keeps what was done."""
        left = self.state()
        assert self.before.items() <= left.items(), "an input has changed"
        for name, data in left.items():
            if "partial" in name or name.endswith(("manifest.json", "extent.json")):
                continue
            if name.endswith(".jsonl") and not name.startswith("out/samples-"):
                assert self.after.get(name, data).startswith(data), f"{name} has gone astray"
            else:
                assert data == self.after.get(name, data), f"{name} is half there"
        self._check_signs_of_completion(left)

        pictures = {it: it.stat().st_mtime_ns for it in self.folder.glob("out/*/**/*.png")}
        again = run(self.command, self.folder)
        assert again.status == 0 or (left == self.after and "already" in again.err), again.err
        now = self.state()
        differing = [it for it in now | self.after if now.get(it) != self.after.get(it)]
        assert not differing, f"the rerun differs in {differing}"
        assert pictures == {it: it.stat().st_mtime_ns for it in pictures}, "work was done twice"

    def _check_signs_of_completion(self, left):
        """Once a file that readers start from is as it will be, all that it stands for is there."""
        signs = r"out/(extent.json|data.yaml|index.html|annotations-paper.json|data/.*|.*\.zip)"
        signs += r"|out/.*/entries/.*parquet|hub/public"
        if self.command.startswith("detect"):
            signs = "out/manifest.json"
        if any(re.fullmatch(signs, it) and left[it] == self.after.get(it) for it in left):
            lacking = [it for it in self.after if left.get(it) != self.after[it]]
            assert not lacking, f"it passes as whole without {lacking}"

    def check_refusal(self, hardship, cause):
        outcome = run(self.command, self.folder, hardship)
        assert outcome.is_refusal and cause in outcome.err, outcome.err

    def kill(self, moment):
        """At a share of its steps. Returns whether it died before it was done."""
        self.reset()
        outcome = run(self.command, self.folder, kill_at=moment * self.unbroken.steps)
        assert outcome.status in (0, -signal.SIGKILL), outcome.err
        self.check_recovers()
        return outcome.status != 0
