"""The one place that imports `ultralytics`, which is under the AGPL.

Only its layers and its resizing are used. Its loader and predictor, which download, install and
report, are never called.
"""

import os
from functools import cache
from importlib import import_module
from typing import Any

import cv2
import numpy as np
import torch
from PIL import Image

_SWITCHES = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_VERBOSE": "false"}


@cache
def ultralytics(module: str) -> Any:
    """Import one of its modules offline, and undo what that changes for the rest of the process."""
    os.environ.update(_SWITCHES)  # read at import: offline also turns telemetry off
    environment, threads = dict(os.environ), cv2.getNumThreads()
    open_image, save = Image.open, torch.save
    try:
        with np.printoptions():
            return import_module(f"ultralytics.{module}")
    finally:
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        cv2.setNumThreads(threads)
        Image.open, torch.save = open_image, save
