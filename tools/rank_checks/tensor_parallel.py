"""Dygraph tensor and sequence parallelism, alone and with replicas."""

from typing import Any

import numpy as np

import paddle_compat as paddle
from paddle_compat import distributed, nn
from paddle_compat.distributed import fleet
from paddle_compat.distributed.experts import global_gather, global_scatter
from paddle_compat.distributed.fleet import meta_parallel as mp
from paddle_compat.distributed.fleet.meta_parallel import split_ops
from paddle_compat.distributed.fleet.utils import sequence_parallel_utils as sequence

from .comparison import Run, adamw, assert_same, mean_over_ranks, train, train_alone
from .hybrid_job import SplitParts, job_parts, replica, start, whole_weights
from .registry import check
from .transformer import Transformer


def compare(tied: bool = False, **degrees: int) -> str:
    start(**degrees)
    model = fleet.distributed_model(Transformer(job_parts(), tied))
    losses = train(model, fleet.distributed_optimizer(adamw(model.parameters())), *replica())
    return assert_same(Run(mean_over_ranks(losses), whole_weights(model)), train_alone(tied=tied))


@check(plain=(False,), tied=(True,))
def training(tied: bool) -> str:
    return compare(tied, mp_degree=2)


@check(ranks=4)
def with_data() -> str:
    return compare(dp_degree=2, mp_degree=2)


@check(ranks=4)
def with_sharding() -> str:
    return compare(sharding_degree=2, mp_degree=2)


def _same_on_all_ranks(value: Any) -> bool:
    distributed.all_gather(parts := list[Any](), value)
    return all(np.array_equal(part.numpy(), value.numpy()) for part in parts)


@check()
def whole_inputs_and_outputs() -> None:
    """The layers' default forms. The first rank's input replaces the others', even of another shape."""
    hcg = start(mp_degree=2)
    layers = nn.Sequential(mp.ColumnParallelLinear(3, 4, has_bias=True), mp.RowParallelLinear(4, 5))
    assert not _same_on_all_ranks(layers[0].weight)
    x = paddle.full([2 + hcg.get_model_parallel_rank(), 3], 1.0 + hcg.get_model_parallel_rank())
    x.stop_gradient = False
    result = fleet.distributed_model(layers)(x)
    result.sum().backward()
    weights = whole_weights(layers)
    product = weights[layers[0].weight.name] @ weights[layers[1].weight.name]
    np.testing.assert_allclose(result.numpy(), np.ones((2, 3)) @ product, atol=1e-6)
    np.testing.assert_allclose(x.grad.numpy(), np.ones((2, 5)) @ product.T, atol=1e-6)


@check()
def random_streams() -> None:
    start(mp_degree=2)
    x = paddle.ones([200])
    x.stop_gradient = False

    def own_dropout(value: Any) -> Any:
        with mp.get_rng_state_tracker().rng_state():
            return nn.functional.dropout(value)

    first, second = fleet.utils.recompute(own_dropout, x), own_dropout(x)
    first.sum().backward()
    np.testing.assert_array_equal(x.grad.numpy(), first.numpy())
    assert not _same_on_all_ranks(first) and _same_on_all_ranks(nn.functional.dropout(x))
    assert not np.array_equal(own_dropout(x).numpy(), second.numpy())


class _SequenceParts(SplitParts):
    column_layer, row_layer = sequence.ColumnSequenceParallelLinear, sequence.RowSequenceParallelLinear


@check()
def sequence_parallel() -> str:
    """This model's first axis is the batch, which the layers split as they would a sequence."""
    start(mp_degree=2)
    model = Transformer(_SequenceParts())
    model.embeddings.register_forward_post_hook(lambda _, __, x: sequence.ScatterOp.apply(x))
    model.blocks[0].register_forward_post_hook(lambda _, __, x: sequence.scatter(sequence.GatherOp.apply(x)))
    for parameter in model.parameters():
        if "norm" in parameter.name:
            sequence.mark_as_sequence_parallel_parameter(parameter)
    sequence.register_sequence_parallel_allreduce_hooks(model, 1, False)
    losses = train(fleet.distributed_model(model), fleet.distributed_optimizer(adamw(model.parameters())))
    return assert_same(Run(losses, whole_weights(model)), train_alone())


@check()
def segments() -> str:
    """With a `sep_degree`, each rank's loss is a term of the sum, so gradients are summed."""
    hcg, model = start(sep_degree=2), Transformer()
    model.register_forward_post_hook(lambda _, __, loss: loss / 2)
    optimizer = fleet.distributed_optimizer(adamw(model.parameters()))
    losses = train(fleet.distributed_model(model), optimizer, hcg.get_sep_parallel_rank(), 2)
    return assert_same(Run([2 * x for x in mean_over_ranks(losses)], whole_weights(model)), train_alone())


@check()
def experts() -> None:
    """Each of two ranks has two experts. A row's value is ten times its rank, plus its expert's number."""
    distributed.init_parallel_env()
    rank, counts = distributed.get_rank(), np.array([[2, 1, 0, 1], [1, 2, 2, 0]])
    rows = paddle.to_tensor(np.repeat(np.arange(4.0) + 10 * rank, counts[rank])[:, None], stop_gradient=False)
    sent, received = (
        paddle.to_tensor(counts[rank]),
        paddle.to_tensor(counts[:, 2 * rank : 2 * rank + 2].ravel()),
    )
    gathered = global_scatter(rows, sent, received)
    assert gathered is not None
    assert gathered.flatten().tolist() == [[0, 0, 10, 1, 11, 11], [12, 12, 3]][rank]
    back = global_gather(gathered * gathered, sent, received)
    assert back is not None
    back.sum().backward()
    assert (back.tolist(), rows.grad.tolist()) == ((rows * rows).tolist(), (2 * rows).tolist())


@check()
def overlapped_products() -> None:
    start(mp_degree=2)
    group = fleet.get_hybrid_communicate_group().get_model_parallel_group()
    weight = paddle.full([2, 1], group.rank + 1.0)
    for product, rows in ((split_ops.InnerOverlapLinear, 1), (sequence.SPInnerOverlapLinear, 2)):
        x, bias = (paddle.to_tensor(values, stop_gradient=False) for values in ([[1.0, 2.0]], [4.0]))
        out = product.apply(x, weight, split_ops.MPScale.apply(bias, 2), False, False, False, group)
        out.sum().backward()
        assert out.tolist() == [[3 * (group.rank + 1) + 2]] * rows
        assert (x.grad.tolist(), bias.grad.tolist()) == ([[3, 3]], [rows])
