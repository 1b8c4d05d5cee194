"""Names off Paddle's public lists, which libraries built on it use."""

import pytest

import paddle_compat as paddle


def test_amp_state_is_the_innermost_arguments():
    from paddle.amp.auto_cast import amp_state

    with paddle.amp.auto_cast(False, level="O2"):
        with paddle.amp.auto_cast(False):
            assert amp_state()["level"] == "O1"
        assert (amp_state()["enable"], amp_state()["level"]) == (False, "O2")
    assert amp_state() is None


def test_a_loaders_iterator_shows_its_sampler():
    from paddle.io.dataloader.dataloader_iter import _DataLoaderIterBase

    batches = iter(paddle.io.DataLoader(paddle.io.TensorDataset([paddle.ones([6, 1])]), batch_size=3))
    assert isinstance(batches, _DataLoaderIterBase) and batches._batch_sampler.batch_size == 3


def test_a_build_command_can_be_derived():
    from paddle.utils.cpp_extension.cpp_extension import BuildExtension

    class Command(BuildExtension):
        pass

    assert Command.with_options(no_python_abi_suffix=True) is Command


def test_a_collectives_module_leaves_its_function_callable():
    from paddle.distributed.communication.reduce import ReduceOp

    x = paddle.ones([2])
    paddle.distributed.communication.reduce(x, 0, ReduceOp.SUM)
    assert x.tolist() == [1, 1]


@pytest.mark.cpu
def test_framework_names():
    assert isinstance(paddle.nn.Linear(1, 1).weight, paddle.framework.io.EagerParamBase)
    assert str(paddle.framework._current_expected_place_()) == "Place(cpu)"
    assert paddle.__git_commit__ == paddle.version.commit


def test_dropout_reads_torchs_inplace_flag_as_axis_zero():
    out = paddle.nn.Dropout(0.5, False)(paddle.ones([64, 3])).numpy()
    assert set(map(tuple, out)) == {(0, 0, 0), (2, 2, 2)}


def test_a_linear_layer_can_be_rebuilt_from_its_attrs():
    ones = paddle.ParamAttr(initializer=paddle.nn.initializer.Constant(1.0))
    old = paddle.nn.Linear(2, 2, ones, False)
    new = paddle.nn.Linear(1, 2, old._weight_attr, old._bias_attr)
    assert new.weight.tolist() == [[1, 1]] and new.bias is None
