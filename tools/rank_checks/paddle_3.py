"""Paddle 3's ways to split a model: `parallelize`, split loaders, local code, and sharded state dicts."""

import numpy as np

import paddle_compat as paddle
from paddle_compat import distributed as dist
from paddle_compat.distributed.auto_parallel.entries import allow_dtensors

from .checkpoints import shared_folder
from .comparison import Run, adamw, assert_same, train, train_alone, weights_of
from .hybrid_job import job_parts, start
from .registry import check
from .transformer import WIDTH, Transformer


@check()
def plans() -> str:
    plan = {
        "blocks.*.(qkv|up)": dist.ColWiseParallel(),
        "blocks.*.(mix|down)": dist.RowWiseParallel(),
        "blocks.1.norm2": dist.SequenceParallelEnable(),
        "head": dist.ColWiseParallel(gather_output=True),
    }
    with allow_dtensors():
        model, mesh = Transformer(), dist.ProcessMesh([0, 1], ["mp"])
        config = {"mp_config": {"parallelize_plan": plan}}
        _, optimizer = dist.parallelize(model, adamw(model.parameters()), mesh, config)
        assert model.blocks[0].up.weight._local_shape == [WIDTH, 2 * WIDTH]
        return assert_same(Run(train(model, optimizer), weights_of(model)), train_alone())


@check()
def split_parameters() -> str:
    with allow_dtensors():
        model, mesh = Transformer(), dist.ProcessMesh([0, 1], ["dp"])
        config = {"dp_config": {"sharding_level": 3}}
        _, optimizer = dist.parallelize(model, adamw(model.parameters()), mesh, config)
        assert model.norm.weight._local_shape == [WIDTH // 2]
        return assert_same(Run(train(model, optimizer), weights_of(model)), train_alone())


@check()
def loader_and_local_code() -> None:
    rows = np.arange(8, dtype="float32")[:, None]
    with allow_dtensors():
        mesh = dist.ProcessMesh([0, 1], ["dp"])
        loader = paddle.io.DataLoader(paddle.io.TensorDataset([paddle.to_tensor(rows)]), batch_size=4)
        batches = [x for (x,) in dist.shard_dataloader(loader, mesh, shard_dims="dp")]
        assert [x.numpy().tolist() for x in batches] == rows.reshape(2, 4, 1).tolist()
        sums = dist.local_map(lambda part: part.sum(0), [[dist.Shard(0)]])(batches[0])
        assert sums.numpy().tolist() == [1, 5]


@check()
def sharded_state_dicts() -> None:
    start(mp_degree=2)
    split, whole = Transformer(job_parts()), Transformer()
    wanted = {key: value.tolist() for key, value in whole.state_dict().items()}
    assert {key: value.tolist() for key, value in split.full()} == wanted
    with shared_folder() as folder:
        dist.save_state_dict(split.sharded_state_dict(), folder)
        assert {key: value.tolist() for key, value in dist.load_merged_state_dict(folder).items()} == wanted
        dist.barrier()
        dist.save_state_dict(whole.sharded_state_dict(), folder)
        for parameter in split.parameters():
            parameter.set_value(paddle.zeros_like(parameter))
        dist.load_state_dict(split.sharded_state_dict(), folder)
    assert {key: value.tolist() for key, value in split.full()} == wanted


@check()
def object_lists() -> None:
    if dist.get_rank() == 0:
        dist.send_object_list(["a", {"b": 1}], 1)
    else:
        dist.recv_object_list(got := [None, None], 0)
        assert got == ["a", {"b": 1}]
