import copy

import numpy as np
import pytest
import torch

import paddle_compat as paddle
from paddle_compat import nn


@pytest.mark.cpu
def test_torch_trains_a_layer_through_its_twin():
    layer = nn.Sequential(nn.Linear(2, 1, nn.initializer.Constant(1.0)))
    optimizer = torch.optim.SGD(layer._twin.parameters(), 0.5)
    layer._twin(torch.ones(1, 2)).sum().backward()
    optimizer.step()
    assert layer[0].weight.numpy().tolist() == [[0.5], [0.5]]


def test_a_parameter_looks_its_slot_up_at_each_use():
    layer = nn.Linear(2, 1)
    swapped = {"weight": torch.full((2, 1), 3.0), "bias": torch.ones(1)}
    assert torch.func.functional_call(layer._twin, swapped, torch.ones(1, 2)).item() == 7


def test_a_parameter_keeps_its_value_when_it_is_replaced_or_tied():
    first, second = nn.Linear(2, 2), nn.Linear(2, 2)
    old, before = second.weight, second.weight.numpy()
    second.weight = first.weight
    first.weight.set_value(np.eye(2, dtype="float32"))
    np.testing.assert_array_equal(old.numpy(), before)
    assert second._twin.weight is first._twin.weight
    assert len(nn.Sequential(first, second).parameters()) == 3


def test_a_copy_has_its_own_twin():
    layer = nn.Linear(2, 2)
    other = copy.deepcopy(layer)
    other.bias.set_value(np.ones(2, "float32"))
    assert (layer._twin.bias.tolist(), other._twin.bias.tolist()) == ([0, 0], [1, 1])


def test_the_twins_hooks_see_torch_tensors():
    layer = nn.Linear(2, 1, nn.initializer.Constant(1.0))
    layer._twin.register_forward_hook(lambda module, inputs, output: torch.neg(output))
    assert layer(paddle.ones([1, 2])).item() == -2


@pytest.mark.cpu
@pytest.mark.parametrize("copied", [False, True])
def test_a_module_that_torch_code_assigns_is_the_one_that_runs(copied):
    module = paddle.to_torch(nn.Sequential(("body", nn.Linear(2, 4)), ("fc", nn.Linear(4, 1))))
    module = copy.deepcopy(module) if copied else module
    head = module.fc = torch.nn.Linear(4, 7)
    module(torch.ones(1, 2)).sum().backward()
    assert module.fc is head and head.bias.grad.tolist() == [1] * 7
    assert module.layer.state_dict()["fc.weight"].shape == [7, 4]
    module.add_module("drop", torch.nn.Dropout(1.0))
    assert not module(torch.ones(1, 2)).any() and module.eval()(torch.ones(1, 2)).any()
    del module.fc
    assert module(torch.ones(1, 2)).shape == (1, 4)
