"""A painter and a detector for workers, which tell where they ran and fail on request."""

import os
import signal
import time
from pathlib import Path

from helpers import RedFinder
from oddroad.builder.painters.paste import Paste


def sign(what):
    with Path(what).open("a") as file:
        file.write(f"{os.getpid()}\n")


def signatures(path):
    return list(map(int, path.read_text().split())) if path.exists() else []


class Watched(Paste):
    """Files in the current folder steer it, so that its recipe stays the same."""

    batch_size = 4

    def load(self):
        sign("loads")

    def outline(self, order):
        raise NotImplementedError

    def paint(self, orders):
        sign("batches")
        time.sleep(0.1)
        for order in orders:
            name = f"{order.scenery.scene.id}-{order.subject.turn:03d}"
            if Path(f"raise {name}").exists():
                raise ZeroDivisionError("no paint")
            if Path(f"die {name}").exists():
                os.kill(os.getpid(), signal.SIGKILL)
            while Path(f"wait {name}").exists():
                sign("waiting")
                time.sleep(0.05)
        return super().paint(orders)


class Signing(RedFinder):
    def load(self, prompts):
        sign("loads")

    def detect(self, images, prompts):
        print("a detector may print")
        return super().detect(images, prompts)
