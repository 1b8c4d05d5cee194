import runpy
import shutil
import weakref
from pathlib import Path

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat._core.op_table import TABLE
from paddle_compat.utils import cpp_extension

SOURCE = str(Path(__file__).parent / "samples" / "ops.cc")
pytestmark = [pytest.mark.cpu, pytest.mark.skipif(not shutil.which("ninja"), reason="a build needs ninja")]


@pytest.fixture(scope="module")
def custom(tmp_path_factory):
    yield cpp_extension.load(
        "sample_ops", [SOURCE], ["-O0"], build_directory=tmp_path_factory.mktemp("build")
    )
    del TABLE["cube"], TABLE["tally"], TABLE["echo"], TABLE["head"]


def test_values_and_two_derivatives_of_a_strided_input(custom):
    x = paddle.to_tensor([[1.0, 2.0], [3.0, 4.0]], stop_gradient=False)
    y = custom.cube(x.t(), factor=2.0)
    (first,) = paddle.grad(y, x, create_graph=True)
    (second,) = paddle.grad(first, x)
    assert (y.tolist(), first.tolist(), second.tolist()) == (
        [[2, 54], [16, 128]],
        (6 * x * x).tolist(),
        (12 * x).tolist(),
    )


def test_lists_optional_inputs_and_writes(custom):
    total = paddle.ones([2])
    out, count = custom.tally(total, [paddle.ones([2])] * 3)
    assert out is total and (total.tolist(), count.tolist()) == ([4, 4], [3])
    assert custom.tally(total, None)[1].tolist() == [0]


def test_results_that_are_an_input_or_each_other_have_their_own_gradients(custom):
    x, y = (paddle.to_tensor([0.0], stop_gradient=False) for _ in "xy")
    same, first, second = custom.echo(x, y)
    assert paddle.grad(first, y, retain_graph=True)[0].tolist() == [1]
    assert paddle.grad(second, y, retain_graph=True)[0].tolist() == [10]
    assert x.is_leaf and paddle.grad(same, x, allow_unused=True) == [None]


def test_a_view_of_an_input_is_a_result_like_any_other(custom):
    x = paddle.to_tensor([1.0, 2.0], stop_gradient=False)
    with paddle.no_grad():
        assert custom.head(x).stop_gradient
    out = custom.head(x * 1).scale_(3.0)
    assert out.tolist() == [3] and paddle.grad(out, x)[0].tolist() == [3, 0]


def test_a_call_keeps_nothing_alive(custom):
    x = paddle.to_tensor([1.0], stop_gradient=False)
    out = custom.cube(x, 1.0)
    held = [weakref.ref(tensor._t) for tensor in (x, out, *paddle.grad(out, x), *custom.echo(x, x))]
    del x, out
    assert [reference() for reference in held] == [None] * 6


def test_a_program_infers_shapes_and_differentiates(custom, static):
    x = paddle.static.data("x", [None, 2])
    x.stop_gradient = False
    y, count = custom.cube(x, 1.0), custom.tally(paddle.zeros([1, 2]), [x.detach()])[1]
    assert (y.shape, count.shape, count.dtype) == ((-1, 2), (1,), paddle.int32)
    fetches = [y, *paddle.static.gradients(y, x), count]
    got = paddle.static.Executor().run(feed={"x": np.float32([[1, 2]])}, fetch_list=fetches)
    assert [value.tolist() for value in got] == [[[1, 8]], [[3, 12]], [1]]


@pytest.mark.parametrize("api", ["2.6", "3.3"])
def test_a_saved_model_keeps_the_op(custom, level, api, tmp_path):
    level(api)
    function = paddle.jit.to_static(lambda x: custom.cube(x, 0.5) + 1, full_graph=True)
    paddle.jit.save(function, str(tmp_path / "model"), [paddle.static.InputSpec([None])])
    assert paddle.jit.load(str(tmp_path / "model"))(paddle.to_tensor([2.0])).tolist() == [5]


def test_a_failed_check_and_a_wrong_type_are_errors(custom):
    with pytest.raises(OSError, match=r"factor is 0 \[.*ops.cc:7\]"):
        custom.cube(paddle.ones([1]), 0.0)
    with pytest.raises(OSError, match="Cube is not implemented for int32"):
        custom.cube(paddle.ones([1], "int32"), 1.0)


def test_a_missing_compiler_and_a_missing_header_are_named(tmp_path, monkeypatch):
    (source := tmp_path / "op.cc").write_text('#include "paddle/phi/core/dense_tensor.h"')
    with pytest.raises(RuntimeError, match="(?s)dense_tensor.h.*paddle_compat lacks"):
        cpp_extension.load("lacking", [source], build_directory=tmp_path)
    monkeypatch.setenv("CXX", "absent-compiler")
    with pytest.raises(RuntimeError, match="needs a C.. compiler.*absent-compiler"):
        cpp_extension.load("lacking", [source], build_directory=tmp_path)


def test_setup_builds_a_module(custom, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    extension = cpp_extension.CppExtension([SOURCE], extra_compile_args={"cxx": ["-O0"]})
    cpp_extension.setup(name="packaged", ext_modules=extension, script_args=["build_ext", "--inplace"])
    assert runpy.run_path(str(tmp_path / "packaged.py"))["cube"](paddle.ones([1]), 3.0).tolist() == [3]
    module = cpp_extension.extension_utils._import_module_from_library("packaged", str(tmp_path))
    assert module.cube(paddle.ones([1]), 2.0).tolist() == [2]
    assert [x.tolist() for x in paddle.base.core.eager._run_custom_op("cube", paddle.ones([1]), 4.0)] == [[4]]
