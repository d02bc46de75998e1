"""What `doctor` says of the machine."""

import socket
import time
from collections import namedtuple
from pathlib import Path

import pytest
from huggingface_hub import constants
from oddroad.builder.app import backend
from oddroad.core import checkup

SECRET = "hf_secret"


def test_the_device_has_a_name_memory_and_precision():
    check = checkup.check_device("cpu")
    assert check.state == "ok" and "GB, fastest in " in check.detail


def test_a_device_that_cannot_compute_has_failed(monkeypatch):
    def ones(*_, **__):
        raise RuntimeError("no kernel image is available\nand more")

    monkeypatch.setattr("torch.ones", ones)
    check = checkup.check_device("cpu")
    assert (check.state, check.detail) == ("failed", "no kernel image is available")


@pytest.mark.parametrize(
    ("token", "state"), [("", "note"), (SECRET, "failed"), (f"{SECRET}\x00é", "note")]
)
def test_a_bad_login_is_told_without_its_token(hub, monkeypatch, token, state):
    monkeypatch.delenv("HF_TOKEN")
    (file := Path(constants.HF_TOKEN_PATH)).parent.mkdir(exist_ok=True)
    file.write_text(token, "utf-8")
    check = checkup.check_login()
    assert check.state == state and check.cure and SECRET not in repr(check)


def test_a_silent_hub_is_not_waited_for(hub, monkeypatch):
    monkeypatch.setattr(checkup, "PATIENCE", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setattr(constants, "ENDPOINT", f"http://127.0.0.1:{silent.getsockname()[1]}")
        began, check = time.monotonic(), checkup.check_login()
    assert check.state == "note" and "no answer" in check.detail and time.monotonic() < began + 2


@pytest.mark.parametrize(("free", "state"), [(1e9, "note"), (1e11, "ok")])
def test_a_cache_that_is_yet_to_be_made_has_its_disks_room(tmp_path, monkeypatch, free, state):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "not/yet"))
    monkeypatch.setattr("shutil.disk_usage", lambda _: namedtuple("Usage", "free")(free))
    assert [it.state for it in checkup.check_disks()] == [state] * 2
    assert not list(tmp_path.iterdir())


def test_a_silent_database_fails_without_its_password(monkeypatch):
    monkeypatch.setattr(backend, "PATIENCE", 0.2)
    uri = f"mongodb://me:{SECRET}@{backend.Address.free()}"
    monkeypatch.setenv("FIFTYONE_DATABASE_URI", uri)
    check = backend.check_database()
    assert check.state == "failed" and SECRET not in repr(check)


def test_mongod_may_be_missing_but_not_broken(monkeypatch, tmp_path):
    monkeypatch.delenv("FIFTYONE_DATABASE_URI", raising=False)
    monkeypatch.setattr("shutil.which", lambda *_, **__: None)
    check = backend.check_database()
    assert check.state == "note" and "conda install" in check.cure
    monkeypatch.setattr("shutil.which", lambda *_, **__: str(tmp_path))
    assert backend.check_database().state == "failed"
