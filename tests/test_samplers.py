import diffusers
import numpy as np
import pytest
import torch
from checkpoints import scheduler
from oddroad.builder.diffusion.attention import ByProducts
from oddroad.builder.diffusion.samplers import scheduler_for


def denoise(x, sigma):
    """Any curved function serves as the model."""
    return torch.tanh(x / (sigma**2 + 1) ** 0.5) * (1 + sigma / 10)


def by_the_rule(x, sigmas, generator):
    """DPM-Solver++ 2S in log-sigma time to the ancestral step's sigma, then fresh noise."""
    for sigma, following in zip(sigmas, [*sigmas[1:], 0], strict=True):
        if not following:
            return denoise(x, sigma)
        up = following * (1 - following**2 / sigma**2) ** 0.5
        h = np.log(sigma) - np.log((following**2 - up**2) ** 0.5)
        middle = np.exp(-h / 2) * x - np.expm1(-h / 2) * denoise(x, sigma)
        x = np.exp(-h) * x - np.expm1(-h) * denoise(middle, sigma * np.exp(-h / 2))
        x = x + up * torch.randn(x.shape, generator=generator)
    raise AssertionError


@pytest.mark.parametrize("prediction", ["epsilon", "v_prediction"])
@pytest.mark.parametrize(("steps", "skipped"), [(30, 0), (30, 9), (2, 1)])
def test_dpm_plus_plus_2s_a_follows_its_rule(prediction, steps, skipped):
    ours = scheduler_for("dpm++-2s-a", scheduler(prediction_type=prediction))
    ours.set_timesteps(steps)
    ours.set_begin_index(2 * skipped)
    karras = np.linspace(14.6146 ** (1 / 7), 0.0291675 ** (1 / 7), steps)[skipped:] ** 7
    start = x = torch.randn(1, 4, 8, 8, generator=torch.Generator().manual_seed(0)) * karras[0]

    generator = torch.Generator().manual_seed(1)
    trained = ((1 - ours.alphas_cumprod) / ours.alphas_cumprod).sqrt().log().numpy()
    for timestep in ours.timesteps[2 * skipped :]:
        sigma = np.exp(np.interp(timestep, range(1000), trained))  # as the model would know it
        scaled = ours.scale_model_input(x, timestep)
        clean = denoise(scaled * (sigma**2 + 1) ** 0.5, sigma)
        output = (x - clean) / sigma
        if prediction == "v_prediction":
            output = (output - sigma * clean) / (sigma**2 + 1) ** 0.5
        (x,) = ours.step(output, timestep, x, generator)

    assert len(ours.timesteps) == 2 * steps - 1
    expected = by_the_rule(start, karras, torch.Generator().manual_seed(1))
    np.testing.assert_allclose(x, expected, atol=2e-3)


def test_euler_a_spans_all_timesteps_whatever_the_checkpoint_says():
    ours = scheduler_for("euler-a", scheduler(timestep_spacing="leading"))
    ours.set_timesteps(30)
    assert type(ours) is diffusers.EulerAncestralDiscreteScheduler
    assert (ours.timesteps[0], ours.timesteps[-1]) == (999, 0)


@pytest.mark.parametrize("options", [{"attn_mask": None, "dropout_p": 0.0}, {"is_causal": True}])
def test_attention_by_products_equals_pytorchs(options):
    torch.manual_seed(0)
    query, key, value = (torch.randn(2, rows, 3, 8).transpose(1, 2) for rows in (700, 77, 77))
    expected = torch.nn.functional.scaled_dot_product_attention(query, key, value, **options)
    with ByProducts():
        found = torch.nn.functional.scaled_dot_product_attention(query, key, value, **options)
    torch.testing.assert_close(found, expected)
