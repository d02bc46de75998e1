"""Our YOLOv5 adapters against the original repository, at full size, on the same random weights.

Usage: yolov5.py CHECKOUT_OF_ULTRALYTICS_YOLOV5. It needs the `yolo` extra, and pandas.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from oddroad.benchmark.detectors.yolo_library import ultralytics

TESTS = str(Path(__file__).parents[1].resolve())
sys.path.insert(0, TESTS)
from detector_checks import CUP, gaps, loaded  # noqa: E402

FRAMES = (CUP, CUP[:333, :599], CUP[:, 150:433])  # with margins that are even, odd and at the sides
MODELS = {"yolov5n": ("models/yolov5n.yaml", 640), "yolov5x6": ("models/hub/yolov5x6.yaml", 1280)}

UPSTREAM = """
import sys
import numpy as np, torch
config, side, out, tests = sys.argv[1:]
sys.path.append(tests)
from detector_checks import COCO, as_tensor, enliven
from models.common import AutoShape
from models.experimental import attempt_load
from models.yolo import DetectionModel

frames = list(np.load(f"{out}/frames.npz").values())
torch.manual_seed(0)
model = DetectionModel(config)
model.names = dict(enumerate(COCO))
for name, weight in model.named_parameters():
    if name.endswith("bn.weight"):
        weight.data *= 0.3  # or the deep model is chaotic: its scores saturate, and rounding grows
enliven(model, lambda: model(as_tensor(frames[0][:384, :576])))
torch.save({"model": model.half(), "ema": None}, f"{out}/weights.pt")
plain = AutoShape(attempt_load(f"{out}/weights.pt"))
plain.conf = 0
torch.save([plain(frame, size=int(side)).xyxy[0] for frame in frames], f"{out}/found.pt")
"""

if __name__ == "__main__":
    ultralytics("utils")  # its switches keep the other process offline too
    for name, (config, side) in MODELS.items():
        with tempfile.TemporaryDirectory() as out:
            np.savez(f"{out}/frames.npz", *FRAMES)
            command = [sys.executable, "-c", UPSTREAM, config, str(side), out, TESTS]
            subprocess.run(command, cwd=sys.argv[1], check=True)
            detector = loaded(name, f"{out}/weights.pt")
            for frame, rows in zip(FRAMES, torch.load(f"{out}/found.pt"), strict=True):
                ((ours,),) = detector.detect([frame], ())
                labels = [detector.names[it] for it in rows[:, 5].int().tolist()]
                pixels, score = gaps(ours, rows[:, :4], rows[:, 4], labels, best=100)
                size = f"{frame.shape[1]} × {frame.shape[0]}"
                print(f"{name}, {size}: boxes within {pixels:.1e} px, scores within {score:.1e}")
                assert pixels < 0.05 and score < 1e-3 and ours.scores.max() < 0.99
