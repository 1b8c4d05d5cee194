import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import fluid
from paddle_compat.fluid.data_feeder import check_variable_and_dtype, convert_dtype
from paddle_compat.fluid.layer_helper import LayerHelper

X = np.array([[1.0, -2.0]], "float32")


def own_layer(x):
    helper = LayerHelper("own", bias_attr=fluid.initializer.Constant(0.5), act="relu")
    out = helper.create_variable_for_type_inference(x.dtype)
    helper.append_op(type="scale", inputs={"X": x}, outputs={"Out": out}, attrs={"scale": 3.0})
    return helper.append_activation(helper.append_bias_op(out))


def test_layer_helper_in_dygraph():
    x = paddle.to_tensor(X, stop_gradient=False)
    out = own_layer(x)
    out.backward()
    assert out.tolist() == [[3.5, 0]] and x.grad.tolist() == [[3, 0]]


def test_layer_helper_in_a_program(static):
    out = own_layer(paddle.static.data("x", [None, 2]))
    exe = fluid.Executor()
    exe.run(fluid.default_startup_program())
    assert out.shape == (-1, 2) and exe.run(feed={"x": X}, fetch_list=[out])[0].tolist() == [[3.5, 0]]
    assert [p.name for p in fluid.default_main_program().all_parameters()] == ["own_0.b_0"]


def test_guard_enters_dygraph_and_leaves_it(static):
    with fluid.dygraph.guard():
        assert fluid.dygraph.to_variable(X, dtype="int32").tolist() == [[1, -2]]
    assert not fluid.in_dygraph_mode()
    with pytest.raises(AssertionError, match="dygraph"):
        fluid.dygraph.to_variable(X)


def test_create_lod_tensor():
    tensor = fluid.create_lod_tensor([[1, 2], [3]], [[2, 1]], fluid.CPUPlace())
    assert tensor.lod() == [[0, 2, 3]] and np.array(tensor).tolist() == [[1], [2], [3]]
    with pytest.raises(AssertionError, match="don't fit"):
        fluid.create_lod_tensor(X, [[2]], fluid.CPUPlace())


def test_checks_for_users_layers(static):
    assert convert_dtype(paddle.bfloat16) == "uint16"
    for bad in (X, paddle.static.data("x", [1], "int32")):
        with pytest.raises(TypeError, match="own"):
            check_variable_and_dtype(bad, "x", ["float32"], "own")


def test_require_version(level):
    level("1.8")
    fluid.require_version("1.6.0")
    with pytest.raises(RuntimeError, match="--api"):
        fluid.require_version("2.0")


def test_an_appended_op_has_its_defaults_so_a_test_clone_turns_it_off(static):
    x = paddle.static.data("x", [1, 2])
    op = x.block.append_op("dropout", {"X": x}, {"Out": x.block.create_var(name="y")})
    assert op.attr("dropout_prob") == 0.5 and op.attr_type("is_test") is fluid.core.AttrType.BOOL
    (y,) = fluid.Executor().run(x.block.program.clone(for_test=True), {"x": X}, ["y"])
    assert y.tolist() == [[0.5, -1]]


def test_compat():
    assert paddle.compat.to_text([b"a", "b"]) == ["a", "b"] and paddle.compat.to_bytes("é") == b"\xc3\xa9"
    assert [paddle.compat.round(x) for x in (2.5, -2.5, 0.4)] == [3, -3, 0]


def test_a_layer_has_a_helper():
    class Doubler(fluid.dygraph.Layer):
        def forward(self, x):
            out = self._helper.create_variable_for_type_inference(self._helper.input_dtype(x))
            self._helper.append_op(type="sum", inputs={"X": [x, x]}, outputs={"Out": out})
            return self._helper.append_activation(out, act="relu")

    assert Doubler()(paddle.to_tensor(X)).tolist() == [[2, 0]]


def test_with_lod_a_declared_batch_size_counts_sequences(static):
    x = paddle.static.data("x", [2, 1], "int64", lod_level=1)

    def run(lengths):
        fed = fluid.create_random_int_lodtensor([lengths], [1], fluid.CPUPlace(), 0, 9)
        return fluid.Executor().run(feed={"x": fed}, fetch_list=[x], return_numpy=False)[0]

    assert run([3, 1]).shape() == [4, 1]
    with pytest.raises(ValueError, match="declared with shape"):
        run([2, 1, 1])


@pytest.mark.parametrize("package", [fluid.dygraph, fluid.io, fluid.layers])
def test_core_is_found_in_the_packages_that_import_it(package):
    assert package.core.VarDesc is fluid.core.VarDesc
