import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from typing import get_args

import pytest
from helpers import COMMAND, ROOT, oddroad
from oddroad.benchmark import Release
from oddroad.benchmark.readers import BoxFormat
from oddroad.benchmark.samples import LabelSet
from oddroad.benchmark.scoring import Protocol
from oddroad.cli import options
from reference_page import commands


def test_the_whole_path(tmp_path, source, objects):
    (tmp_path / "helpers.py").write_bytes((ROOT / "tests/helpers.py").read_bytes())

    def call(line, *more):
        done = oddroad(*line.split(), *more, "--json", cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        assert oddroad(*line.split()[:1], "--help").returncode == 0
        return json.loads(done.stdout)

    build = "build paste --out work --set per_scene=2 --source source --objects"
    plan = call(build, objects, "--dry-run")
    assert (plan["scenes"], plan["samples"], call(build, objects)["made"]) == (3, 6, 6)
    fingerprint = call("release work --version 1.0.0 --out rel")["fingerprint"]
    assert call("verify rel")["fingerprint"] == fingerprint
    assert call("export rel --format coco --out coco")["samples"] == 6
    call("detect rel --detector helpers:RedFinder --out run")
    (result,) = call("score rel run")["results"]
    figures = {"auprc", "ap", "ap50", "ar", "tp", "fp", "fn", "recall_at_1fp"}
    assert set(result["intervals"]) == figures < set(result)
    assert "for these scenes only" in oddroad("score", "rel", "run", cwd=tmp_path).stderr
    assert (tmp_path / call("report run --out report")["report"]).exists()
    call("leaderboard add board rel run --name red")
    (entry,) = call("leaderboard build board --out site")["entries"]
    assert (entry["release"], entry["rank"], entry["auprc"]) == ("paste-folder 1.0.0", 1, 1)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("build paste --source [nowhere] --out w", "[nowhere] does not exist"),
        ("build paste --source source --out w", "needs --objects"),
        ("build paste --source source --objects source --out w", "no usable object"),
        ("release source --version 1.0.0 --out r", "is no workspace"),
        ("release source --version 1.0 --out r", "three numbers"),
        ("verify source", "manifest.json is missing. Check the path"),
        ("verify me/roads@v1.0.0", "give hf://me/roads@v1.0.0"),
        ("score truth.json rows.json", "Cannot read truth.json"),
        ("report source --out r", "is no run"),
        ("leaderboard build source --out s", "is no board"),
    ],
)
def test_a_mistake_gives_status_2_and_a_few_lines(tmp_path, source, line, message):
    done = oddroad(*line.split(), cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr and len(done.stderr.splitlines()) <= 4
    assert [path.name for path in tmp_path.iterdir()] == ["source"]


def run_without(modules, *arguments):
    script = f"""
import sys
sys.modules.update(dict.fromkeys({modules}))
from oddroad.cli import main
main()
"""
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


def test_help_and_score_import_nothing_heavy(release, run):
    heavy = ["torch", "transformers", "cv2", "pyarrow"]
    assert "leaderboard" in run_without([*heavy, "numpy"], "--help").stdout
    assert "all classes" in run_without(heavy, "score", release.path, run.path).stdout


def test_a_missing_extra_is_named(release, tmp_path):
    detect = ("detect", release.path, "--detector", "detr", "--out", tmp_path)
    assert '"oddroad[detect]"' in run_without(["torch"], *detect).stderr
    assert '"oddroad[build]"' in run_without(["cv2"], "recipes").stderr


def test_the_demo_runs_real_detectors_and_resumes(tmp_path):
    first = oddroad("demo", cwd=tmp_path)
    assert first.returncode == 0, first.stderr
    assert "drawn, not photographed" in first.stderr
    pages = [tmp_path / line.split()[-1] for line in first.stdout.splitlines()[-2:]]
    assert all("drawn by oddroad" in page.read_text("utf-8") for page in pages)
    assert len(Release(tmp_path / "oddroad-demo/release")) == 48

    entries = json.loads(oddroad("demo", "--json", cwd=tmp_path).stdout)["entries"]
    assert {it["name"] for it in entries if it["auprc"] > 0.1} == {"OWL-ViT", "DETR"}


def test_a_narrow_encoding_is_no_crash(release, run):
    done = oddroad("score", release.path, run.path, env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert done.returncode == 0 and "1.000" in done.stdout


def test_choices_are_the_librarys():
    """The commands spell them out, since importing the library would slow `--help`."""
    pairs = [(options.BoxFormat, BoxFormat | None), (options.Labels, LabelSet | None)]
    for option, own in [*pairs, (options.Protocol, Protocol)]:
        assert get_args(option)[0] == own


COMMANDS = dict(commands())


@pytest.mark.parametrize("names", COMMANDS, ids=" ".join)
def test_every_help_has_examples_that_parse(names):
    examples = re.findall(r"Example: oddroad (.*)", COMMANDS[names].help)
    assert examples
    for words in map(shlex.split, examples):
        called = max((it for it in COMMANDS if tuple(words[: len(it)]) == it), key=len)
        assert called[: len(names)] == names
        COMMANDS[called].make_context("oddroad", words[len(called) :])


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_bash_completes_commands_options_and_names(tmp_path):
    (program := tmp_path / "oddroad").write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"')
    program.chmod(0o755)
    script = """
    eval "$(_ODDROAD_COMPLETE=source_bash ./oddroad)"
    for line in "doc" "leaderboard su" "score --prot" "doctor --weights din"; do
        COMP_WORDS=(oddroad $line); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _oddroad_completion ./oddroad; echo "${COMPREPLY[@]}"
    done"""
    offered = subprocess.check_output(["bash", "-c", script], cwd=tmp_path, encoding="utf-8")
    assert offered.split() == ["doctor", "submit", "--protocol", "dinov2"]


@pytest.mark.parametrize("line", ["--help", "detectors", "detectors --json"])
def test_a_pipe_gets_no_escape_codes_and_may_close(line):
    assert "\x1b" not in oddroad(*line.split(), env={**os.environ, "GITHUB_ACTIONS": "1"}).stdout
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, *line.split()], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.stderr == b""


@pytest.mark.parametrize(
    "work",
    [
        "press()",
        "type('Finaliser', (), {'__del__': press})()\n    for _ in range(900): time.sleep(0.01)",
        "try: press()\n    finally: raise ImportError",
    ],
)
def test_ctrl_c_gives_no_traceback(work):
    script = f"""
import signal, time
from oddroad.cli import app, main
signal.signal(signal.SIGINT, signal.default_int_handler)
press = lambda *_: signal.raise_signal(signal.SIGINT)
@app.command()
def work():
    {work}
main()
"""
    done = subprocess.run([sys.executable, "-c", script, "work"], capture_output=True)
    assert (done.returncode, done.stderr) == (130, b"")


def test_doctor_on_the_base_install_has_only_notes_with_cures(hub):
    done = run_without(["torch", "cv2", "fiftyone", "distributed"], "doctor", "--json")
    checks = {it["name"]: it for it in json.loads(done.stdout)["checks"]}
    assert done.returncode == 0 and checks["Hub login"]["state"] == "ok"
    assert all(it["cure"] for it in checks.values() if it["state"] != "ok")
    assert '"oddroad[cluster]"' in checks["cluster extra"]["cure"]
    assert {checks[it]["state"] for it in ("device", "MongoDB", "build extra")} == {"note"}
    assert os.environ["HF_TOKEN"] not in done.stdout + done.stderr
