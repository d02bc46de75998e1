"""What differs between locales, shells and file systems."""

import os
import re

import pytest
from helpers import oddroad, write_source
from oddroad.benchmark import Release
from oddroad.builder.workspace import WorkspaceManifest
from oddroad.cli.output import quoted
from oddroad.core.errors import UserError
from oddroad.core.files import read_text
from oddroad.core.folders import users_files
from oddroad.core.models import Weights


def test_accents_in_the_c_locale(tmp_path, objects):
    plain = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    inputs = "--source", write_source(tmp_path / "Köln", 1), "--objects", objects
    settings = "--set", "source.credit=Zoë", "--limit", 1
    done = oddroad("build", "paste", *inputs, *settings, "--out", tmp_path / "été", env=plain)
    assert done.returncode == 0, done.stderr
    assert WorkspaceManifest.read(tmp_path / "été").source.credit == "Zoë"


def test_a_tilde_that_the_shell_left_is_the_home(tmp_path, own_release):
    home = {**os.environ, "HOME": str(tmp_path), "USERPROFILE": str(tmp_path)}
    done = oddroad("export", "~/own", "--format=coco", "--out=~/coco", env=home, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "coco/annotations.json").exists()


@pytest.mark.parametrize("wrong", ["", "own/below"])
def test_a_folder_one_level_off_names_the_right_one(tmp_path, own_release, wrong):
    (tmp_path / wrong).mkdir(exist_ok=True)
    with pytest.raises(UserError, match=re.escape(f"Did you mean {own_release.path}?")):
        Release(tmp_path / wrong)


def test_a_folder_that_may_not_be_read_is_named(tmp_path, caplog, monkeypatch):
    def refuse(path):  # permissions would not stop root
        raise PermissionError(13, "Permission denied", path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refuse)
        assert users_files(tmp_path, {".png"}) == []
    assert f"Cannot read {tmp_path}: Permission denied" in caplog.text


def test_a_file_manager_does_not_change_a_models_revision(tmp_path):
    (tmp_path / "config.json").write_bytes(b"{}")
    before = Weights.find(str(tmp_path)).ref
    (tmp_path / ".DS_Store").write_bytes(b"view")
    assert Weights.find(str(tmp_path)).ref == before


def test_a_path_is_quoted_for_windows_shells(monkeypatch):
    monkeypatch.setattr("sys.platform", "win32")
    assert [quoted(it) for it in (r"C:\work", r"C:\my work")] == [r"C:\work", r'"C:\my work"']


@pytest.mark.parametrize("read", [read_text, Release])
def test_an_archive_is_to_be_unpacked(tmp_path, read):
    (tmp_path / "sent.ZIP").write_bytes(b"PK\x03\x04\xff")
    with pytest.raises(UserError, match=r"(?i)unpack"):
        read(tmp_path / "sent.ZIP")
