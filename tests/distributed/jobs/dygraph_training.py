"""Checks collectives and DataParallel on each of two spawned ranks."""

import copy
import warnings

import numpy as np
from numpy.testing import assert_allclose

import paddle_compat as paddle
from paddle_compat import distributed as dist
from paddle_compat import nn, static
from paddle_compat.distributed import fleet

ROWS = np.arange(8, dtype="float32").reshape(2, 2, 2) + 1


def collectives(rank, make):
    """Pairs of a result and its right value. Rank r starts with ROWS[r]."""
    mine, op = ROWS[rank], dist.ReduceOp
    for kind, rule in [
        (op.SUM, np.sum),
        (op.MAX, np.max),
        (op.MIN, np.min),
        (op.PROD, np.prod),
        (op.AVG, np.mean),
    ]:
        dist.all_reduce(x := make(mine), kind, sync_op=False).wait()
        yield x, rule(ROWS, 0)
        dist.reduce(x := make(mine), 1, kind)
        yield x, rule(ROWS, 0) if rank else mine
        dist.reduce_scatter(x := make(mine[0]), [make(row) for row in mine], kind)
        yield x, rule(ROWS, 0)[rank]
    dist.broadcast(x := make(mine), 1, dist.new_group([0, 1]))
    yield x, ROWS[1]
    dist.all_gather(parts := [], make(mine))
    yield paddle.stack(parts), ROWS
    dist.all_gather(parts := [], make(mine).sum())
    yield paddle.stack(parts), ROWS.sum((1, 2))
    dist.stream.all_gather(x := make(ROWS.reshape(4, 2) * 0), make(mine), use_calc_stream=True)
    yield x, ROWS.reshape(4, 2)
    dist.gather(make(mine), parts := [], dst=1)
    if rank:
        yield paddle.stack(parts), ROWS
    dist.scatter(x := make(mine[0]), [make(row) for row in mine] if rank else None, src=1)
    yield x, ROWS[1, rank]
    dist.alltoall([make(row) for row in mine], parts := [], sync_op=False).wait()
    yield paddle.stack(parts), ROWS[:, rank]
    dist.alltoall_single(make(mine), out_tensor=(x := make(mine)))
    yield x, ROWS[:, rank]
    (dist.irecv if rank else dist.isend)(x := make(mine), 1 - rank).wait()
    yield x, ROWS[0]
    dist.barrier()


def check_collectives(rank):
    for got, want in collectives(rank, paddle.to_tensor):
        assert (got.numpy().shape, got.numpy().dtype) == (want.shape, want.dtype)
        assert_allclose(got.numpy(), want)
    paddle.enable_static()
    results, wanted = zip(*collectives(rank, paddle.assign))
    for got, want in zip(static.Executor().run(fetch_list=list(results)), wanted):
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
        assert_allclose(got, want)
    paddle.disable_static()

    sent, received = paddle.to_tensor([rank]), paddle.to_tensor([9])
    for task in dist.batch_isend_irecv(
        [dist.P2POp(dist.isend, sent, 1 - rank), dist.P2POp(dist.irecv, received, 1 - rank)]
    ):
        task.wait()
    assert received.item() == 1 - rank
    dist.all_gather_object(gathered := [], {"rank": rank})
    dist.broadcast_object_list(shared := [rank, "x"], 1)
    dist.scatter_object_list(own := [], ["a", "b"], 1)
    assert (gathered, shared, own) == ([{"rank": 0}, {"rank": 1}], [1, "x"], ["ab"[rank]])
    with warnings.catch_warnings(record=True) as caught:
        dist.all_reduce(sent, group=dist.new_group([1]))
    assert (sent.item(), len(caught)) == (rank, 1 - rank)
    assert fleet.util.all_reduce([rank, 2]).tolist() == [1, 4]
    assert fleet.util.get_file_shard(["a", "b", "c"]) == [["a", "b"], ["c"]][rank]


class Net(nn.Layer):
    def __init__(self, sparse=False, spare=False):
        super().__init__()
        self.words, self.out = nn.Embedding(9, 4, sparse=sparse), nn.Linear(4, 1)
        self.body = nn.Sequential(nn.Linear(4, 4), nn.Tanh())
        self.spare = nn.Linear(4, 4) if spare else None

    def forward(self, ids):
        return {"loss": self.out(fleet.utils.recompute(self.body, self.words(ids))).square().mean()}


def check_training(rank, wrap, **options):
    """Two micro-batches on each rank give what the whole batch gives in one process."""
    paddle.seed(rank)
    net = Net(**options)
    model, alone = wrap(net), copy.deepcopy(net)
    optimizers = [
        fleet.distributed_optimizer(paddle.optimizer.SGD(0.3, x.parameters())) for x in (model, alone)
    ]
    for batch in np.random.RandomState(0).randint(9, size=(10, 2, 2, 3)):
        with model.no_sync():
            (model(paddle.to_tensor(batch[rank, 0]))["loss"] / 2).backward()
        (model(ids=paddle.to_tensor(batch[rank, 1]))["loss"] / 2).backward()
        alone(paddle.to_tensor(batch))["loss"].backward()
        for optimizer in optimizers:
            optimizer.step()
            optimizer.clear_grad()
    for name, weight in alone.state_dict().items():
        assert_allclose(model.state_dict()[name].numpy(), weight.numpy(), atol=1e-5)
    return net.out.weight.numpy()


def main():
    fleet.init(is_collective=True)
    rank = dist.get_rank()
    assert fleet.get_hybrid_communicate_group().get_data_parallel_rank() == rank
    check_collectives(rank)
    check_training(rank, paddle.DataParallel, sparse=True)
    check_training(rank, lambda net: paddle.DataParallel(net, find_unused_parameters=True), spare=True)
    return check_training(rank, fleet.distributed_model)


if __name__ == "__main__":
    first, second = (results.get() for results in dist.spawn(main, nprocs=2).return_queues)
    np.testing.assert_array_equal(first, second)
