import copy
import io

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import paddle_compat as paddle
from paddle_compat import fx, nn, static
from paddle_compat._core.place import current_device
from paddle_compat._core.state import state

IMAGES = np.random.default_rng(0).normal(size=(2, 3, 32, 32)).astype("float32")


def on_device(values):
    return torch.as_tensor(values, device=current_device())


def reloaded(module):
    torch.save(module, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


def exported(module, x):
    return torch.export.export(module, (x,)).module()


def test_resnet_has_a_node_for_each_op(tmp_path):
    net = paddle.vision.models.resnet18(num_classes=5)
    net.eval()
    paddle.jit.save(net, prefix := str(tmp_path / "model"), [static.InputSpec([-1, 3, 32, 32], name="image")])
    module, ops = paddle.to_fx(prefix), paddle.jit.load(prefix).program().global_block().ops
    module.graph.lint()
    nodes = [node for node in module.graph.nodes if hasattr(node.target, "type")]
    assert [node.target.type for node in nodes] == [op.type for op in ops if op.type not in ("feed", "fetch")]
    assert all(node.users and node.all_input_nodes for node in nodes)
    first, *others = module.graph.find_nodes(op="call_function", target=fx.conv2d, sort=True)
    assert (first.args[0].name, first.kwargs["strides"], len(others)) == ("image", [2, 2], 19)
    expected = net(paddle.to_tensor(IMAGES)).numpy()
    np.testing.assert_allclose(module(on_device(IMAGES)).detach().cpu(), expected, atol=1e-5)
    assert sum(weight.requires_grad for weight in module.parameters()) == 62


@pytest.mark.parametrize("way", ["to_fx", "path", "layer"])
def test_a_module_can_be_printed_copied_saved_and_exported(way, tmp_path):
    net = nn.Sequential(nn.Conv2D(3, 2, 3), nn.BatchNorm2D(2), nn.ReLU6(), nn.Flatten(), nn.Linear(1800, 2))
    net(paddle.to_tensor(IMAGES))
    net.eval()
    paddle.jit.save(net, prefix := str(tmp_path / "model"), [static.InputSpec([-1, 3, 32, 32])])
    module = paddle.to_fx(prefix) if way == "to_fx" else paddle.to_torch(prefix if way == "path" else net)
    x, expected = on_device(IMAGES), net(paddle.to_tensor(IMAGES)).numpy()
    assert str(module)
    for twin in (copy.deepcopy(module), reloaded(module), exported(module, x)):
        np.testing.assert_allclose(twin(x).detach().cpu(), expected, atol=1e-5)


def test_a_weights_node_has_its_variables_name(tmp_path):
    net = nn.Linear(3, 2)
    paddle.jit.save(net, str(tmp_path / "m"), [static.InputSpec([1, 3])])
    nodes = paddle.to_fx(tmp_path / "m").graph.find_nodes(op="get_attr")
    assert [node.name for node in nodes] == [p.name.replace(".", "_") for p in net.parameters()]


def test_a_long_model_is_copied_without_recursion(tmp_path):
    paddle.jit.save(
        nn.Sequential(*(nn.Tanh() for _ in range(1100))), str(tmp_path / "m"), [static.InputSpec([2])]
    )
    for module in (paddle.to_fx(tmp_path / "m"), paddle.to_torch(tmp_path / "m")):
        assert reloaded(copy.deepcopy(module))(torch.ones(2)).equal(module(torch.ones(2)))


@pytest.mark.usefixtures("static")
def test_branches_and_loops_are_sub_modules():
    x = static.data("x", [1])
    (y,) = static.nn.while_loop(lambda y: y < 100, lambda y: [y * 3], [x + 0])
    z = static.nn.cond(y > 200, lambda: y - 1, lambda: y + 1)
    module = paddle.to_fx(static.default_main_program(), [x], [y, z])
    assert [isinstance(child, torch.fx.GraphModule) for child in module.children()] == [True] * 3
    for twin in (module, copy.deepcopy(module), reloaded(module)):
        assert [[x.item() for x in twin(on_device([n]))] for n in (1.0, 2.0)] == [[243, 242], [162, 163]]


@pytest.mark.usefixtures("static")
@pytest.mark.parametrize("optimizer", [paddle.optimizer.SGD, paddle.optimizer.Adam])
def test_a_training_program_takes_the_executors_steps(optimizer):
    x = static.data("x", [-1, 3, 32, 32])
    hidden = static.nn.batch_norm(static.nn.conv2d(x, 2, 3, bias_attr=False), act="softplus")
    loss = static.nn.fc(hidden, 1).square().mean()
    optimizer(1e-4).minimize(loss)
    (executor := static.Executor()).run(static.default_startup_program())
    module = reloaded(paddle.to_fx(static.default_main_program(), [x], [loss]))
    module.graph.eliminate_dead_code()
    module.recompile()
    expected = [executor.run(feed={"x": IMAGES}, fetch_list=[loss])[0] for _ in range(3)]
    np.testing.assert_allclose([module(on_device(IMAGES)).cpu() for _ in range(3)], expected, rtol=1e-6)
    assert expected[2] != expected[0]


@pytest.mark.usefixtures("static")
def test_a_weight_without_a_value_is_named():
    y = static.nn.fc(x := static.data("x", [1, 2]), 1)
    with pytest.raises(ValueError, match=r"fc_0\.w_0.*startup"):
        paddle.to_fx(static.default_main_program(), [x], [y])
    with pytest.raises(TypeError, match="feeds and fetches"):
        paddle.to_fx(static.default_main_program())


HOSTILE = [
    "self",
    "torch",
    "lambda",
    "storage",
    "forward",
    "training",
    "graph",
    "inf",
    "x\n",
    "1",
    "a.b",
    "_",
]
HOSTILE += [
    "paddle_compat_fx_scale",
    "# COUNTER: 1",
    "');raise SystemExit#",
    '"""',
    "*x",
    "\0",
    "x_" + "9" * 5000,
]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(HOSTILE) | st.text(min_size=1), min_size=4, max_size=4, unique=True))
def test_names_and_attributes_stay_text(names):
    x, weight, result, text = names
    program, scope = static.Program(), static.Scope()
    block = program.global_block()
    with state.changed(static=True), static.scope_guard(scope):
        for name in (x, weight, result):
            block.create_var(name=name, shape=[1], dtype="float32", persistable=name != x)
        block.append_op("elementwise_add", {"X": x, "Y": weight}, {"Out": result})
        block.append_op("scale", {"X": result}, {"Out": weight}, {"scale": 2.0})
        block.append_op(
            "print", {"In": weight}, {"Out": result}, {"message": text, "print_phase": "BACKWARD"}
        )
        scope.store(weight, torch.ones(1))
        assert static.Executor().run(program, {x: np.ones(1, "float32")}, [result]) == [4]
        module = reloaded(paddle.to_fx(program, [x], [result]))
    assert [module(on_device([1.0])).item() for _ in range(2)] == [10, 22]
