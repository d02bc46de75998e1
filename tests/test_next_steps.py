"""The step that a review says is due."""

import shlex
from shutil import copytree

from helpers import oddroad
from oddroad import builder
from sloppy import sloppy_build


def test_a_models_paintings_wait_for_triage_and_conflicts_for_a_curator(tmp_path, source, objects):
    sloppy_build(work := tmp_path / "work", source, objects, limit=4)
    copy = copytree(work, tmp_path / "copy")
    assert builder.decisions(work).next_step == "triage"

    review = builder.Review(work, "lead")
    for name in review.samples:
        review.decide(name, "keep")
    assert builder.decisions(work).next_step == "release"

    builder.Review(copy, "peer").decide(name, "reject")
    assert builder.decisions(work, copy).next_step == "curate"


def test_pasted_objects_wait_for_nobody_and_the_hint_runs(tmp_path, source, objects):
    builder.build("paste", tmp_path / "my work", source=source, objects=objects, limit=2)
    hint = oddroad("decisions", "my work", cwd=tmp_path).stderr.removeprefix("Next: oddroad ")
    oddroad(*shlex.split(hint.replace("X.Y.Z", "1.0.0")), cwd=tmp_path, check=True)
    assert (tmp_path / "REL/manifest.json").exists()
