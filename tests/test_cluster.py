"""Real Dask workers on 127.0.0.1."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import cars
import psutil
import pytest
from cluster_parts import Signing, signatures
from distributed import Client, LocalCluster
from helpers import COMMAND, ROOT, make_release, oddroad, write_source
from oddroad import builder
from oddroad.benchmark import detect
from oddroad.builder.workspace import Workspace
from oddroad.core import cluster
from oddroad.core.cluster import Work, Workers
from oddroad.core.cluster.local import local_cluster
from oddroad.core.cluster.remote import RemoteStage
from oddroad.core.engine import jobs_left, one_by_one
from oddroad.core.errors import UserError
from sloppy import sloppy_build

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
LIMIT = 24


@pytest.fixture(scope="module")
def scheduler():
    """As a user would start one."""
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **LOOPBACK) as own:
        yield own.scheduler_address


@pytest.fixture
def watched(tmp_path, source, objects, monkeypatch):
    """Arguments of a build that gives the `release` fixture."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"), prepend=os.pathsep)
    text = builder.recipe_text("paste").replace('use = "paste"', 'use = "cluster_parts:Watched"')
    (tmp_path / "watched.toml").write_text(text, "utf-8")
    inputs = ["--source", source, "--objects", objects, "--limit", LIMIT]
    return ["build", "watched.toml", "--out", "work", *map(str, inputs)]


def fingerprint(folder):
    return builder.release(
        folder / "work", folder / "rel", version="1.0.0", unreviewed=True
    ).fingerprint


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def made(folder):
    return len(Workspace(folder / "work").outcomes)


def test_a_cluster_gives_the_fingerprints_of_one_process(scheduler, release, objects, tmp_path):
    source = write_source(tmp_path / "source")
    again = make_release(tmp_path, source, objects, limit=LIMIT, scheduler=scheduler)
    assert again.fingerprint == release.fingerprint
    for name, where in {"here": None, "there": scheduler}.items():
        builder.build(
            "controls", tmp_path / name / "work", made_from=tmp_path / "work", scheduler=where
        )
    assert fingerprint(tmp_path / "here") == fingerprint(tmp_path / "there")


def test_workers_detect_and_load_once(scheduler, release, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    again = detect(release, Signing(), "run", scheduler=scheduler)
    assert again.manifest.files == run.manifest.files
    loads = signatures(tmp_path / "loads")
    assert len(loads) == len(set(loads) - {os.getpid()}) == 2


def test_a_cluster_triages_as_one_process(scheduler, source, objects, tmp_path):
    sloppy_build(tmp_path / "here", source, objects, limit=4)
    shutil.copytree(tmp_path / "here", tmp_path / "there")
    here, there = (
        builder.triage(tmp_path / "here"),
        builder.triage(tmp_path / "there", scheduler=scheduler),
    )
    assert {it.sample: it.probability for it in there} == pytest.approx(
        {it.sample: it.probability for it in here}, abs=0.02
    )


def test_a_cluster_searches_as_one_process_with_one_model_at_a_time(scheduler, tmp_path):
    grid = ['grid.colours=["yellow","red"]', "grid.scales=[1]", "grid.angles=[0]", "grid.seeds=4"]
    options = {"source": cars.write_cars(tmp_path / "cars"), "detectors": "cars:Classifier"}
    here, there = (
        builder.search(
            cars.recipe("scrod-outpainted", *grid),
            tmp_path / name,
            budget=400,
            scheduler=where,
            **options,
        )
        for name, where in {"here": None, "there": scheduler}.items()
    )
    assert here == there and here.cost.detector_calls > 0
    assert dict(Workspace(tmp_path / "here/work").outcomes) == dict(
        Workspace(tmp_path / "there/work").outcomes
    )


def test_a_killed_worker_is_replaced_and_nothing_listens_outside(watched, release, tmp_path):
    (hold := tmp_path / "wait scene1-002").touch()
    with subprocess.Popen([*COMMAND, *watched, "--workers", "2", "--json"], stdout=-1) as command:
        until(lambda: signatures(tmp_path / "waiting"))
        family = [own := psutil.Process(command.pid), *own.children()]
        ends = [it for each in family for link in each.net_connections() for it in link[3:5] if it]
        os.kill(signatures(tmp_path / "waiting")[0], signal.SIGKILL)
        hold.unlink()
        assert json.loads(command.communicate()[0])["samples"] == LIMIT
    assert len(family) == 3 and {end.ip for end in ends} == {"127.0.0.1"}
    assert fingerprint(tmp_path) == release.fingerprint
    loads = signatures(tmp_path / "loads")
    assert len(loads) == len(set(loads)) and not any(map(psutil.pid_exists, loads))


def test_a_killed_command_loses_nothing_and_leaves_no_worker(watched, release, tmp_path):
    (hold := tmp_path / "wait scene0-000").touch()
    with subprocess.Popen([*COMMAND, *watched, "--workers", "2"]) as command:
        until(lambda: signatures(tmp_path / "waiting") and made(tmp_path) >= 8)
        workers = psutil.Process(command.pid).children()
        command.kill()
    until(lambda: all(not it.is_running() or it.status() == "zombie" for it in workers))
    before = made(tmp_path)
    hold.unlink()
    assert json.loads(oddroad(*watched, "--json").stdout)["made"] == LIMIT - before
    assert fingerprint(tmp_path) == release.fingerprint


def test_samples_that_always_fail_are_named_and_the_rest_finish(watched, release, tmp_path):
    for fault in (faults := [tmp_path / "raise scene0-001", tmp_path / "die scene2-005"]):
        fault.touch()
    done = oddroad(*watched, "--workers", 2)
    assert done.returncode == 2 and made(tmp_path) == LIMIT - 2
    for told in ("ZeroDivisionError: no paint", "workers died", "scene0-001", "scene2-005"):
        assert told in done.stderr
    faults[1].unlink()
    alone = oddroad(*watched)
    assert "23 of 24 are done. Failed: scene0-001." in alone.stderr and made(tmp_path) == LIMIT - 1
    faults[0].unlink()
    assert oddroad(*watched).returncode == 0 and fingerprint(tmp_path) == release.fingerprint


def test_it_stops_early_if_every_job_kills_its_worker():
    class Doomed:
        tried = 0

        def size(self):
            return 2, 4

        def attempts(self, batches, left, most=None):
            for batch in batches:
                self.tried += 1
                yield batch, None

    with pytest.raises(UserError, match="workers died"):
        RemoteStage("", list, 8, remote=(doomed := Doomed())).run(range(1000))
    assert doomed.tried < 30


def test_each_gpu_gets_a_worker_by_default(monkeypatch):
    def load():
        def where(job):
            time.sleep(0.05)
            return os.environ.get("CUDA_VISIBLE_DEVICES"), os.getpid(), jobs_left()

        return Work(one_by_one(where), 1)

    def places(*arguments):
        with Workers(None, None, *arguments) as crew:
            return crew.stage("Looking", load).collect(range(20))

    monkeypatch.setattr(cluster, "visible_gpus", lambda: ["3", "GPU-5"])
    gpus, processes, left = zip(*places(None), strict=True)
    assert set(gpus) == {"3", "GPU-5"} and len(set(processes)) == 2 and max(left) == 9
    for chosen in (["cuda:1"], ["cpu"], [None, False]):
        assert {process for _, process, _ in places(*chosen)} == {os.getpid()}


def test_a_local_cluster_admits_nobody_else():
    with local_cluster(1, []) as own, pytest.raises(OSError):
        Client(own.scheduler_address.replace("tls", "tcp"), timeout=0.5)


def test_a_script_needs_no_main_guard(release, run, tmp_path):
    (tmp_path / "script.py").write_text(
        f"import sys; sys.path.append({str(ROOT / 'tests')!r})\n"
        "from cluster_parts import Signing\n"
        "from oddroad.benchmark import detect\n"
        "class Mine(Signing): pass\n"
        f"print(detect({str(release.path)!r}, Mine(), 'run', workers=2).manifest.files)"
    )
    printed = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True)
    assert printed.strip() == str(run.manifest.files)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"workers": 0}, "from 1 to"),
        ({"workers": 2, "scheduler": "tcp://127.0.0.1:1"}, "not both"),
        ({"scheduler": "htp://127.0.0.1"}, "Cannot reach"),
    ],
)
def test_mistakes(release, tmp_path, options, message):
    with pytest.raises(UserError, match=message):
        detect(release, Signing(), tmp_path / "run", **options)
