"""Both sides are paddle_compat here, in forked processes with different seeds. `FAULT` is set on one of them."""

import dataclasses
import functools
import gc
import importlib
import json
import multiprocessing
import os
import re
import sys
import textwrap
from html.parser import HTMLParser

import pytest
import torch

import paddle_compat as paddle
from paddle_compat._ops import load_all
from paddle_compat.migrate import cli
from paddle_compat.migrate.diff import page, summary
from paddle_compat.migrate.diff.comparison import Comparison, read_checks
from paddle_compat.migrate.diff.replay import Replaying
from paddle_compat.migrate.diff.watch import tape

DYGRAPH = """
import os, numpy as np, paddle
from paddle import nn
FAULT = os.environ["FAULT"]

class Steeper(paddle.autograd.PyLayer):
    forward = staticmethod(lambda ctx, x: x * 1)
    backward = staticmethod(lambda ctx, g: g * (1.01 if FAULT == "gradient" else 1))

class Odd(nn.Layer):
    def forward(self, x):
        x = x.detach() if FAULT == "cut" else Steeper.apply(x)
        return x.tanh() * (1.001 if FAULT == "output" else 1)

class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.first = nn.Sequential(nn.Linear(4, 6), nn.BatchNorm1D(6), nn.Dropout(0.5))
        self.add_sublayer("<odd>", Odd())
        self.last = nn.Linear(6, 1)

    def forward(self, x):
        x = self.first(x)
        y = x + getattr(self, "<odd>")(x)  # the odd line
        if FAULT == "extra":
            self.last(y)
        assert FAULT != "crash", "planted"
        return self.last(y * (2 if FAULT == "between" else 1))

net = Net()
optimizer = paddle.optimizer.Adam(0.011 if FAULT == "rate" else 0.01, parameters=net.parameters())
data = paddle.io.TensorDataset([paddle.randn([64, 4]), paddle.to_tensor(np.random.default_rng().random((64, 1), "f"))])
for x, y in paddle.io.DataLoader(data, batch_size=8, shuffle=True):
    loss = ((net(x + paddle.rand([4])) - y) ** 2).mean() + (FAULT == "loss")
    loss.backward()
    optimizer.step()
    optimizer.clear_grad()
"""
STATIC = """
import os, numpy as np, paddle.fluid as fluid
FAULT = os.environ["FAULT"]
x = fluid.data("x", [None, 4])
hidden = fluid.layers.dropout(fluid.layers.batch_norm(fluid.layers.fc(x, 6)), 0.5)
hidden = fluid.layers.scale(hidden, 1.001 if FAULT == "output" else 1.0)  # the odd line
loss = fluid.layers.mean(fluid.layers.square(fluid.layers.fc(hidden, 1, name="last")))
fluid.optimizer.Adam(0.011 if FAULT == "rate" else 0.01).minimize(loss)
executor = fluid.Executor()
executor.run(fluid.default_startup_program())
for _ in range(8):
    batch = np.frombuffer(os.urandom(32), "u1").reshape(8, 4).astype("f")
    (value,) = executor.run(feed={"x": batch}, fetch_list=[loss])
    assert isinstance(value, np.ndarray)
"""


def side(make_tape, script, result, seed, fault):
    def run():
        from paddle_compat.migrate.diff.watch.script import watch

        gc.disable()  # A collection would copy all of the parent's memory.
        torch.set_num_threads(1)
        paddle.seed(seed)
        os.environ["FAULT"] = fault
        watch(make_tape(), [str(script)], str(result))

    process = multiprocessing.get_context("fork").Process(target=run)
    process.start()
    process.join()
    return json.loads(result.read_text())


@pytest.fixture(scope="module")
def compare(tmp_path_factory):
    records = {}
    for name in "fluid.layers fluid.optimizer io optimizer distribution hapi jit static.nn autograd".split():
        importlib.import_module(f"paddle.{name}")  # Once, and not in every child.
    load_all()

    @functools.cache
    def run(source, fault="", steps=2):
        if source not in records:
            folder = tmp_path_factory.mktemp("record")
            (folder / "train.py").write_text(textwrap.dedent(source))
            recorded = side(
                lambda: tape.Recording(folder, 2, 5), folder / "train.py", folder / tape.INDEX, 1, ""
            )
            assert not recorded["error"]
            records[source] = folder, recorded
        folder, theirs = records[source]
        ours = side(
            lambda: Replaying(folder, steps, steps or 5), folder / "train.py", folder / "ours", 2, fault
        )
        checks = read_checks(theirs, ours, 1e-4) if steps else []
        return Comparison(
            "<b>.py", "2.6.2", "2.6", 1e-4, checks, theirs["losses"], ours["losses"], ours["error"]
        )

    return run


@pytest.mark.parametrize("source", [DYGRAPH, STATIC], ids=["dygraph", "static"])
@pytest.mark.forks
def test_it_is_quiet_without_a_fault_whatever_the_seeds(compare, source):
    comparison = compare(source)
    assert summary.headline(comparison) == "No layer departs from Paddle"
    assert {check.column for check in comparison.checks} == {"output", "gradient", "update"}
    alone = compare(source, steps=0)
    assert alone.our_losses == alone.their_losses and len(alone.our_losses) == 5


@pytest.mark.parametrize(
    ("source", "fault", "culprit", "line"),
    [
        (DYGRAPH, "output", "output of Net.<odd> (Odd)", "the odd line"),
        (DYGRAPH, "gradient", "gradient of Net.<odd> (Odd)", "the odd line"),
        (DYGRAPH, "cut", "gradient of Net.<odd> (Odd)", "the odd line"),
        (DYGRAPH, "between", "output of Net", "return self.last"),
        (DYGRAPH, "loss", "output of the script's own code", "loss.backward()"),
        (DYGRAPH, "rate", "update of Net.first.0 (Linear)", "self.first = "),
        (STATIC, "output", "output of scale#1", "the odd line"),
        (STATIC, "rate", "update of fc#1", "fluid.layers.fc(x, 6)"),
    ],
    ids=lambda value: value[:20],
)
@pytest.mark.forks
def test_a_planted_fault_is_laid_to_its_layer(compare, source, fault, culprit, line):
    lines = summary.as_lines(compare(source, fault))
    assert lines[0] == f"First departure: the {culprit}, in step 1."
    assert line in lines[2]


CANCELLING = """
import os, paddle
conv, norm = paddle.nn.Conv2D(1, 2, 1), paddle.nn.BatchNorm2D(2)
conv.weight.stop_gradient = True
scale = 1 + 0.05 * (os.environ["FAULT"] == "gradient")
conv.bias.register_hook(lambda g: g + 1e-7 * bool(os.environ["FAULT"]))
norm.weight.register_hook(lambda g: g * scale)
for _ in range(2):
    (norm(conv(paddle.rand([4, 1, 64, 64]))) ** 4).mean().backward()
    conv.clear_gradients()
"""


@pytest.mark.forks
def test_rounding_in_a_sum_that_cancels_is_no_departure(compare):
    assert not compare(CANCELLING, "rounding").departures()
    assert [check.call.kind for check in compare(CANCELLING, "gradient").departures()] == ["BatchNorm2D"]


@pytest.mark.forks
def test_the_layers_after_a_fault_are_not_blamed(compare):
    for fault in ("output", "gradient"):
        assert [check.culprit.layer for check in compare(DYGRAPH, fault).departures()] == ["Net.<odd>"]


@pytest.mark.forks
def test_other_control_flow_and_a_crash(compare):
    assert any(check.detail == "is made only here" for check in compare(DYGRAPH, "extra").checks)
    lines = summary.as_lines(compare(DYGRAPH, "crash"))
    assert lines[0] == "The script failed here, and not on Paddle." and "AssertionError: planted" in lines


@pytest.mark.forks
def test_a_traced_function_starts_from_the_same_weights(compare):
    source = (
        "import paddle\nnet = paddle.nn.Linear(2, 2)\nstep = paddle.jit.to_static(lambda x: net(x).sum())\n"
    )
    comparison = compare(source + "step(paddle.rand([1, 2])).backward()")
    assert [(check.role, check.error) for check in comparison.checks] == [
        ("loss", 0)
    ] and not comparison.crash


@pytest.mark.forks
def test_a_record_that_grows_too_large_stops_both_sides_at_the_same_call(compare, monkeypatch):
    monkeypatch.setattr(tape, "LIMIT", 50_000)
    comparison = compare(
        "import paddle\nlayer = paddle.nn.Linear(2, 2)\nwhile True: layer(paddle.rand([1, 2]))"
    )
    assert comparison.checks and not comparison.departures() and not comparison.crash


@pytest.mark.forks
def test_the_page_stands_alone_and_keeps_names_as_text(compare):
    losses = [1.0, float("nan"), 0.5, float("inf"), 0.25]
    comparison = dataclasses.replace(compare(DYGRAPH, "gradient"), our_losses=losses)
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attrs: tags.append((tag, dict(attrs)))
    html = page.as_html(comparison)
    parser.feed(html)
    assert not {"odd", "script", "link", "img"} & {tag for tag, _ in tags} and "http" not in html
    curves = {attrs["class"]: re.findall("[ML]", attrs["d"]) for tag, attrs in tags if tag == "path"}
    assert curves == {"theirs": list("MLLLL"), "ours": list("MMM")}
    (row,) = (attrs["id"] for tag, attrs in tags if tag == "tr" and attrs.get("class") == "bad")
    assert ("a", {"href": f"#{row}"}) in tags


@pytest.mark.parametrize(
    ("python", "message"),
    [(sys.executable, "doesn't import a real Paddle"), ("/no/python", "can't be started")],
)
def test_the_other_side_must_be_a_real_paddle(tmp_path, monkeypatch, capsys, python, message):
    (tmp_path / "paddle.py").write_text("__version__ = '2.6.2'")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(SystemExit, match="2"):
        cli.main(["diff", __file__, "--against", python, "--", "--epochs", "1"])
    assert message in capsys.readouterr().err
