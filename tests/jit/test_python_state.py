"""From 2.6, `to_static` follows Python values and repeats side effects. Before, it freezes them."""

import itertools
import os
import random
import sys
import time
from collections import deque
from dataclasses import dataclass
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import paddle_compat as paddle
from paddle_compat import fluid, nn
from paddle_compat.jit import to_static
from paddle_compat.static import InputSpec

GLOBAL = 1
config = ModuleType("config")
config.scale = 1


@dataclass(slots=True)
class Slotted:
    scale: int = 1


def helper(x):
    return x * GLOBAL * config.scale


def product():
    """A layer that multiplies by a factor of each kind, and a way to set each."""
    enclosed = 1

    class Base(nn.Layer):
        SHARED = 1

    class Product(Base):
        def __init__(self):
            super().__init__()
            self.plain, self.table, self.items = 1, {"scale": 1}, [(1,)]
            self.options, self.slotted = SimpleNamespace(scale=1), Slotted()
            self.tensor, self.array = paddle.ones([1]), np.ones(1, "float32")
            self.inner, self.replaced = nn.LeakyReLU(1.0), nn.LeakyReLU(1.0)
            self.schedule = paddle.optimizer.lr.LambdaDecay(1.0, lambda epoch: epoch or 1)

        def forward(self, x):
            x = helper(x) * self.plain * self.table["scale"] * self.items[0][0] * self.options.scale
            x = x * self.slotted.scale * self.tensor * paddle.to_tensor(self.array) * self.schedule.last_lr
            return -self.inner(self.replaced(-x)) * self.SHARED * enclosed

    def enclose(value):
        nonlocal enclosed
        enclosed = value

    layer = Product()
    return layer, {
        "attribute": lambda k: setattr(layer, "plain", k),
        "dict": lambda k: layer.table.update(scale=k),
        "list": lambda k: layer.items.insert(0, (k,)),
        "namespace": lambda k: setattr(layer.options, "scale", k),
        "slot": lambda k: setattr(layer.slotted, "scale", k),
        "tensor": lambda k: setattr(layer, "tensor", paddle.full([1], k)),
        "array": layer.array.fill,
        "option of a sublayer": lambda k: setattr(layer.inner, "_negative_slope", float(k)),
        "sublayer": lambda k: setattr(layer, "replaced", nn.LeakyReLU(float(k))),
        "schedule": layer.schedule.step,
        "class": lambda k: setattr(Product, "SHARED", k),
        "closure": enclose,
        "global": lambda k: globals().update(GLOBAL=k),
        "module": lambda k: setattr(config, "scale", k),
    }


KINDS = list(product()[1])


def reset():
    sys.modules[__name__].GLOBAL = config.scale = 1


@pytest.fixture(autouse=True)
def fresh_globals():
    reset()


def run(function):
    return function(paddle.ones([1])).item()


@pytest.mark.parametrize("kind", KINDS)
def test_a_changed_value_is_followed(kind):
    layer, setters = product()
    assert run(to_static(layer)) == 1
    setters[kind](3)
    assert run(layer) == 3


@given(st.lists(st.tuples(st.sampled_from(KINDS), st.integers(1, 3)), max_size=10))
def test_any_changes_give_dygraphs_values(changes):
    reset()
    layer, setters = product()
    converted = to_static(layer.forward)
    for kind, value in changes:
        setters[kind](value)
        assert run(converted) == run(layer)


class Counter(nn.Layer):
    def __init__(self):
        super().__init__()
        self.calls = 0

    def forward(self, x):
        self.calls += 1
        return x * self.calls


@pytest.mark.parametrize(
    ("api", "convert", "expected"),
    [
        ("2.5", to_static, [1, 1, 1]),
        ("2.6", to_static, [1, 2, 3]),
        ("3.3", to_static, [1, 2, 3]),
        ("2.6", to_static(full_graph=True), [1, 1, 1]),
        ("2.6", fluid.dygraph.declarative, [1, 1, 1]),
    ],
)
def test_side_effects_repeat_as_in_each_release(level, api, convert, expected):
    level(api)
    layer = convert(Counter())
    assert [run(layer) for _ in range(3)] == expected
    assert layer.calls == expected[-1]


def test_containers_get_each_calls_tensors_once():
    history, recent, seen, passed = [], deque(maxlen=2), set(), {"calls": 0}
    holder = SimpleNamespace()

    @to_static
    def record(x, counts):
        history.append(x * 2)
        recent.append(x)
        seen.add(len(seen))
        counts["calls"] += 1
        holder.last = x + 1
        return x

    lasts = []
    for value in (1.0, 2.0, 3.0):
        record(paddle.to_tensor(value), passed)
        lasts.append(holder.last)
    assert [[x.item() for x in xs] for xs in (history, recent, lasts)] == [[2, 4, 6], [2, 3], [2, 3, 4]]
    assert (seen, passed) == ({0, 1, 2}, {"calls": 3})


def test_a_layer_made_at_the_first_call_is_made_once_and_trains():
    class Lazy(nn.Layer):
        def forward(self, x):
            if not hasattr(self, "head"):
                self.head = nn.Linear(x.shape[-1], 1)
            return self.head(x)

    layer = to_static(Lazy())
    for _ in range(2):
        layer(paddle.ones([1, 2])).backward()
    assert [p.grad.flatten().tolist() for p in layer.parameters()] == [[2, 2], [2]]


@pytest.mark.parametrize("source", ["python", "numpy", "generator"])
def test_random_numbers_are_those_that_plain_code_draws(source):
    def draws(convert):
        random.seed(0)
        np.random.seed(0)
        draw = {
            "python": random.random,
            "numpy": np.random.rand,
            "generator": np.random.default_rng(0).random,
        }
        scaled = convert(lambda x: x * draw[source]())
        return [run(scaled) for _ in range(3)]

    assert draws(to_static) == draws(lambda function: function)


def test_the_clock_is_read_at_each_call():
    now = to_static(lambda: time.perf_counter_ns())
    assert now() < now()


def test_an_iterator_gives_each_item_once():
    numbers = itertools.count(1)
    scaled = to_static(lambda x: x * next(numbers))
    assert [run(scaled) for _ in range(3)] == [1, 2, 3]


def test_the_grad_mode_and_the_default_type_are_followed():
    scaled = to_static(lambda x: x * (2 if paddle.is_grad_enabled() else 3))
    with paddle.no_grad():
        assert run(scaled) == 3
    assert run(scaled) == 2
    ones = to_static(lambda: paddle.ones([1]))
    assert ones().dtype == paddle.float32
    paddle.set_default_dtype("float64")
    assert ones().dtype == paddle.float64


def test_values_read_from_tensors_are_pythons():
    whiten, share = to_static(lambda x: x / x.numpy().std()), to_static(lambda x: (x / x.sum().item()).max())
    np.testing.assert_allclose(
        whiten(paddle.to_tensor([1.0, 3.0, 7.0])), [0.400892, 1.202675, 2.806243], 1e-5
    )
    share(x := paddle.to_tensor([1.0, 3.0], stop_gradient=False)).backward()
    assert x.grad.tolist() == [0, 0.25]


def test_only_the_branch_that_is_taken_acts(monkeypatch):
    @to_static
    def checked(x):
        if x.sum() < 0:
            raise ValueError("negative")
        return x * int(os.environ["GAIN"])

    for gain in (2, 3):
        monkeypatch.setenv("GAIN", str(gain))
        assert run(checked) == gain
    with pytest.raises(ValueError, match="negative"):
        checked(-paddle.ones([1]))


def test_paddles_switch_asks_for_whole_programs(monkeypatch):
    monkeypatch.setenv("ENABLE_FALL_BACK", "False")
    layer = to_static(Counter())
    assert [run(layer), run(layer)] == [1, 1]


def test_a_program_is_made_for_the_last_call_when_it_is_asked_for():
    double = to_static(lambda x: x * 2)
    for size in (2, 3):
        double(paddle.ones([size]))
        assert double.inputs[0].shape == double.outputs[0].shape == (size,)


@pytest.mark.parametrize("spec", [None, [InputSpec([1])]])
def test_the_saved_model_has_the_values_at_saving(tmp_path, spec):
    layer, setters = product()
    run(to_static(layer))
    setters["attribute"](5)
    paddle.jit.save(layer, tmp_path / "model", spec)
    assert run(paddle.jit.load(tmp_path / "model")) == 5


@pytest.mark.parametrize("chosen", [lambda f: f.outputs, lambda f: f(paddle.ones([1]))])
def test_results_of_a_trace_or_a_call_choose_what_is_saved(tmp_path, chosen):
    function = to_static(lambda x: (x * 2, x * 3), [InputSpec([1])])
    paddle.jit.save(function, tmp_path / "model", output_spec=[chosen(function)[1]])
    assert run(paddle.jit.load(tmp_path / "model")) == 3


def cinn():
    strategy = paddle.static.BuildStrategy()
    strategy.build_cinn_pass = True
    return strategy


def through_numpy(x):
    return paddle.to_tensor(np.ones((x * 2).numpy()))


def test_code_that_cant_be_traced_falls_back_with_cinn(tmp_path):
    function = to_static(through_numpy, build_strategy=cinn(), full_graph=True)
    with pytest.warns(UserWarning, match="as dygraph code") as warned:
        assert [function(paddle.to_tensor([n])).shape for n in (1, 2)] == [[2], [4]]
    assert len(warned) == 1
    with pytest.raises(RuntimeError, match="has no program"):
        paddle.jit.save(function, tmp_path / "model")


def test_otherwise_it_is_an_error_once_a_program_is_needed(tmp_path):
    assert (function := to_static(through_numpy))(paddle.to_tensor([1])).shape == [2]
    with pytest.raises(TypeError, match="has no value"):
        paddle.jit.save(function, tmp_path / "model")
    with pytest.raises(TypeError, match="has no value"):
        to_static(through_numpy, full_graph=True)(paddle.to_tensor([1]))
