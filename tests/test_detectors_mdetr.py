"""Our MDETR against one put together from timm and transformers' DETR, on the same weights.

`tests/quality/mdetr.py` compares it with its authors' code.
"""

import argparse
import re

import numpy as np
import pytest
import timm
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
from detector_models import DETR, SMALL, resnet, tokenizer
from oddroad.benchmark.detectors.checked import CheckedDetector
from oddroad.benchmark.detectors.mdetr import TEXT_MODEL
from oddroad.benchmark.detectors.mdetr_network import MdetrNetwork
from oddroad.core.errors import UserError
from PIL import Image
from torchvision.transforms.functional import normalize

TEXT = tf.RobertaConfig(**SMALL, max_position_embeddings=514)
PROMPTS = (*ASKED, " . ".join(COCO))
OBSOLETE = "transformer.text_encoder.embeddings.position_ids"


def pixels():
    resized = np.array(Image.fromarray(STRIP).resize((1341, 57), Image.Resampling.BILINEAR))
    return normalize(as_tensor(resized), [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])


@pytest.fixture(scope="module")
def state():
    torch.manual_seed(0)
    network = MdetrNetwork("tf_efficientnet_b3", TEXT, width=32, inner=32, depth=2, queries=40)
    for name, weight in network.named_parameters():
        if name.endswith(("in_proj_weight", "input_proj.weight")):
            weight.data *= 3  # or attention would average the image away
    network.class_embed.bias.data[-1] = 6  # or every score would be near 1
    state = enliven(network, lambda: network.see(pixels())).state_dict()
    return {key: it for key, it in state.items() if "num_batches" not in key}  # norms were frozen


@pytest.fixture(scope="module")
def folder(tmp_path_factory, state):
    folder = tmp_path_factory.mktemp("mdetr")
    content = {"model": {**state, OBSOLETE: torch.arange(514)}, "args": argparse.Namespace(lr=1)}
    torch.save(content, folder / "checkpoint.pth")
    for part in (TEXT, tokenizer(TEXT_MODEL)):
        part.save_pretrained(folder / "text")
    return folder


@pytest.fixture(scope="module")
def detector(folder):
    with offline():
        return loaded("mdetr", folder, PROMPTS)


def under(prefix, state):
    return {key.removeprefix(prefix): it for key, it in state.items() if key.startswith(prefix)}


def as_detr(state, part):
    """The encoder's or decoder's tensors, by transformers' names."""
    names = {"cross_attn_image": "encoder_attn", "out_proj": "o_proj", "linear": "mlp.fc"}
    names |= {"norm1": "self_attn_layer_norm", "norm3": "encoder_attn_layer_norm"}
    names |= {"norm[24]": "final_layer_norm", "^norm": "layernorm"}
    renamed = {}
    for key, tensor in under(f"transformer.{part}.", state).items():
        for old, new in names.items():
            key = re.sub(old, new, key)
        if "in_proj_" in key:
            thirds = zip("qkv", tensor.chunk(3), strict=True)
            renamed |= {key.replace("in_proj_", f"{it}_proj."): third for it, third in thirds}
        else:
            renamed[key] = tensor
    return renamed


@torch.inference_mode()
def reference(state, prompts):
    """For each prompt, the boxes and each box's shares over the tokens."""
    backbone = timm.create_model("tf_efficientnet_b3", features_only=True).eval()
    backbone.load_state_dict(under("backbone.0.body.", state))
    for norm in backbone.modules():
        norm.eps = 1e-5
    roberta = tf.RobertaModel(TEXT).eval()
    roberta.load_state_dict(under("transformer.text_encoder.", state))
    detr = tf.DetrModel(tf.DetrConfig(backbone_config=resnet(4), **DETR | {"encoder_layers": 2}))
    for part in ("encoder", "decoder"):
        getattr(detr.eval(), part).load_state_dict(as_detr(state, part))

    def apply(function, name, values, **options):
        return function(values, **under(f"{name}.", state), **options)

    linear, norm = torch.nn.functional.linear, torch.nn.functional.layer_norm
    seen = apply(torch.conv2d, "input_proj", backbone(pixels())[-1])
    cells = torch.ones(1, *seen.shape[2:], dtype=torch.bool)
    places = detr.position_embedding(seen.shape, seen.device, seen.dtype, cells).flatten(2).mT
    for prompt in prompts:
        words = roberta(**tokenizer(TEXT_MODEL)(prompt, return_tensors="pt")).last_hidden_state
        words = apply(linear, "transformer.resizer.fc", words)
        words = apply(norm, "transformer.resizer.layer_norm", words, normalized_shape=[32], eps=0)
        where = {"spatial_position_embeddings": torch.cat([places, 0 * words], 1)}
        memory = detr.encoder(inputs_embeds=torch.cat([seen.flatten(2).mT, words], 1), **where)
        queries = state["query_embed.weight"][None]
        slots = boxes = detr.decoder(
            inputs_embeds=0 * queries,
            object_queries_position_embeddings=queries,
            encoder_hidden_states=memory.last_hidden_state,
            **where,
        ).last_hidden_state[0]
        for index, bend in enumerate([torch.relu, torch.relu, torch.sigmoid]):
            boxes = bend(apply(linear, f"bbox_embed.layers.{index}", boxes))
        corners = torch.cat([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2], 1)
        yield corners * torch.tensor([1200, 51] * 2), apply(linear, "class_embed", slots).softmax(1)


def test_one_pass_of_the_backbone_equals_the_reference_for_each_prompt(detector, state):
    calls = count_calls(detector.network.backbone[0].body)
    (found,) = detector.detect([STRIP], PROMPTS)
    assert len(calls) == 1
    expected = list(reference(state, PROMPTS))
    for ours, (boxes, shares) in zip(found, expected, strict=True):
        assert_same(ours, boxes, 1 - shares[:, -1])
        np.testing.assert_allclose(1 - ours.scores, shares[:, -1], rtol=1e-3)
    shares = expected[1][1]  # <s> C up . small animal . person </s>
    best = torch.stack([shares[:, 1:3].sum(1), shares[:, 4:6].sum(1), shares[:, 7]]).argmax(0)
    assert found[1].labels == [ASKED[1].split(" . ")[it] for it in best]
    assert set(found[2].labels) <= set(COCO)


def test_the_batch_changes_nothing(detector):
    assert_ignores_company(detector, STRIP[:30], ASKED[:1])


def test_nan_is_an_error(detector):
    spoil = detector.network.input_proj.register_forward_hook(lambda *it: it[-1] * torch.nan)
    with spoil, pytest.raises(UserError, match="NaN"):
        CheckedDetector("mdetr", detector, ASKED)({"frame": STRIP})


def test_its_record_names_both_parts(detector):
    assert [part.id for part in detector.model_ref.parts()] == ["checkpoint.pth", "text"]


def test_only_the_obsolete_key_is_dropped(folder, state):
    misfits = {
        "no place for 1 tensor": {**state, "qa_embed.weight": torch.ones(1)},
        "lacks 1 tensor": {key: it for key, it in state.items() if key != "class_embed.bias"},
        "is no MDETR": {"weight": torch.ones(1)},
    }
    for message, misfit in misfits.items():
        torch.save({"model": misfit}, folder / "misfit.pth")
        with pytest.raises(UserError, match=message):
            loaded("mdetr", folder / "misfit.pth", ASKED)


def test_half_precision_gives_nearly_the_same_scores(detector):
    assert_survives_half_precision(detector, STRIP[:30], ASKED[:1])
