import copy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.fx.passes.infra.pass_base import PassResult

import paddle_compat as paddle
from paddle_compat import fx
from paddle_compat import static as S
from paddle_compat.distributed import passes

pytestmark = pytest.mark.usefixtures("static")
X = np.array([[-1, 0.5, 2]], "float32")


def apply(function, program=None, **attrs):
    passes.register_pass("mine")(function)
    manager = passes.PassManager([passes.new_pass("mine", attrs)])
    manager.apply([program or S.default_main_program()], [S.default_startup_program()])


def run(*fetches):
    return S.Executor().run(feed={"x": X}, fetch_list=list(fetches))


def types():
    return [op.type for op in S.default_main_program().global_block().ops]


def replacing_relu(make):
    def rewrite(module):
        for node in module.graph.find_nodes(op="call_function", target=fx.relu):
            with module.graph.inserting_after(node):
                node.replace_all_uses_with(make(module, node.args[0]))
            module.graph.erase_node(node)

    return rewrite


def by_module(module, x):
    module.add_submodule("squash", torch.nn.Tanh())
    return module.graph.call_module("squash", (x,))


TANHS = {
    "op": lambda module, x: module.graph.call_function(fx.tanh, (x,)),
    "function": lambda module, x: module.graph.call_function(torch.tanh, (x,)),
    "method": lambda module, x: module.graph.call_method("tanh", (x,)),
    "module": by_module,
}


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("way", TANHS)
def test_a_new_node_takes_the_old_ones_name_and_gradient(way, when):
    x = S.data("x", [-1, 3])
    x.stop_gradient = False
    y = paddle.nn.functional.relu(x * 2)
    loss = y.square().sum()
    if when == "before":
        apply(replacing_relu(TANHS[way]))
    (dx,) = S.gradients(loss, x)
    if when == "after":
        apply(replacing_relu(TANHS[way]))
    assert "relu" not in types() and ("tanh" if way == "op" else "torch_call") in types()
    expected = np.tanh(X * 2)
    np.testing.assert_allclose(run(y, dx), [expected, 4 * expected * (1 - expected**2)], atol=1e-6)


def test_a_change_that_the_backward_pass_would_miss_is_refused():
    x = S.data("x", [-1, 3])
    x.stop_gradient = False
    (dx,) = S.gradients(paddle.nn.functional.relu(x).exp().sum(), x)
    before = types()

    def gate(module):
        (node,) = module.graph.find_nodes(op="call_function", target=fx.exp)
        with module.graph.inserting_before(node):
            node.args = (module.graph.call_function(torch.neg, node.args),)

    with pytest.raises(ValueError, match="before minimize"):
        apply(gate)
    assert types() == before
    np.testing.assert_allclose(run(dx)[0], np.exp(X) * (X > 0), rtol=1e-6)


def test_attributes_of_the_pass_and_of_ops(tmp_path):
    y = paddle.scale(x := S.data("x", [-1, 3]), 2.0, 1.0)

    def rescale(module, by):
        for node in module.graph.find_nodes(op="call_function", target=fx.scale):
            node.kwargs = {"scale": node.kwargs["scale"] * by}
        return PassResult(module, True)

    apply(rescale, by=5)
    S.save_inference_model(prefix := str(tmp_path / "model"), [x], [y], S.Executor())
    assert run(y)[0].tolist() == paddle.to_fx(prefix)(torch.from_numpy(X)).tolist() == (X * 10).tolist()


def test_a_transformer_and_tensors_of_the_passs_own():
    low, high = paddle.split(S.data("x", [-1, 3]), [1, 2], axis=1)
    y = paddle.nn.functional.relu(low + high)

    class Shifted(torch.fx.Transformer):
        def call_function(self, target, args, kwargs):
            result = super().call_function(target, args, kwargs)
            return (result + torch.tensor([10.0, 20.0])).chunk(2, 1)[1] if target is fx.relu else result

    apply(lambda module: Shifted(module).transform())
    assert run(y)[0].tolist() == [[21]]


def test_removing_dead_code_from_a_copy_loses_nothing():
    x = S.data("x", [-1, 3])
    x.stop_gradient = False
    first, second = paddle.split(x * 2, [1, 2], axis=1)
    (dx,) = S.gradients(first.exp().sum(), x)
    y = x + 1
    z = y * 3
    paddle.assign(x - 1, y)
    expected = run(second, dx, y, z)

    def tidy(module):
        module = copy.deepcopy(module)
        module.graph.eliminate_dead_code()
        return module

    apply(tidy)
    assert [a.tolist() for a in run(second, dx, y, z)] == [a.tolist() for a in expected]


def test_a_loops_body_is_a_sub_module():
    x = S.data("x", [1, 3])
    _, y = S.nn.while_loop(
        lambda i, y: i < 2, lambda i, y: [i + 1, paddle.nn.functional.relu(y)], [paddle.zeros([1]), x + 0]
    )
    apply(lambda module: [replacing_relu(TANHS["function"])(part) for part in list(module.modules())])
    np.testing.assert_allclose(run(y)[0], np.tanh(np.tanh(X)), rtol=1e-6)


def test_a_model_with_torchs_nodes_is_not_saved(tmp_path):
    y = paddle.nn.functional.relu(x := S.data("x", [-1, 3]))
    apply(replacing_relu(TANHS["function"]))
    with pytest.raises((ValueError, NotImplementedError), match="torch_call"):
        S.save_inference_model(str(tmp_path / "model"), [x], [y], S.Executor())


NAMES = st.sampled_from("abcx")


@given(st.lists(st.tuples(NAMES, NAMES, st.sampled_from("abc")), min_size=1, max_size=8), st.randoms())
def test_any_order_that_the_edges_allow_gives_the_same_state(steps, random):
    """Ops reassign names, so that a moved one may find its operand overwritten."""
    program = S.Program()
    block = program.global_block()
    for name in "abcx":
        block.create_var(name=name, shape=[1, 3], dtype="float32", persistable=name != "x")
    for first, second, result in steps:
        block.append_op("elementwise_sub", {"X": first, "Y": second}, {"Out": result})

    def shuffle(module):
        *nodes, output = [node for node in module.graph.nodes if node.op != "placeholder"]
        while nodes:
            node = random.choice([node for node in nodes if set(nodes).isdisjoint(node.all_input_nodes)])
            nodes.remove(node)
            output.prepend(node)

    def final_state():
        scope = S.Scope()
        for name, value in zip("abc", (3.0, 7.0, 19.0)):
            scope.store(name, torch.full((1, 3), value))
        S.Executor().run(program, {"x": X}, scope=scope)
        return [scope.load(name).tolist() for name in "abc"]

    expected = final_state()
    apply(shuffle, program)
    assert final_state() == expected
