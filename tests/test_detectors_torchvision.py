"""torchvision's detectors, full-size and random, against the call that loads published weights."""

from unittest import mock

import pytest
import torch
from detector_checks import (
    STRIP,
    as_tensor,
    assert_ignores_company,
    assert_same,
    assert_survives_half_precision,
    enliven,
    loaded,
    offline,
    one_thread,  # noqa: F401
    without_initialising,
)
from oddroad.benchmark.detectors import BUILT_IN
from oddroad.benchmark.detectors.checked import CheckedDetector
from oddroad.core.errors import UserError
from torchvision.models import detection, get_weight

PLAIN = {
    "faster-rcnn": (detection.fasterrcnn_resnet50_fpn, "box_score_thresh"),
    "faster-rcnn-v2": (detection.fasterrcnn_resnet50_fpn_v2, "box_score_thresh"),
    "retinanet-v2": (detection.retinanet_resnet50_fpn_v2, "score_thresh"),
    "fcos": (detection.fcos_resnet50_fpn, "score_thresh"),
}
FRAME = STRIP[:, :140]


def cheapen(network):
    """Both sides look at a small picture, and at few proposals."""
    network.transform.min_size, network.transform.max_size = (64,), 160
    if hasattr(network, "rpn"):
        network.rpn._post_nms_top_n["testing"] = 10
    return network


def random_state(name, **options):
    torch.manual_seed(0)
    with without_initialising():
        network = cheapen(PLAIN[name][0](weights_backbone=None, **options))
    for weight in network.parameters():
        if weight.dim() > 1:
            weight.data.uniform_(-1, 1).div_(weight[0].numel() ** 0.5)
    return enliven(network, lambda: network.backbone(as_tensor(FRAME) * 4 - 2)).state_dict()


@pytest.fixture(scope="module", params=PLAIN)
def pair(request, tmp_path_factory):
    """Ours and torchvision's, each of which finds the random weights as if they were published."""
    name, cache = request.param, tmp_path_factory.mktemp("hub")
    (build, floor), published = PLAIN[name], get_weight(BUILT_IN[name].weights)
    file = cache / "checkpoints" / published.url.rpartition("/")[2]
    file.parent.mkdir()
    torch.save(random_state(name), file)
    with offline(), without_initialising(), mock.patch("torch.hub.get_dir", lambda: str(cache)):
        ours, theirs = loaded(name), build(weights=published, **{floor: 0}).eval()
    file.unlink()
    cheapen(ours.network)
    return ours, cheapen(theirs), published.meta["categories"]


def test_it_equals_the_plain_call_without_its_score_cut(pair):
    ours, theirs, names = pair
    ((found,),) = ours.detect([FRAME], ())
    with torch.inference_mode():
        (plain,) = theirs(as_tensor(FRAME))
    assert_same(found, plain["boxes"], plain["scores"], [names[it] for it in plain["labels"]])
    assert len(found.scores) == len(plain["scores"])
    assert found.scores.min() < (0.2 if ours.name == "fcos" else 0.05)  # the default cut


def test_the_batch_changes_nothing(pair):
    assert_ignores_company(pair[0], FRAME)


def test_nan_is_an_error_where_torchvision_finds_nothing(pair):
    ours, theirs, _ = pair

    def spoil(network):
        return network.backbone.body.conv1.register_forward_hook(lambda *it: it[-1] * torch.nan)

    with spoil(theirs), torch.inference_mode():
        assert not len(theirs(as_tensor(FRAME))[0]["boxes"])
    with spoil(ours.network), pytest.raises(UserError, match=f"{ours.name}, on f7, returned NaN"):
        CheckedDetector(ours.name, ours, None)({"f7": FRAME})


def test_class_3_is_a_car(pair):
    ours, *_ = pair
    bias = ours.network.get_parameter(ours.class_bias).view(-1, 91)
    bias[:, 3] += 20
    ((found,),) = ours.detect([FRAME], ())
    bias[:, 3] -= 20
    assert found.labels[found.scores.argmax()] == "car"


def test_other_classes_get_no_coco_names_and_other_networks_are_refused(tmp_path):
    torch.save({"model": random_state("fcos", num_classes=5)}, tmp_path / "tuned.pth")
    with without_initialising():
        detector = loaded("fcos", tmp_path)
        for other in ("retinanet-v2", "faster-rcnn"):
            with pytest.raises(UserError, match=f"tuned.pth does not fit {other}"):
                loaded(other, tmp_path)
    cheapen(detector.network)
    assert set(detector.detect([FRAME], ())[0][0].labels) <= {f"class {it}" for it in range(5)}


def test_half_precision_gives_nearly_the_same_scores(pair):
    assert_survives_half_precision(pair[0], FRAME)
