"""Kills, full disks, read-only folders and files cut short. quality/kills.py kills 50 times."""

import json
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from faults import COMMANDS, Trial, call, files_up_to, read_only, run, without_privilege
from helpers import FREE, snapshot
from oddroad import builder
from oddroad.core.errors import UserError
from oddroad.core.files import PARTIAL, clear_partials, write_atomic

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's limits")

BUILD = "build paste --source source --objects objects --limit 4 --out work"
BUILD += "".join(f" --set '{it}'" for it in FREE)
RELEASE = "release work --version 1.1.0 --out out --json"


@on_linux
@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_recovers(name, made, tmp_path, request):
    hub = request.getfixturevalue("hub") if name == "publish" else None
    trial, chance = Trial(name, made, tmp_path / "trial", hub), random.Random(name)
    for start in (0, 0.5):
        trial.kill(start + chance.random() / 2)

    trial.reset()
    with read_only(trial.folder):
        trial.check_refusal(without_privilege, "Permission denied: ")
    trial.check_refusal(
        files_up_to(300 if name in ("merge", "detect") else 1500), "File too large: "
    )
    trial.check_recovers()


@on_linux
def test_a_release_that_was_killed_as_it_appeared_is_finished(own):
    assert call(RELEASE).status == 0
    (left := own / f".out{PARTIAL}").mkdir()
    assert "already holds" in call(RELEASE.replace("1.1.0", "1.2.0")).err
    left.mkdir()
    assert call(RELEASE).status == 0 and not left.exists()
    assert "already holds" in call(RELEASE).err


@on_linux
def test_folders_that_are_only_read_may_be_read_only(own):
    commands = ["verify release", "diff release release", "score release run", "decisions theirs"]
    commands += [COMMANDS[it] for it in ("controls", "release", "coco", "detect", "report", "site")]
    with read_only(*own.iterdir()):
        for number, command in enumerate(commands):
            outcome = run(command.replace("--out out", f"--out {number}"), own, without_privilege)
            assert outcome.status == 0, outcome.err


def test_writers_need_no_lock_and_survive_a_sweep(tmp_path, monkeypatch):
    rename, swept = Path.replace, []

    def sweep_first(partial, path):
        if not swept:
            swept.append(clear_partials(tmp_path))
        return rename(partial, path)

    monkeypatch.setattr(Path, "replace", sweep_first)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: write_atomic(tmp_path / f"{n % 2}.png", bytes(9999)), range(32)))
    assert swept and snapshot(tmp_path) == {Path(f"{n}.png"): bytes(9999) for n in range(2)}


def cuts(folder):
    """Cut each file short in turn: to nothing, to half, and by its last line."""
    stored = {folder / name: data for name, data in snapshot(folder).items() if data}
    pictures = [path for path in stored if path.suffix == ".png"]
    for path, data in stored.items():
        if path not in pictures[1:]:
            for size in {0, len(data) // 2, data.rfind(b"\n", 0, -1) + 1}:
                path.write_bytes(data[:size])
                yield path
                for each, whole in stored.items():
                    each.write_bytes(whole)


@pytest.mark.parametrize(
    ("folder", "command"),
    [
        ("release", "verify release"),
        *((it, "score release run --json") for it in ("release", "run")),
    ],
)
def test_a_file_that_is_cut_short_is_named_or_not_needed(own, folder, command):
    whole, refusals = call(command), 0
    for path in cuts(Path(folder)):
        outcome = call(command)
        refusals += outcome.is_refusal
        assert (outcome.is_refusal and path.name in outcome.err) or outcome.out == whole.out
    assert refusals >= 4


def test_a_run_that_is_cut_short_is_made_again(own):
    command = "detect release --detector helpers:RedFinder --out again"
    call(command)
    whole = snapshot(own / "again")
    (own / "again/results.json").write_text("[")
    assert call(command).status == 0 and snapshot(own / "again") == whole


def test_a_workspace_that_is_cut_short_gives_no_other_release(own):
    def released(number):
        return call(RELEASE.replace("--out out", f"--out {number}"))

    builder.decisions("work", "theirs")
    fingerprint = json.loads(released("whole").out)["fingerprint"]
    for number, path in enumerate(cuts(Path("work"))):
        if (outcome := released(number)).is_refusal:
            assert path.name in outcome.err or "repeat its `oddroad build`" in outcome.err
            if "back a copy" in outcome.err:
                continue
            if "Delete it" in outcome.err:
                path.unlink()
            assert call(BUILD).status == 0
            outcome = released(number)
        assert json.loads(outcome.out)["fingerprint"] == fingerprint, path


@pytest.mark.parametrize("name", ["triage", "controls", "merge"])
def test_a_workspace_that_has_lost_its_scenes_is_refused(own, name):
    (own / "work/scenes.jsonl").write_bytes(b"")
    assert "scenes.jsonl has lost" in call(COMMANDS[name]).err


def test_a_lost_repainting_is_missed(own):
    builder.decisions("work", "theirs")
    journal = own / "work/samples.jsonl"
    before = journal.read_bytes()
    assert call(f"{BUILD} --repaint").status == 0
    journal.write_bytes(before)
    with pytest.raises(UserError, match="lost repainted samples"):
        builder.release("work", "out", version="1.1.0")
    assert call(f"{BUILD} --repaint").status == 0
    assert len(builder.release("work", "out", version="1.1.0")) == 4


def test_a_board_that_is_cut_short_ranks_nothing_wrongly(own):
    def site():
        return json.loads((own / "out/leaderboard.json").read_text())

    call(COMMANDS["site"])
    whole = site()
    for path in cuts(Path("board")):
        outcome = call(COMMANDS["site"])
        assert path.name in outcome.err
        if path.suffix == ".parquet":
            assert not site()["entries"] and site()["unreadable"][0]["file"] == path.name
            continue
        assert outcome.is_refusal
        if "init BOARD --release" in outcome.err:
            path.unlink()
            assert call("leaderboard init board --release release").status == 0
            assert call(COMMANDS["site"]).status == 0 and site() == whole
