"""What the tests of the built-in detectors share."""

import socket
from contextlib import contextmanager
from unittest import mock

import huggingface_hub
import numpy as np
import pytest
import torch
from oddroad.benchmark.detectors import load_detector
from skimage import data as photos
from torchvision.models.detection import FCOS_ResNet50_FPN_Weights

CUP = photos.coffee()  # 600 × 400: not square
STRIP = np.tile(CUP[150:201], (1, 2, 1))  # 1200 × 51: cheap where the long side is what counts
ASKED = ("object on the street", "Cup . small animal . person")
COCO = [it for it in FCOS_ResNet50_FPN_Weights.DEFAULT.meta["categories"][1:] if it != "N/A"]


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """On tiny models, more threads only wait for each other."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@contextmanager
def offline():
    """Fails on any try at the network, even one whose error a library swallows."""
    huggingface_hub.close_session()  # an open connection would slip past
    refuse = mock.Mock(side_effect=OSError("offline"))
    with (
        mock.patch.object(socket, "getaddrinfo", refuse),
        mock.patch.object(socket.socket, "connect", refuse),
    ):
        yield
    assert not refuse.called


def loaded(name, model=None, prompts=(), precision="fp32"):
    _, detector = load_detector(name, model and str(model), precision, "cpu")
    detector.load(prompts)
    return detector


def gaps(ours, boxes, scores, labels=None, best=30):
    """The largest gaps in pixels and relative score, from their best boxes to ours."""
    boxes, scores = np.asarray(boxes), np.asarray(scores)
    assert len(scores) and scores.std() > 0, "a model that finds all alike proves nothing"
    top = np.argsort(-scores)[:best]
    pixels = np.abs(boxes[top, None] - ours.boxes).max(-1)
    score = np.abs(ours.scores / scores[top, None] - 1)
    if labels is not None:
        pixels[np.array(labels)[top, None] != np.array(ours.labels)] = np.inf
    nearest = np.arange(len(top)), (pixels + 100 * score).argmin(1)
    ranks = np.abs(np.sort(ours.scores)[::-1][: len(top)] / scores[top] - 1)  # we add none either
    return pixels[nearest].max(), max(score[nearest].max(), ranks.max())


def assert_same(ours, boxes, scores, labels=None):
    pixels, score = gaps(ours, boxes, scores, labels)
    assert pixels < 0.05 and score < 1e-3, (pixels, score)


def assert_ignores_company(detector, image, prompts=()):
    """An image gets the same boxes alone, beside another, and beside one of another size."""
    (alone,) = detector.detect([image], prompts)
    batch = detector.detect([255 - image, image, image[:-20]], prompts)
    for ours, single, other in zip(batch[1], alone, batch[0], strict=True):
        assert_same(ours, single.boxes, single.scores, single.labels)
        assert max(gaps(other, single.boxes, single.scores)) > 0.05, "it ignores the image"


def assert_survives_half_precision(detector, image, prompts=()):
    full = detector.detect([image], prompts)[0][0]
    with mock.patch.object(detector, "precision", "bf16"):
        half = detector.detect([image], prompts)[0][0]
    assert 0 < abs(half.scores.max() / full.scores.max() - 1) < 0.2


def count_calls(module):
    calls = []
    module.register_forward_hook(lambda *_: calls.append(1))
    return calls


def enliven(network, run=None):
    """Fresh networks have layers of zeros, and norms under which the image fades: mend both."""
    with torch.no_grad():
        for weight in network.parameters():
            if weight.dim() == 1 or not weight.any():
                weight += 0.05 * torch.randn_like(weight)
        norms = [it for it in network.modules() if isinstance(it, torch.nn.BatchNorm2d)]
        network.eval()
        if run and norms:
            for norm in norms:
                norm.train().reset_running_stats()
                norm.momentum = None
            run()
            for norm in norms:
                spread = norm.running_var  # raised a little, or rounding errors would grow
                norm.running_var = spread + 0.05 * spread.mean()
    return network.eval()


def as_tensor(image):
    return torch.tensor(image).permute(2, 0, 1)[None] / 255


def without_initialising():
    """Drawing weights that are about to be replaced would take most of these tests' time."""
    draws = ("kaiming_normal_", "kaiming_uniform_", "normal_")
    return mock.patch.multiple(torch.nn.init, **dict.fromkeys(draws, lambda it, *_, **__: it))
