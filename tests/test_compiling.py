"""Compiling is for CUDA. Here, its logic runs on a small network."""

import gc
import weakref

import pytest
import torch
from oddroad.builder.diffusion.compiling import NOT_COMPILING, compile_in_place, repays


class Network(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(3, 3)

    def forward(self, sample, scale=1):
        return self.linear(sample) * scale


@pytest.fixture
def compiled_by(monkeypatch):
    def compiled(backend):
        real, network = torch.compile, Network().requires_grad_(False)
        monkeypatch.setattr(
            torch, "compile", lambda *it, **more: real(*it, backend=backend, **more)
        )
        compile_in_place(network)
        return network

    yield compiled
    torch.compiler.reset()


def test_only_long_jobs_repay_it():
    assert repays(3600) and not repays(300)


def test_one_shape_is_compiled_and_the_network_can_still_be_freed(compiled_by):
    graphs = []
    network = compiled_by(lambda graph, inputs: graphs.append(inputs) or graph)
    for batch in (4, 4, 3, 4):
        sample = torch.rand(batch, 3)
        torch.testing.assert_close(network(sample, scale=2), 2 * network.linear(sample))
    weights, count = weakref.ref(network.linear), len(graphs)
    del network, graphs[:]
    gc.collect()
    assert count == 1 and weights() is None


def test_other_models_wait_only_while_it_compiles(compiled_by):
    held = []

    def backend(graph, inputs):
        held.append(NOT_COMPILING.locked())
        return lambda *it: held.append(NOT_COMPILING.locked()) or graph(*it)

    network = compiled_by(backend)
    network(torch.rand(2, 3)), network(torch.rand(2, 3))
    assert held == [True, True, False]


def test_without_a_compiler_it_goes_on(compiled_by):
    def broken(graph, inputs):
        raise RuntimeError("no C compiler")

    network, sample = compiled_by(broken), torch.rand(2, 3)
    torch.testing.assert_close(network(sample), network.linear(sample))
