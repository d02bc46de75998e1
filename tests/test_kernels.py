import pytest
import torch
from oddroad.core.kernels import sped_up
from transformers.models.grounding_dino.modeling_grounding_dino import MultiScaleDeformableAttention

SHAPES = [(5, 9), (3, 4), (1, 2)]


@pytest.fixture
def inputs():
    torch.manual_seed(0)
    value = torch.randn(2, sum(height * width for height, width in SHAPES), 3, 8)
    places = torch.rand(2, 50, 3, len(SHAPES), 4, 2) * 3 - 1  # many lie outside
    return value, None, SHAPES, None, places, torch.rand(places.shape[:-1]), 0


@pytest.fixture
def attention():
    return sped_up(torch.nn.Sequential(MultiScaleDeformableAttention(), torch.nn.Linear(1, 1)))[0]


def test_deformable_attention_is_the_librarys(inputs, attention):
    assert not isinstance(attention, MultiScaleDeformableAttention)
    torch.testing.assert_close(attention(*inputs), MultiScaleDeformableAttention()(*inputs))


def test_a_place_that_is_nan_gives_nan(inputs, attention):
    inputs[4][0, 0] = torch.nan
    assert attention(*inputs).isnan().any(-1).nonzero().tolist() == [[0, 0]]


@pytest.mark.parametrize("shape", [(6,), (0, 6), (4, 6), (2, 3, 4, 6)])
@pytest.mark.parametrize("bias", [True, False])
def test_a_linear_layer_is_the_librarys(shape, bias):
    layer, values = torch.nn.Linear(6, 5, bias), torch.randn(shape[::-1])
    values = values.permute(*range(len(shape))[::-1])
    expected = layer(values)
    with torch.inference_mode():
        torch.testing.assert_close(sped_up(layer)(values), expected)
    assert layer(values).requires_grad
