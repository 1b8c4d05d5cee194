import pytest
import torch
from converting import exported
from hypothesis import given, settings
from hypothesis import strategies as st

import paddle_compat as paddle
from paddle_compat._fx.nodes import op_nodes, op_type
from paddle_compat._ops import find_op
from paddle_compat._passes.sizes import size_rule

pytestmark = pytest.mark.cpu


def test_sizes_leave_tensors_unless_an_op_reads_one(tmp_path):
    def build(x):
        rows, columns = paddle.shape(x)[0], paddle.shape(x)[1]
        return [x.reshape([rows * columns // 2, 2]), paddle.arange(columns), rows + 1]

    graph = paddle.to_fx(exported(tmp_path, build, x=([None, None],)))
    types = {op_type(node) for node in op_nodes(graph.graph)}
    assert "shape" in types and not types & {"range", "elementwise_mul", "elementwise_floordiv"}
    pairs, places, count = graph(torch.zeros(4, 3))
    assert (pairs.shape, places.tolist(), count.item()) == ((6, 2), [0, 1, 2], 5)


def test_a_constant_tensor_becomes_a_plain_attribute(tmp_path):
    def build(x):
        return [x.reshape([paddle.full([1], 2, "int32") * 3, 2])]

    graph = paddle.to_fx(exported(tmp_path, build, x=([4, 3],)))
    (reshape,) = (node for node in op_nodes(graph.graph) if op_type(node) == "reshape2")
    assert reshape.kwargs == {"shape": [6, 2]} and graph(torch.zeros(4, 3)).shape == (6, 2)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.sampled_from("add sub mul div floordiv mod".split()),
    st.lists(st.integers(-20, 20), min_size=1, max_size=3),
    st.integers(-5, 5).filter(bool),
)
def test_arithmetic_on_lists_is_that_of_the_entries(name, a, b):
    entry = find_op(f"elementwise_{name}")
    assert size_rule(entry.type, entry.attrs)(a, [b]) == entry.fn(torch.tensor(a), torch.tensor([b])).tolist()
