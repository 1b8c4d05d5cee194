"""Static jobs that are uneven, hand-built, evaluated or resumed."""

import shutil
import tempfile
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np

import paddle_compat as paddle
from paddle_compat import distributed, nn, static
from paddle_compat._core import unique_name
from paddle_compat._core.state import state
from paddle_compat.distributed import fleet
from paddle_compat.distributed.spawning import free_endpoints

from .comparison import TOLERANCE, Run, adamw, assert_same, share, train_alone
from .registry import check
from .static_job import Job
from .transformer import batches

SHARDING = {"sharding": True, "sharding_configs": {"sharding_degree": 2}}
PIPELINE = {"pipeline": True, "pipeline_configs": {"accumulate_steps": 2}}
X = np.random.RandomState(0).randn(4, 8, 4).astype("float32")


def _from_first_rank(value: Any) -> Any:
    distributed.broadcast_object_list(box := [value], 0)
    return box[0]


def _losses(network: Callable[[Any, Any], Any], options: dict[str, Any] | None) -> np.ndarray:
    """Each step's loss. Without options, in one process. Each rank has its own seed."""
    main, startup, scope, rank = static.Program(), static.Program(), static.Scope(), distributed.get_rank()
    is_pipeline = "pipeline" in (options or ())
    paddle.seed(rank if options else 0)
    with state.changed(static=True), static.program_guard(main, startup), unique_name.guard():
        loss = network(static.data("x", [None, 4]), static.device_guard if is_pipeline else nullcontext)
        optimizer, strategy = adamw(), fleet.DistributedStrategy()
        for name, value in (options or {}).items():
            setattr(strategy, name, value)
        if options:
            optimizer = fleet.init(is_collective=True).distributed_optimizer(optimizer, strategy)
        updates, _ = optimizer.minimize(loss)
    executor = static.Executor()
    executor.run(startup, scope=scope)
    feeds = [{"x": share(x, rank, 2) if options and not is_pipeline else x} for x in X]
    losses = [executor.run(main, feed, [loss, updates], scope=scope)[0] for feed in feeds]
    distributed.all_gather_object(everyone := list[Any](), losses)
    return np.mean([each for each in everyone if each[0] is not None], 0)


def _one_weight(x: Any, stage: Any) -> Any:
    """The second stage, or the second shard, has nothing to update."""
    with stage("gpu:0"):
        y = nn.Linear(4, 4, bias_attr=False)(x)
    with stage("gpu:1"):
        return (y - x).square().mean() * 9


def _shared(x: Any, stage: Any) -> Any:
    layer = nn.Linear(4, 4)
    with stage("gpu:0"):
        y = layer(x).tanh()
    with stage("gpu:1"):
        return (layer(y) - x).square().mean() * 9


def _looped(x: Any, stage: Any) -> Any:
    """A weight in a sub-block, a frozen one, and a sparse gradient."""
    first = nn.initializer.Assign(X[0, :4])
    layer, table = (
        nn.Linear(4, 4, first),
        nn.Embedding(2, 4, sparse=True, weight_attr=nn.initializer.Constant(0.5)),
    )
    frozen = nn.Linear(4, 4, paddle.ParamAttr(trainable=False))
    start = [paddle.zeros([1]), frozen(x) * table((x[:, 0] > 0).astype("int64"))]
    _, y = static.nn.while_loop(lambda i, y: i < 2, lambda i, y: [i + 1, layer(y).tanh()], start)
    return (y - x).square().mean()


def _normed(x: Any, stage: Any) -> Any:
    return (nn.BatchNorm1D(4)(nn.Linear(4, 4, bias_attr=False)(x)) - x).square().mean()


@check(
    idle_shard=(_one_weight, SHARDING),
    idle_stage=(_one_weight, PIPELINE),
    shared_by_stages=(_shared, PIPELINE),
    sharded_loop=(_looped, SHARDING),
    sync_batch_norm=(_normed, {"sync_batch_norm": True}),
)
def uneven(network: Any, options: dict[str, Any]) -> None:
    np.testing.assert_allclose(_losses(network, options), _losses(network, None), rtol=0, atol=TOLERANCE)


@check(shard=(SHARDING,), stage=(PIPELINE,))
def idle_under_amp(options: dict[str, Any]) -> None:
    """The first step overflows, on the rank that has the weight."""
    scaling = {"init_loss_scaling": 2.0**30, "decr_every_n_nan_or_inf": 1, "decr_ratio": 2.0**-24}
    amp = {"amp": True, "amp_configs": scaling}
    np.testing.assert_allclose(_losses(_one_weight, options | amp), _losses(_one_weight, amp), rtol=2e-3)


@check()
def split_layer_classes() -> None:
    """`fleet.meta_parallel`'s layers in a program, against the same layers left whole."""
    weights = np.random.RandomState(1).randn(3, 4, 4).astype("float32")

    def losses(count: int) -> list[Any]:
        strategy, layers = fleet.DistributedStrategy(), fleet.meta_parallel
        strategy.tensor_parallel, strategy.tensor_parallel_configs = True, {"tensor_parallel_degree": count}
        first = [
            np.split(w, count, axis)[distributed.get_rank() % count] for w, axis in zip(weights, (0, 0, 1))
        ]
        table, rows, columns = map(nn.initializer.Assign, first)
        programs = static.program_guard(static.Program(), static.Program())
        with state.changed(static=True), programs, static.scope_guard(static.Scope()):
            fleet.init(is_collective=True, strategy=strategy)
            ids = static.data("ids", [None, 1], "int64")
            x = layers.RowParallelLinear(4, 4, rows)(layers.VocabParallelEmbedding(4, 4, table)(ids[:, 0]))
            logits = layers.ColumnParallelLinear(4, 4, columns, True, gather_output=False)(x.tanh())
            loss = layers.ParallelCrossEntropy()(logits, ids).mean()
            fleet.distributed_optimizer(adamw()).minimize(loss)
            static.Executor().run(static.default_startup_program())
            return [
                static.Executor().run(feed={"ids": np.arange(4)[:, None]}, fetch_list=[loss])
                for _ in range(4)
            ]

    np.testing.assert_allclose(losses(2), losses(1), rtol=0, atol=TOLERANCE)


@check()
def sharded_test_program() -> None:
    job, batch = Job(shards=2).build(), next(batches())
    training, job.main = job.main, job.main.clone(for_test=True)
    losses = [job.step(batch), job.step(batch)]
    job.main = training
    assert losses == [job.step(batch)] * 2


@check(sharding_as_pipeline=(Job(shards=2), Job(stages=2)), pipeline_as_data=(Job(stages=2), Job()))
def resumed(first: Job, second: Job) -> str:
    """Every rank saves into one folder, which any other layout loads."""
    data, folder = (
        list(batches()),
        _from_first_rank(tempfile.mkdtemp() if distributed.get_rank() == 0 else None),
    )
    losses = list(map(first.build().step, data[:5]))
    with static.scope_guard(first.scope):
        distributed.io.save_persistables(first.executor, folder, first.main)
    distributed.barrier()
    with static.scope_guard(second.build().scope):
        distributed.io.load_persistables(second.executor, folder, second.main)
    distributed.all_gather_object(
        everyone := list[Any](), losses + [second.step(batch) for batch in data[5:]]
    )
    shutil.rmtree(folder, ignore_errors=True)
    return assert_same(Run(np.nanmean(everyone, 0).tolist(), second.weights()), train_alone())


@check()
def hand_built_collectives() -> None:
    rank, block = distributed.get_rank(), static.default_main_program().global_block()
    with state.changed(static=True):
        x, key, total = static.data("x", [2]), block.create_var(name="key"), block.create_var(name="total")
        block.append_op("c_gen_nccl_id", {}, {"Out": key}, {"rank": rank})
        block.append_op("c_comm_init", {"X": key}, {}, {"nranks": 2, "rank": rank})
        block.append_op("c_wait_compute", {"X": x}, {"Out": x})
        block.append_op("c_allreduce_sum", {"X": x}, {"Out": total}, {"use_calc_stream": False})
        block.append_op("c_sync_comm_stream", {"X": total}, {"Out": total}, {"ring_id": 0})
    (got,) = static.Executor().run(feed={"x": np.array([1, rank], "float32")}, fetch_list=[total])
    np.testing.assert_array_equal(got, [2, 1])


@check()
def host_side() -> None:
    rank = distributed.get_rank()
    distributed.gloo_init_parallel_env(rank, 2, _from_first_rank(free_endpoints(1)[0]))
    distributed.gloo_barrier()
    distributed.gloo_release()
    counts = [[[1, 0, 1, 5]], [[1, 2, 0, 1]]] if rank else [[[0, 0, 2, 0]], [[3, 0, 2, 0]]]
    np.testing.assert_allclose(fleet.metrics.auc(*map(np.array, counts)), 0.808641975308642)
    assert fleet.metrics.rmse(np.array([9.0 * rank]), np.array([2])) == 1.5
