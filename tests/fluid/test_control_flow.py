import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import fluid
from paddle_compat.fluid import layers

pytestmark = pytest.mark.usefixtures("static")


def run(feed, fetches):
    executor = fluid.Executor()
    executor.run(fluid.default_startup_program())
    return executor.run(feed=feed, fetch_list=fetches, return_numpy=False)


def column(values, *lengths):
    array = np.array(values, "float32")[:, None]
    return fluid.create_lod_tensor(array, list(lengths), fluid.CPUPlace()) if lengths else array


def listed(result):
    return np.array(result).ravel().tolist()


def test_dynamic_rnn_restores_the_batch_order():
    x, start = layers.data("x", [1], lod_level=1, stop_gradient=False), layers.data("start", [1])
    rnn = layers.DynamicRNN()
    with rnn.block():
        step, total = rnn.step_input(x), rnn.memory(init=start, need_reorder=True)
        rnn.update_memory(total, 2 * total + step)
        rnn.output(2 * total + step)
    fluid.backward.append_backward(layers.sequence_last_step(rnn()).sum())
    out, grad = run(
        {"x": column([1, 2, 3, 4, 5, 6], [1, 3, 2]), "start": column([10, 20, 30])}, [rnn(), "x@GRAD"]
    )
    assert (listed(out), out.lod()) == ([21, 42, 87, 178, 65, 136], [[0, 1, 4, 6]])
    assert listed(grad) == [1, 4, 2, 1, 2, 1]


def test_dynamic_rnn_over_nested_sequences():
    rnn = layers.DynamicRNN()
    x = layers.data("x", [1], lod_level=2)
    with rnn.block():
        rnn.output(layers.sequence_pool(rnn.step_input(x), "sum") + rnn.memory(shape=[1], value=0.5))
    (out,) = run({"x": column([1, 2, 3, 4, 5], [1, 2], [2, 1, 2])}, [rnn()])
    assert (listed(out), out.lod()) == ([3.5, 3.5, 9.5], [[0, 1, 3]])


def test_static_rnn():
    x = layers.data("x", [3, -1, 1], append_batch_size=False, stop_gradient=False)
    rnn = layers.StaticRNN()
    with rnn.step():
        step = rnn.step_input(x)
        product = rnn.memory(shape=[-1, 1], batch_ref=step, init_value=1.0)
        rnn.update_memory(product, product * step)
        rnn.step_output(product * step)
    fluid.backward.append_backward(rnn()[-1].sum())
    out, grad = run({"x": column([2, 3, 4])[:, None]}, [rnn(), "x@GRAD"])
    assert (rnn().shape, listed(out), listed(grad)) == ((3, -1, 1), [2, 6, 24], [12, 8, 6])


@pytest.mark.parametrize(
    ("values", "want", "slope"), [([3, -1, 2], [9, -10, 4], [6, 10, 4]), ([-1], [-10], [10])]
)
def test_if_else_treats_each_row(values, want, slope):
    x = layers.data("x", [1], stop_gradient=False)
    branch = layers.IfElse(x > 0)
    with branch.true_block():
        branch.output(branch.input(x) ** 2)
    with branch.false_block():
        branch.output(branch.input(x) * 10)
    (out,) = branch()
    fluid.backward.append_backward(out.sum())
    assert [listed(x) for x in run({"x": column(values)}, [out, "x@GRAD"])] == [want, slope]


@pytest.mark.parametrize(("value", "want"), [(0, 1), (3, 2), (9, 3)])
def test_switch_runs_the_first_true_case(value, want):
    x, out = layers.data("x", [1]), paddle.zeros([1])
    with layers.Switch() as switch:
        for limit, result in ((2, 1.0), (5, 2.0)):
            with switch.case(x < limit):
                paddle.assign(paddle.full([1], result), out)
        with switch.default():
            paddle.assign(paddle.full([1], 3.0), out)
    assert listed(run({"x": column([value])}, [out])[0]) == [want]


def test_while_with_an_array():
    x, i = layers.data("x", [1], stop_gradient=False), paddle.zeros([1], "int64")
    array, going = layers.array_write(x, i), i < 2
    with layers.While(going).block():
        layers.array_write(layers.array_read(array, i) * x, i + 1, array)
        paddle.assign(paddle.increment(i) < 2, going)
    fluid.backward.append_backward(layers.tensor_array_to_tensor(array)[0].sum())
    powers, length, grad = run({"x": column([3])}, [array, layers.array_length(array), "x@GRAD"])
    assert ([listed(item) for item in powers], listed(length), listed(grad)) == (
        [[3], [9], [27]],
        [3],
        [1 + 6 + 27],
    )


def test_py_func_with_its_own_gradient():
    x = layers.data("x", [1], stop_gradient=False)
    out = x.block.create_var(name="out", shape=x.shape, dtype=x.dtype)
    layers.py_func(np.square, x, out, lambda x, grad: 5 * np.array(x) * np.array(grad), out)
    fluid.backward.append_backward(out.sum())
    assert [listed(v) for v in run({"x": column([3])}, [out, "x@GRAD"])] == [[9], [15]]


def test_print_and_assert(capsys):
    x = layers.data("x", [1])
    layers.Assert(layers.Print(x, first_n=1, message="seen") > 0, [x])
    run({"x": column([3])}, [])
    with pytest.raises(ValueError, match=r"assertion failed. +\[-2\]"):
        run({"x": column([-2])}, [])
    assert capsys.readouterr().out.count("message: seen") == 1
