"""Reading a value waits for a GPU, so a step may read from the device once at most."""

import numpy as np
import pytest
import torch
from both_routes import plain_routes

import paddle_compat as paddle
from paddle_compat import nn, optimizer
from paddle_compat._core.place import CPUPlace, on_place

NAMES = "SGD Momentum Adam AdamW Adamax Adagrad Adadelta RMSProp Lamb NAdam RAdam ASGD Rprop".split()
CLIPS = [nn.ClipGradByGlobalNorm, nn.ClipGradByNorm, nn.ClipGradByValue]


@pytest.fixture
def reads(monkeypatch):
    found = []

    def counting(read):
        return lambda x: found.append(x.shape) or read(x)

    for name in "item tolist __bool__ __int__ __float__".split():
        monkeypatch.setattr(torch.Tensor, name, counting(getattr(torch.Tensor, name)))
    with plain_routes():  # As on a GPU. A CPU's own route reads each number where it is.
        yield found


def model():
    return nn.Sequential(*(nn.Linear(2, 2, paddle.ParamAttr(learning_rate=rate)) for rate in (1.0, 2.0, 0.5)))


def reads_in_a_static_step(reads, made):
    made.minimize(model()(paddle.static.data("x", [1, 2])).sum())
    executor, feed = paddle.static.Executor(), {"x": np.ones((1, 2), "float32")}
    executor.run(paddle.static.default_startup_program())
    executor.run(feed=feed)
    reads.clear()
    executor.run(feed=feed)
    return len(reads)


@pytest.mark.parametrize("name", NAMES)
def test_a_static_step_reads_once(name, static, reads):
    clip = CLIPS[NAMES.index(name) % 3](1.0)
    assert reads_in_a_static_step(reads, getattr(optimizer, name)(0.1, grad_clip=clip)) == (name != "Rprop")


def test_a_static_step_with_loss_scaling_reads_once(static, virtual_gpus, reads):
    made = optimizer.Adam(optimizer.lr.StepDecay(0.1, 2), beta1=paddle.full([1], 0.9))
    assert reads_in_a_static_step(reads, paddle.static.amp.decorate(made)) == 1


def test_a_static_lookahead_step_reads_once(static, reads):
    assert reads_in_a_static_step(reads, paddle.incubate.LookAhead(optimizer.Adam(0.1))) == 1


@pytest.mark.parametrize("name", [*NAMES, "ModelAverage"])
def test_a_dygraph_step_reads_nothing_from_the_device(name, monkeypatch):
    """A meta tensor stands in for a GPU's, and raises if it is read."""
    place = CPUPlace()
    place.device = torch.device("meta")
    parameters = model().parameters()
    for parameter in parameters:
        parameter._t = torch.nn.Parameter(parameter._t.to("meta"))
        parameter._t.grad = torch.ones_like(parameter._t)
    monkeypatch.setattr(type(parameters[0]), "place", place)
    if name == "ModelAverage":
        made = paddle.incubate.ModelAverage(0.1, parameters)
    else:
        made = getattr(optimizer, name)(
            0.1, parameters=parameters, grad_clip=CLIPS[NAMES.index(name) % 3](1.0)
        )
    with on_place(place):
        made.step()
        made.step()
    state = [value._t for value in made.state_dict().values()]
    assert all(x.is_meta for x in state if x.numel() > 1)


@pytest.mark.parametrize("value", [1.0, float("inf")])
def test_a_scaler_reads_once(value, virtual_gpus, reads):
    layer, scaler = model(), paddle.amp.GradScaler(init_loss_scaling=4.0)
    made = optimizer.SGD(0.1, layer.parameters())
    made.step = lambda: None
    scaler.scale(layer(paddle.full([1, 2], value)).sum()).backward()
    reads.clear()
    scaler.step(made)
    scaler.update()
    assert len(reads) == 1
    assert scaler.state_dict()["scale"] == (4 if value == 1 else 2)
