"""Dygraph sharding and recompute: their results, and the memory that they save."""

from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import paddle_compat as paddle
from paddle_compat import distributed, nn
from paddle_compat._core.dtensors import local_part
from paddle_compat.distributed import fleet
from paddle_compat.distributed.sharding import group_sharded_parallel

from .comparison import Run, adamw, assert_same, mean_over_ranks, share, train, train_alone, weights_of
from .hybrid_job import job_parts, replica, start, whole_weights
from .memory import Meter
from .registry import check
from .transformer import Transformer, batches

LEVELS = {"stage1": ("os",), "stage2": ("os_g",), "stage3": ("p_g_os",)}


def sharded(level: str, model: Any, make_optimizer: Callable[[Any], Any] = adamw, **options: Any) -> Any:
    return group_sharded_parallel(model, make_optimizer(model.parameters()), level, **options)[:2]


@check(2, **LEVELS)
def training(level: str) -> str:
    model, optimizer = sharded(level, Transformer(tied=True), buffer_max_size=2000)
    losses = train(model, optimizer, distributed.get_rank(), 2)
    return assert_same(Run(mean_over_ranks(losses), weights_of(model)), train_alone(tied=True))


@check()
def with_fleet() -> str:
    start(sharding_degree=2)
    model = fleet.distributed_model(Transformer())
    losses = train(model, fleet.distributed_optimizer(adamw(model.parameters())), *replica())
    return assert_same(Run(mean_over_ranks(losses), weights_of(model)), train_alone())


@check(4, stage2=("os_g", "dp_degree"), stage3=("p_g_os", "dp_degree"), tensor=("os_g", "mp_degree"))
def with_other(level: str, degree: str) -> str:
    hcg = start(sharding_degree=2, **{degree: 2})
    groups = {"group": hcg.get_sharding_parallel_group(), "dp_group": hcg.get_data_parallel_group()}
    model, optimizer = sharded(level, Transformer(job_parts()), **groups)
    losses = train(model, optimizer, *replica())
    return assert_same(Run(mean_over_ranks(losses), whole_weights(model)), train_alone())


def _lamb(parameters: Any) -> Any:
    """Its rule, and this clip, need the norm of each whole tensor."""
    return paddle.optimizer.Lamb(0.02, epsilon=0.01, parameters=parameters, grad_clip=nn.ClipGradByNorm(0.1))


@check(2, stage2=("os_g",), stage3=("p_g_os",))
def accumulation(level: str) -> str:
    """Two backward passes for each update, with recompute, and an evaluation in between."""
    alone, inner = Transformer(), _recomputed(Transformer())
    losses, wanted = [], train(alone, _lamb(alone.parameters()), steps=slice(2))
    model, optimizer = sharded(level, inner, _lamb, exclude_layer=["LayerNorm"], buffer_max_size=2000)
    for batch in list(batches())[:2]:
        losses.append(0.0)
        for part in (distributed.get_rank(), distributed.get_rank() + 2):
            data = [paddle.to_tensor(share(array, part, 4)) for array in batch]
            (loss := model(*data) / 2).backward()
            losses[-1] += loss.item()
        with paddle.no_grad():
            model(*data)
        optimizer.step()
        if level == "p_g_os":
            model.get_all_parameters()
            assert not any(p.is_dist() for p in inner.parameters())
            inner.set_state_dict({key: value.numpy() for key, value in inner.state_dict().items()})
        optimizer.clear_grad()
    return assert_same(Run(mean_over_ranks(losses), weights_of(model)), Run(wanted, weights_of(alone)))


@check(2, stage1=("os",), stage2=("os_g",))
def unused_parameters(level: str) -> None:
    """Each rank uses one layer, and none uses the third, which weight decay must leave alone."""
    layers = nn.LayerList([nn.Linear(1, 1, nn.initializer.Constant(1.0), False) for _ in range(3)])
    _, optimizer = sharded(level, layers, lambda own: paddle.optimizer.SGD(1.0, own, weight_decay=0.25))
    layers[distributed.get_rank()](paddle.ones([1, 1])).backward()
    optimizer.step()
    assert [layer.weight.item() for layer in layers] == [0.25, 0.25, 1.0]


@check()
def running_statistics() -> None:
    model, _ = sharded("p_g_os", nn.Sequential(nn.BatchNorm1D(2)))
    model(paddle.ones([3, 2])).mean().backward()
    np.testing.assert_allclose(model.state_dict()["0._mean"].numpy(), [0.1, 0.1], 1e-6)


class _Result(OrderedDict[str, Any]):
    """As toolkits' models give: torch doesn't look inside it."""


class _Reporting(Transformer):
    def forward(self, ids: Any, labels: Any) -> Any:
        return _Result(loss=super().forward(ids, labels))


@check(2, stage3=(True,), data_parallel=(False,))
def own_result_class(is_sliced: bool) -> str:
    alone = Transformer()
    model: Any = _Reporting()
    wanted = Run(train(alone, adamw(alone.parameters()), steps=slice(2)), weights_of(alone))
    if is_sliced:
        model, optimizer = sharded("p_g_os", model)
    else:
        model, optimizer = paddle.DataParallel(model, find_unused_parameters=True), adamw(model.parameters())
    losses = train(lambda *batch: model(*batch)["loss"], optimizer, distributed.get_rank(), 2, slice(2))
    return assert_same(Run(mean_over_ranks(losses), weights_of(model)), wanted)


def _bytes(tensors: Any) -> int:
    storages = (local_part(x._t).untyped_storage() for x in tensors if x is not None)
    return sum({storage.data_ptr(): storage.nbytes() for storage in storages}.values())


def _memory_of(level: str | None) -> list[int]:
    """The bytes of the parameters, the gradients and AdamW's state, and the most that is alive in a step."""
    with Meter() as meter:
        model = nn.Sequential(*(nn.Linear(128, 128) for _ in range(8)))
        optimizer = adamw(model.parameters())
        if level:
            model, optimizer = sharded(level, model, buffer_max_size=2**16)
        for _ in range(2):
            meter.peak = 0
            model(paddle.ones([4, 128])).mean().backward()
            peak = meter.peak
            optimizer.step()
            optimizer.clear_grad()
    own = model.parameters()
    return [_bytes(own), _bytes(p.grad for p in own), _bytes(optimizer.state_dict().values()), peak]


@check()
def memory() -> str:
    rows = {level: _memory_of(level) for level in (None, "os", "os_g", "p_g_os")}
    for level, halved in ("os", 1), ("os_g", 2), ("p_g_os", 3):
        shares = np.divide(rows[level], rows[None])
        np.testing.assert_allclose(shares[:3], [1] * (3 - halved) + [0.5] * halved, atol=0.01)
        assert shares[3] < 1 - 0.08 * halved, rows
    distributed.all_gather_object(ranks := list[Any](), rows)
    return "KiB of parameters/gradients/state/peak: " + "; ".join(
        f"{level or 'alone'} " + " and ".join("/".join(str(x // 1024) for x in own[level]) for own in ranks)
        for level in rows
    )


def _recomputed(model: Any) -> Any:
    for block in model.blocks:
        block.forward = partial(fleet.utils.recompute, block.forward)
    return model


@check()
def recompute() -> str:
    kept = []
    for model in Transformer(), _recomputed(Transformer()):
        data = [paddle.to_tensor(array) for array in next(batches())]
        with Meter() as meter:
            loss = model(*data)
        kept.append(meter.alive())
        del loss
    assert kept[1] < kept[0] / 3, kept
    model = paddle.DataParallel(model)
    losses = train(model, adamw(model.parameters()), distributed.get_rank(), 2)
    agreement = assert_same(Run(mean_over_ranks(losses), weights_of(model)), train_alone())
    return f"{agreement}; the forward pass keeps {kept[1] // 1024} KiB, not {kept[0] // 1024}"


class _Follower(nn.Linear):
    """Moves its frozen weight in each pass, as a momentum encoder does."""

    def forward(self, x: Any) -> Any:
        self.weight.set_value(self.weight + 1)
        return super().forward(x)


@check(2)
def a_lost_write_is_refused() -> None:
    model = _Follower(1026, 1026)
    model.weight.stop_gradient = True
    try:
        sharded("p_g_os", model)[0](paddle.ones([1, 1026]))
    except NotImplementedError as error:
        assert "exclude_layer" in str(error)
    else:
        raise AssertionError("The write went unnoticed.")
