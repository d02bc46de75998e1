"""YOLO-World against ultralytics' predictor, and YOLOv5 on a box that is known beforehand.

`tests/quality/yolov5.py` compares YOLOv5 with its own repository, which is no package.
"""

import os
import sys
from types import ModuleType
from unittest import mock

import numpy as np
import pytest
import torch
import transformers as tf
from detector_checks import (
    ASKED,
    COCO,
    STRIP,
    as_tensor,
    assert_ignores_company,
    assert_same,
    assert_survives_half_precision,
    count_calls,
    enliven,
    loaded,
    offline,
    one_thread,  # noqa: F401
)
from detector_models import CLIP, SMALL, tokenizer
from oddroad.benchmark.detectors.yolo import _survivors
from oddroad.benchmark.detectors.yolo_library import ultralytics
from oddroad.core.errors import UserError, missing_modules
from PIL import Image
from torch import nn
from torchvision.ops import batched_nms

pytestmark = pytest.mark.skipif(bool(missing_modules("yolo")), reason="needs the `yolo` extra")

PROMPTS = (*ASKED, " . ".join(COCO))
FRAME = np.tile(STRIP, (3, 1, 1))


def test_the_library_stays_offline_and_leaves_the_process_alone():
    with offline():
        settings, events = ultralytics("utils"), ultralytics("utils.events").events
        assert not (settings.is_online() or settings.ONLINE or settings.AUTOINSTALL)
    assert not events.enabled
    assert Image.open.__module__ == "PIL.Image" and np.get_printoptions()["formatter"] is None
    assert "KINETO_LOG_LEVEL" not in os.environ


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    torch.manual_seed(0)
    vision = {**SMALL, "image_size": 32}
    model = tf.CLIPModel(tf.CLIPConfig(text_config=SMALL, vision_config=vision)).eval()
    folder = tmp_path_factory.mktemp("world")
    for part in (model, tokenizer(CLIP)):
        part.save_pretrained(folder / "text")
    return folder, model


@pytest.fixture(scope="module", params=["world", "worldv2"])
def world(request, clip):
    torch.manual_seed(0)
    network = ultralytics("nn.tasks").WorldModel(f"yolov8n-{request.param}.yaml", verbose=False)
    enliven(network, lambda: network(as_tensor(FRAME[:128, :640])))
    file = clip[0] / f"{request.param}.pt"
    torch.save({"model": network.half(), "train_args": {}}, file)
    with offline():
        return loaded("yolo-world", file, PROMPTS), file


def test_yolo_world_in_one_pass_equals_the_predictor_for_each_prompt(world, clip):
    detector, file = world
    calls = count_calls(detector.network[9])
    with offline(), mock.patch.dict(os.environ):
        (found,) = detector.detect([FRAME], PROMPTS)
        plain = ultralytics("models").YOLOWorld(file)
        for ours, prompt in zip(found, PROMPTS, strict=True):
            tokens = tokenizer(CLIP)(prompt.split(" . "), padding=True, return_tensors="pt")
            text = clip[1].get_text_features(**tokens).pooler_output.detach()
            # In place of the `clip` package, which it would install from git.
            embed = mock.patch.object(
                type(plain.model), "get_text_pe", return_value=nn.functional.normalize(text)[None]
            )
            with embed:
                plain.set_classes(prompt.split(" . "))
            (result,) = plain.predict(Image.fromarray(FRAME), conf=0, device="cpu", verbose=False)
            names = [result.names[it] for it in result.boxes.cls.int().tolist()]
            assert_same(ours, result.boxes.xyxy, result.boxes.conf, names)
            assert len(ours.scores) == 100 and ours.scores.min() < 0.25  # the default cut
    assert len(calls) == 1


def test_yolo_worlds_batch_changes_nothing(world):
    assert_ignores_company(world[0], FRAME, ASKED)


def test_nan_in_yolo_world_is_an_error(world):
    spoil = world[0].network[0].register_forward_hook(lambda *it: it[-1] * torch.nan)
    with spoil, pytest.raises(UserError, match="NaN"):
        world[0].detect([FRAME], ASKED)


def save_yolov5(file, levels, change=lambda head: None):
    """A small network, pickled under the names that YOLOv5's repository gives its classes."""
    modules = {name: ModuleType(name) for name in ("models", "models.common", "models.yolo")}

    def named(module, name, base=nn.Module):
        setattr(modules[module], name, type(name, (base,), {"__module__": module}))
        return getattr(modules[module], name)

    torch.manual_seed(0)
    conv = named("models.common", "Conv", ultralytics("nn.modules").Conv)
    body = nn.Sequential(conv(3, 8, 8, 8, 0), *(conv(8, 8, 3, 2) for _ in range(levels - 1)))
    head, model = named("models.yolo", "Detect")(), named("models.yolo", "Model")()
    head.m = nn.ModuleList(nn.Conv2d(8, 3 * 85, 1) for _ in range(levels))
    head.register_buffer("anchors", torch.tensor([[[1.0, 2], [4, 1], [3, 3]]] * levels))
    head.stride = 8.0 * 2 ** torch.arange(levels)
    enliven(body, lambda: body(as_tensor(FRAME)))
    for layer in body:
        layer.f = -1
    head.f, model.model, model.names = list(range(levels)), body.append(head), COCO
    with torch.no_grad(), mock.patch.dict(sys.modules, modules):
        change(head)
        torch.save({"model": model.half(), "ema": None, "best_fitness": np.ones(1)}, file)
    return file


@pytest.mark.parametrize(("name", "levels", "side"), [("yolov5n", 3, 640), ("yolov5x6", 4, 1280)])
def test_yolov5_puts_a_faint_car_where_its_cell_and_anchor_say(tmp_path, name, levels, side):
    def plant(head):
        """Each cell of stride 32 sees a car, by the anchor that is 1 cell wide and 2 high."""
        for conv in head.m:
            conv.weight[:], conv.bias[:] = 0, -20
        head.m[2].bias[:8] = torch.tensor([0.5, 0.5, 0.5, 0.5, 0.3, 0, 0, 0.4]).logit(1e-9)

    with offline():
        detector = loaded(name, save_yolov5(tmp_path / "v5.pt", levels, plant))
    # Halved, it is 96 px high. The large model pads that to 128, by 16 px above.
    ((found,),) = detector.detect([np.zeros((192, 2 * side, 3), np.uint8)], ())
    cars = found.boxes[found.scores > 0.1]
    np.testing.assert_allclose(found.scores[: len(cars)], 0.12, rtol=1e-3)
    assert set(found.labels[: len(cars)]) == {"car"}
    centre_x, centre_y = 2 * 32 * 5.5, 2 * (32 * 1.5 - (16 if levels == 4 else 0))
    assert [centre_x - 32, centre_y - 64, centre_x + 32, centre_y + 64] in cars.round().tolist()


def test_yolov5s_batch_changes_nothing_and_nan_is_an_error(tmp_path):
    assert_ignores_company(loaded("yolov5n", save_yolov5(tmp_path / "a.pt", 3)), FRAME)
    broken = save_yolov5(tmp_path / "b.pt", 3, lambda head: head.m[1].bias.fill_(torch.nan))
    with pytest.raises(UserError, match="NaN"):
        loaded("yolov5n", broken).detect([FRAME], ())


def test_weights_of_another_yolo_are_refused(clip, tmp_path):
    retrained = ultralytics("nn.tasks").DetectionModel("yolov5n.yaml", verbose=False)
    torch.save({"model": retrained}, clip[0] / "yolov5n.pt")
    with pytest.raises(UserError, match=r'no original YOLOv5.*"u" models'):
        loaded("yolov5n", clip[0])
    with pytest.raises(UserError, match="takes no prompts"):
        loaded("yolo-world", clip[0] / "yolov5n.pt", ASKED)
    with pytest.raises(UserError, match="4 scales and not 3"):
        loaded("yolov5n", save_yolov5(tmp_path / "x6.pt", 4))
    torch.save(retrained.state_dict(), tmp_path / "state.pt")
    with pytest.raises(UserError, match="holds no YOLO network"):
        loaded("yolov5n", tmp_path / "state.pt")


def test_nms_on_the_best_boxes_equals_nms_on_all():
    torch.manual_seed(0)
    corners = torch.rand(5000, 2) * 150
    boxes = torch.cat([corners, corners + 40], 1)
    scores, classes = torch.rand(5000), torch.randint(2, (5000,))
    scores[corners.amax(1) < 60] += 1  # so that the best few hundred are not enough
    expected = batched_nms(boxes, scores, classes, 0.45)[:100]
    assert _survivors(boxes, scores, classes, 0.45).tolist() == expected.tolist()


def test_half_precision_gives_nearly_the_same_scores(world, tmp_path):
    assert_survives_half_precision(world[0], FRAME, ASKED[:1])
    assert_survives_half_precision(loaded("yolov5n", save_yolov5(tmp_path / "a.pt", 3)), FRAME)
