"""The catalogue, and weights files."""

import argparse
import hashlib
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
import torch
from detector_checks import loaded
from oddroad.benchmark.detectors import BUILT_IN
from oddroad.benchmark.detectors.weights_file import WeightsFile
from oddroad.cli.detectors import detectors
from oddroad.core import errors
from oddroad.core.errors import UserError
from oddroad.core.models import ModelRef, Weights, pinned
from safetensors.torch import save_file

STATE = {"weight": torch.arange(3.0)}


def read(path):
    return WeightsFile.find(str(path), "usual.pt").state()


def test_the_list_needs_no_torch():
    code = "from oddroad.cli.detectors import detectors as d; import sys; d(True); "
    code += "assert 'torch' not in sys.modules"
    printed = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True).stdout
    rows = {row["name"]: row for row in json.loads(printed)["detectors"]}
    assert list(rows) == list(BUILT_IN)
    assert {it["extra"] for it in rows.values() if "GPL" in it["licence"]} == {"yolo"}
    assert rows["detr"]["installed"] and rows["detr"]["kind"] == "closed-set"


def test_a_missing_extra_is_listed_and_named(monkeypatch, capsys):
    monkeypatch.setattr(errors, "find_spec", lambda name: None if name == "ultralytics" else name)
    detectors()
    printed = capsys.readouterr()
    assert printed.out.count("(missing)") == 3 and '"oddroad[yolo]"' in printed.err
    with pytest.raises(UserError, match="`yolo` extra"):
        loaded("yolov5n")


def test_each_name_has_its_adapter_and_its_row_in_the_manual():
    manual = (Path(__file__).parents[1] / "docs/detectors.md").read_text("utf-8")
    for name, entry in BUILT_IN.items():
        assert entry.adapter_class().name == name
        assert f"| `{name}` |" in manual


def test_a_state_dict_is_read_however_it_was_saved(tmp_path):
    extras = {"args": argparse.Namespace(out=Path("runs")), "best": np.float64(1)}
    torch.save({"model": STATE, **extras}, tmp_path / "training.pth")
    torch.save(STATE, tmp_path / "older.pth", _use_new_zipfile_serialization=False)
    save_file(STATE, tmp_path / "plain.safetensors")
    for file in tmp_path.iterdir():
        assert read(file)["weight"].tolist() == [0, 1, 2]
    with pytest.raises(UserError, match="holds 3 weights files"):
        read(tmp_path)


@pytest.mark.parametrize("is_zip", [True, False])
def test_a_files_code_is_not_run(tmp_path, is_zip):
    class Touching:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    content = {"model": STATE, "extra": Touching()}
    torch.save(content, tmp_path / "a.pt", _use_new_zipfile_serialization=is_zip)
    if is_zip:
        assert list(read(tmp_path)) == ["weight"]
    else:
        with pytest.raises(UserError, match="without its code"):
            read(tmp_path)
    assert not (tmp_path / "touched").exists()


def test_files_that_hold_no_weights_are_refused(tmp_path):
    file = tmp_path / "a.pt"
    torch.save(torch.nn.Linear(1, 1), file)
    with pytest.raises(UserError, match="holds no state dict"):
        read(file)
    for damaged in (file.read_bytes()[:300], b"", b"<html>"):
        file.write_bytes(damaged)
        with pytest.raises(UserError, match=r"Cannot load the model 'a\.pt'"):
            read(file)


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Its address, and the answers that it has yet to give."""
    answers = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(answers.pop(0))

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(torch.hub, "get_dir", lambda: str(tmp_path / "cache"))
    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{http.server_port}", answers
        http.shutdown()


@pytest.mark.parametrize("states_hash", [True, False])
def test_only_a_whole_download_is_kept_and_recorded_like_a_copy(server, tmp_path, states_hash):
    torch.save(STATE, tmp_path / "saved.pt")
    data = (tmp_path / "saved.pt").read_bytes()
    name = f"net-{hashlib.sha256(data).hexdigest()[:8]}.pt" if states_hash else "net.pt"
    host, answers = server
    answers += [data[:-100], data]
    with pytest.raises(UserError, match="give it as --model"):
        WeightsFile.find(None, f"{host}/{name}")
    first, cached = (WeightsFile.find(None, f"{host}/{name}") for _ in range(2))
    copy = WeightsFile.find(str((tmp_path / "saved.pt").rename(tmp_path / name)), "usual.pt")
    assert first.ref == cached.ref == copy.ref and first.ref.id == name
    assert list(first.path.parent.iterdir()) == [first.path]


def test_a_resumed_run_pins_the_text_model_too(monkeypatch):
    def download(name, index, revision):
        return f"snapshots/{revision or 'newest'}/{index}"

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    with pinned([ModelRef("world.pt", "1").joined(ModelRef("some/clip", "older"))]):
        assert Weights.find("some/clip").ref.revision == "older"
