"""The parts of Paddle's converter that tools and test suites import."""

import inspect

import pytest

import paddle_compat as paddle
from paddle_compat.jit.api import declarative
from paddle_compat.jit.dy2static import convert_shape_compare
from paddle_compat.jit.dy2static.convert_call_func import CONVERSION_OPTIONS
from paddle_compat.jit.dy2static.logical_transformer import cmpop_node_to_str
from paddle_compat.jit.dy2static.loop_transformer import NameVisitor
from paddle_compat.jit.dy2static.utils import ast_to_func, ast_to_source_code, is_dygraph_api
from paddle_compat.utils import gast

OFFSET = 10


def expression(text):
    return gast.parse(text).body[0].value


def shifted(x):
    return x + OFFSET


def test_an_edited_tree_becomes_a_function_with_source():
    tree = gast.parse(inspect.getsource(shifted))
    tree.body[0].body[0].value.op = gast.Mult()
    edited, _ = ast_to_func(tree, shifted)
    assert (edited(3), shifted(3)) == (30, 13)
    assert inspect.getsource(edited) == ast_to_source_code(tree) == "def shifted(x):\n    return x * OFFSET\n"
    with pytest.raises(ValueError, match="no function named shifted"):
        ast_to_func(gast.parse("y = 1"), shifted)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *(
            (name, True)
            for name in ("fluid.dygraph.guard", "dygraph.NoamDecay", "to_variable", "paddle.no_grad")
        ),
        *((name, False) for name in ("paddle.nn.Linear", "paddle.jit.to_static", "fluid.Program", "np.ones")),
    ],
)
def test_dygraph_calls_are_recognised(name, expected):
    assert is_dygraph_api(expression(f"{name}(x)")) is expected


@pytest.mark.parametrize("symbol", ["==", "!=", "<", "<=", ">", ">=", "is", "is not", "in", "not in"])
def test_comparisons_by_symbol(symbol):
    assert cmpop_node_to_str(expression(f"a {symbol} b").ops[0]) == symbol
    for left, right in (("a", "ab"), ("b", "a")):
        assert convert_shape_compare(left, symbol, right) == eval(f"left {symbol} right")


def test_tensors_compare_as_wholes():
    a, b = paddle.to_tensor([2, 3]), paddle.to_tensor([2, 4])
    chains = declarative(
        lambda a, b: [convert_shape_compare(a, "<=", b, symbol, a) for symbol in ("!=", "==", ">")]
    )
    for function in (chains, chains.dygraph_function):
        assert [bool(result) for result in function(a, b)] == [True, False, False]


LOOP = """
def f(items, box, unused):
    total, scale = 0, 2
    for index in items:
        if index:
            total += previous * scale
        previous = square = index * index
        for inner in range(3):
            box.last = [k for k in range(inner)]
        result = square
    return total, result, box.last
"""


def test_a_loops_carried_and_created_names():
    tree = gast.parse(LOOP)
    carried, created = NameVisitor(tree).get_loop_var_names(tree.body[0].body[1])
    assert created == {"previous", "result", "box.last"}
    assert carried - created == {"index", "items", "total"}


def test_code_that_is_left_alone_shows_as_written():
    @paddle.jit.not_to_static
    def kept(x):
        if x.shape[0] > 1:
            return x

    assert getattr(kept, CONVERSION_OPTIONS).not_convert
    assert "if x.shape[0] > 1:" in declarative(kept).code
