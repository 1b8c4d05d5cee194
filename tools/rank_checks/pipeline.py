"""Dygraph pipelines, alone and with other kinds of parallelism."""

import copy
from typing import Any

import numpy as np

import paddle_compat as paddle
from paddle_compat import nn
from paddle_compat.distributed import fleet
from paddle_compat.distributed.fleet import meta_parallel as mp

from .comparison import Run, adamw, assert_same, mean_over_ranks, train_alone
from .hybrid_job import pipeline_model, start, train_pipeline, whole_weights
from .registry import check


def compare(tied: bool, options: dict[str, Any], micro_batches: int = 4, **settings: Any) -> str:
    start(micro_batches, **{"pp_degree": 2, **settings})
    model = fleet.distributed_model(pipeline_model(tied, **options))
    losses = train_pipeline(model, fleet.distributed_optimizer(adamw(model.parameters())))
    return assert_same(Run(mean_over_ranks(losses), whole_weights(model)), train_alone(tied=tied))


@check(plain=(False,), shared_weights=(True,))
def training(tied: bool) -> str:
    return compare(tied, {"seg_method": "layer:Block"})


@check()
def forward_then_backward() -> str:
    options = {"recompute_interval": 1, "recompute_ctx": {}}
    return compare(False, options, 2, mode="F-then-B", pp_configs={"delay_scale_loss": True})


@check()
def interleaved() -> str:
    return compare(True, {"num_virtual_pipeline_stages": 2}, 2)


@check(ranks=4, data=("dp_degree",), tensor=("mp_degree",), sharding=("sharding_degree",))
def with_other(degree: str) -> str:
    return compare(True, {}, 2, **{degree: 2})


@check(ranks=4)
def four_stages() -> str:
    return compare(True, {}, 2, pp_degree=4)


@check()
def alternates() -> None:
    """Under 1F1B, the first of two stages has the activations of at most two micro-batches."""
    hcg, events = start(4, pp_degree=2), list[str]()

    def note(x: Any) -> Any:
        events.append("F")
        x.register_hook(lambda _: events.append("B"))
        return x

    layers = [nn.Linear(2, 2), note, nn.Linear(2, 2), note]
    model = fleet.distributed_model(mp.PipelineLayer(layers, 2, loss_fn=lambda x, _: x.mean()))
    for _ in range(2):
        events.clear()
        model.forward_backward_pipeline([paddle.ones([8, 2]), None])
    assert "".join(events) == ("FFBFBFBB", "FBFBFBFB")[hcg.get_stage_id()], events


class _Masked(nn.Layer):
    """Passes on a mask and a None, and has running statistics."""

    def __init__(self) -> None:
        super().__init__()
        self.linear, self.norm = nn.Linear(3, 3, bias_attr=False), nn.BatchNorm1D(3)

    def forward(self, given: Any) -> Any:
        x, mask, nothing = given
        return self.norm(self.linear(x)) * mask.astype("float32"), mask, nothing


@check()
def nests_of_changing_shapes() -> None:
    """Also adds gradients up over two batches, and evaluates."""
    hcg = start(3, pp_degree=2)
    layers = [_Masked(), _Masked()]
    alone = nn.Sequential(*copy.deepcopy(layers))
    model = fleet.distributed_model(mp.PipelineLayer(layers, 2, loss_fn=lambda out, y: (out[0] * y).sum()))
    for sizes in ([4, 4, 4], [3, 5, 3]):
        xs, ys = ([paddle.randn([size, 3]) for size in sizes] for _ in range(2))
        data = [(xs, [x > -1 for x in xs], None), ys]
        loss = model.forward_backward_pipeline(data)
        order = sorted(range(3), key=lambda i: sizes.index(sizes[i]))
        wanted: Any = sum((alone((xs[i], xs[i] > -1, None))[0] * ys[i]).sum() for i in order) / 3
        wanted.backward()
        np.testing.assert_allclose(loss.numpy(), wanted.numpy(), atol=1e-5)
    own, twin = layers[hcg.get_stage_id()], alone[hcg.get_stage_id()]
    np.testing.assert_allclose(own.linear.weight.grad.numpy(), twin.linear.weight.grad.numpy(), atol=1e-4)
    np.testing.assert_allclose(own.norm._mean.numpy(), twin.norm._mean.numpy(), atol=1e-6)
    alone.eval()
    outputs = [alone((x, x > -1, None))[0] for x in xs]
    wanted = sum((out * y).sum() for out, y in zip(outputs, ys)) / 3
    np.testing.assert_allclose(model.eval_batch(data, compute_loss=True).numpy(), wanted.numpy(), atol=1e-5)
    for result, out in zip(model.eval_batch(data), outputs * hcg.get_stage_id(), strict=True):
        np.testing.assert_allclose(result[0].numpy(), out.numpy(), atol=1e-5)


@check()
def sparse_gradients() -> None:
    """The clip's norm spans the stages: here it is 5, of the gradients 3 and 4."""
    start(1, pp_degree=2)
    first = nn.Embedding(2, 1, sparse=True, weight_attr=nn.initializer.Constant(4.0))
    layers = [first, nn.Linear(1, 1, nn.initializer.Constant(3.0), False)]
    model = fleet.distributed_model(mp.PipelineLayer(layers, 2, loss_fn=lambda x, _: x.mean()))
    optimizer = paddle.optimizer.SGD(1.0, model.parameters(), grad_clip=nn.ClipGradByGlobalNorm(1.0))
    model.train_batch([paddle.zeros([8], "int64"), None], fleet.distributed_optimizer(optimizer))
    wanted = [[3.4], [4.0]] if model.is_pipeline_first_stage() else [[2.2]]
    np.testing.assert_allclose(model.parameters()[0].numpy(), wanted, 1e-6)
