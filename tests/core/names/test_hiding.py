import importlib
import pickle

import numpy as np
import pytest
import torch

import paddle_compat as paddle
from paddle_compat._core.namespace import load_lent


def test_later_names_are_there_only_until_a_level_is_chosen(chosen):
    assert hasattr(paddle, "softmax") and hasattr(paddle.nn, "Module")
    chosen("2.6")
    assert not hasattr(paddle, "softmax") and not paddle.supported("paddle.nn.Module")
    with pytest.raises(ImportError, match="Paddle 2.6 has no paddle.nn.Module. Try --api 3.3"):
        from paddle.nn import Module  # noqa: F401
    imported = {}
    exec("from paddle import *", imported)
    assert "concat" in imported and "cat" not in imported and "cat" not in dir(paddle)
    assert paddle.ops.relu and paddle.fluid.layers.fc and pickle.loads(pickle.dumps(paddle)) is paddle
    chosen("3.3")
    assert hasattr(paddle, "softmax")


def test_a_later_module_does_not_import(chosen):
    chosen("2.4")
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("paddle.nn.functional.sdpa")
    assert not hasattr(paddle, "base")


def test_1_8_hides_later_packages_only_from_a_test_for_them(chosen):
    chosen("1.8")
    assert not hasattr(paddle, "nn")
    assert paddle.nn.Layer is paddle.fluid.dygraph.Layer


def test_what_a_gpu_build_has_is_not_hidden(chosen):
    chosen("1.8")
    assert paddle.fluid.core.get_cuda_device_count() == torch.cuda.device_count()


def test_a_program_may_give_a_later_name_its_own_value(chosen):
    chosen("2.6")
    paddle.cat = "mine"
    assert paddle.cat == "mine"
    chosen("3.3")
    assert callable(paddle.cat)


@pytest.mark.parametrize(("level", "weight"), [("2.4", 0.5), ("2.6", 0.5), ("3.3", 1.0), (None, 1.0)])
def test_requires_grad_is_an_ordinary_attribute_before_paddle_3(chosen, level, weight):
    chosen(level)
    layer = paddle.nn.Linear(1, 1, weight_attr=paddle.nn.initializer.Constant(1.0))
    layer.weight.requires_grad = False
    optimizer = paddle.optimizer.SGD(0.5, parameters=layer.parameters())
    layer(paddle.ones([1, 1])).sum().backward()
    optimizer.step()
    assert (layer.weight.item(), layer.weight.requires_grad) == (weight, False)


def test_later_members_of_tensors_and_layers(chosen):
    chosen("2.6")
    layer = paddle.nn.Layer()
    assert not hasattr(paddle.Tensor, "long") and not hasattr(paddle.ones([1]), "device")
    assert not hasattr(layer, "modules")
    layer.modules = sublayers = paddle.nn.LayerList()
    assert layer.modules is sublayers


def column_times_vector():
    column, vector = paddle.fluid.data("c", [-1, 1]), paddle.fluid.data("v", [-1])
    feed = {"c": np.ones((3, 1), "float32"), "v": np.ones(3, "float32")}
    return paddle.static.Executor().run(feed=feed, fetch_list=[column * vector])[0].shape


def test_a_program_that_1x_code_builds_has_1_8s_behaviour_and_nothing_else_does():
    assert column_times_vector() == (3, 1)
    with paddle.static.program_guard(paddle.static.Program()):
        assert column_times_vector() == (3, 1)
    assert paddle.__version__ == "2.6.2"
    paddle.disable_static()
    assert paddle.ones([2]).sum().shape == []
    paddle.enable_static()
    with paddle.static.program_guard(paddle.static.Program()):
        assert column_times_vector() == (3, 3)


def test_a_chosen_level_holds_for_such_a_program(chosen):
    chosen("2.6")
    assert column_times_vector() == (3, 3)


def test_a_name_is_lent_from_where_it_is_hidden(chosen):
    chosen("2.4")
    assert paddle.fluid.dygraph.core is paddle.fluid.core and not hasattr(paddle.amp, "AmpScaler")
    assert load_lent("paddle_compat.fluid.dygraph.AmpScaler").__name__ == "AmpScaler"
