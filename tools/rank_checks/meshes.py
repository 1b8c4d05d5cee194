"""Tensors on a ProcessMesh."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from typing import Any

import numpy as np

import paddle_compat as paddle
from paddle_compat import distributed, nn
from paddle_compat.distributed import Partial, ProcessMesh, Replicate, Shard, reshard, shard_tensor
from paddle_compat.distributed.auto_parallel.entries import allow_dtensors
from paddle_compat.nn import functional as F

from .comparison import Run, adamw, assert_same, train, train_alone, weights_of
from .registry import check
from .transformer import Transformer, batches


@contextmanager
def mesh_of(*shape: int) -> Iterator[Any]:
    """Leaves the next check an ordinary process."""
    with allow_dtensors():
        yield ProcessMesh(np.arange(np.prod(shape)).reshape(shape), ["data", "model"][: len(shape)])


def on_mesh(mesh: Any, splits_rows: bool, splits_layers: bool, model: Any = None) -> Any:
    """The transformer, with batches split along the mesh's first axis, and linear layers along its last."""

    def place(name: str, layer: Any, mesh: Any) -> None:
        if splits_layers and isinstance(layer, nn.Linear):
            last = Shard(0 if name.endswith(("mix", "down")) else 1)
            layer.weight = shard_tensor(layer.weight, mesh, [Replicate()] * (mesh.ndim - 1) + [last])

    def split(inputs: Any, mesh: Any) -> Any:
        return [shard_tensor(x, mesh, [Shard(0)]) for x in inputs]

    return distributed.shard_layer(model or Transformer(), mesh, place, split if splits_rows else None)


def _assert_split(x: Any) -> None:
    assert x.placements == [Shard(0)], "The ranks aren't sharing the work."


@check(data=(True, False), tensor=(False, True))
def training(splits_rows: bool, splits_layers: bool) -> str:
    with mesh_of(2) as mesh:
        model = on_mesh(mesh, splits_rows, splits_layers)
        optimizer = adamw(model.parameters())
        if splits_rows:
            optimizer = distributed.shard_optimizer(optimizer, distributed.ShardingStage1(mesh))
            model.blocks[1].register_forward_post_hook(lambda _, __, x: _assert_split(x))
            assert optimizer.state_dict()["words_moment1_0"]._local_shape == [10, 16]
        return assert_same(Run(train(model, optimizer), weights_of(model)), train_alone())


@check(ranks=4)
def data_and_tensor() -> str:
    with mesh_of(2, 2) as mesh:
        model = on_mesh(mesh, True, True)
        return assert_same(Run(train(model, adamw(model.parameters())), weights_of(model)), train_alone())


class _Logits(Transformer):
    """Only its batch is on the mesh. Its parameters are plain."""

    mesh: Any
    head: Any

    def loss(self, x: Any, labels: Any) -> Any:
        return self.head(self.norm(x))

    def forward(self, ids: Any, labels: Any = None) -> Any:
        return super().forward(shard_tensor(ids, self.mesh, [Shard(0)]), None)


@check()
def dist_model() -> str:
    with mesh_of(2) as _Logits.mesh:
        layer = _Logits()
        strategy = distributed.Strategy({"gradient_merge": {"enable": True, "k_steps": 2}})
        model, _ = distributed.to_static(layer, None, F.cross_entropy, adamw(layer.parameters()), strategy)
        losses = [
            np.mean([model(*half) for half in zip(np.split(x, 2), np.split(y, 2))]) for x, y in batches()
        ]
        model.predict()
        assert model(next(batches())[0])[0].shape == (8, 6, 20)
        return assert_same(Run(losses, weights_of(layer)), train_alone())


def _written(x: Any) -> Any:
    y, total = x * 2, paddle.zeros([3, 5])
    y[2, 1:] = x[0, :4]
    with paddle.no_grad():
        total.add_(x)
        (other := x * 1)[2] = 7.0
    return y[paddle.to_tensor([2, 0])] * (total * other)[1:]


PLACEMENTS = (Shard(0), Shard(1), Replicate(), Partial())
FUNCTIONS = (
    _written,
    lambda x: F.softmax(x @ x.T, 0) + paddle.ones([3]),
    lambda x: F.layer_norm(x, 5) * F.silu(x) / x.exp(),
    lambda x: paddle.concat(paddle.split(x.reshape([5, 3]), [2, 3])[::-1]).unsqueeze(0).flatten(1),
    lambda x: x.mean(0) + x.sum() + x.max(1, keepdim=True) + (x + 1).square().sqrt() ** 3,
    lambda x: paddle.sort(x)[1:, ::2].cumsum(0) + F.relu(x - 0.1)[0, 0],
    lambda x: F.conv2d(x[None, None], paddle.ones([1, 1, 2, 2])).astype("float64").astype("float32"),
)


@check()
def functions_and_gradients() -> None:
    """A value and its gradient don't depend on how it is placed, or moved, even in unequal parts."""
    data = np.random.RandomState(0).randn(3, 5).astype("float32")
    with mesh_of(2) as mesh:
        moves = [lambda x, to=to: reshard(x, mesh, [to]) if x.is_dist() else x for to in PLACEMENTS]
        for placement, function in product(PLACEMENTS, (*moves, *FUNCTIONS)):
            plain = paddle.to_tensor(data, stop_gradient=False)
            spread = shard_tensor(data, mesh, [placement], stop_gradient=False)
            assert (spread.placements, spread.process_mesh, spread.shape) == ([placement], mesh, [3, 5])
            wanted, found = function(plain), function(spread)
            for result in wanted, found:
                (result * paddle.arange(result.size, dtype="float32").reshape(result.shape)).sum().backward()
            np.testing.assert_allclose(found.numpy(), wanted.numpy(), 1e-5, 1e-5)
            np.testing.assert_allclose(spread.grad.numpy(), plain.grad.numpy(), 1e-4, 1e-4)
            total = spread.sum()
            np.testing.assert_allclose(
                [total.item(), float(total), spread.item(14)], [data.sum()] * 2 + [data[2, 4]], 1e-5
            )
            assert spread.tolist() == data.tolist() and repr(spread).count("[") == repr(plain).count("[")
            spread.set_value(data * 2)
            np.testing.assert_array_equal(distributed.unshard_dtensor(spread).numpy(), data * 2)


@check()
def convolution() -> None:
    """Each rank convolves its own rows, and batch normalization still sees them all."""
    with mesh_of(2) as mesh:
        plain = nn.Sequential(nn.Conv2D(1, 2, 2), nn.MaxPool2D(2), nn.BatchNorm2D(2), nn.Tanh())
        spread, x = distributed.shard_layer(copy.deepcopy(plain), mesh), paddle.randn([4, 1, 5, 5])
        for model, given in (plain, x), (spread, shard_tensor(x, mesh, [Shard(0)])):
            model(given).sum().backward()
            paddle.optimizer.Momentum(0.1, parameters=model.parameters(), weight_decay=0.1).step()
        for found, wanted in zip(spread.parameters(), plain.parameters()):
            np.testing.assert_allclose(found.numpy(), wanted.numpy(), atol=1e-5)
