import multiprocessing
import os
import random
import signal
import sys

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import io


class Rows(io.Dataset):
    def __len__(self):
        return 5

    def __getitem__(self, i):
        return np.full([2], i, "float32"), {"label": i, "name": f"row{i}"}


class Shards(io.IterableDataset):
    def __iter__(self):
        worker = io.get_worker_info()
        assert isinstance(worker.dataset, Shards)
        return iter(range(worker.id, 6, worker.num_workers))


@pytest.mark.parametrize("options", [{}, {"num_workers": 2}, {"num_workers": 1, "use_shared_memory": False}])
def test_batches_are_lists_of_tensors(options):
    loader = io.DataLoader(Rows(), batch_size=2, **options)
    batches = list(loader())
    assert len(loader) == len(batches) == 3
    rows, extra = batches[1]
    assert (rows.tolist(), extra["label"].dtype, extra["name"]) == (
        [[2, 2], [3, 3]],
        paddle.int64,
        ["row2", "row3"],
    )


def test_workers_share_a_stream():
    batches = io.DataLoader(Shards(), batch_size=2, drop_last=True, num_workers=2)
    assert [batch.tolist() for batch in batches] == [[0, 2], [1, 3]]


def test_workers_draw_different_numbers_that_numpys_seed_repeats():
    def draws():
        np.random.seed(3)
        loader = io.DataLoader(range(2), collate_fn=lambda _: np.random.rand(1), num_workers=2)
        return [batch.item() for batch in loader]

    first = draws()
    assert first == draws() and first[0] != first[1]


class Made(io.Dataset):
    def __init__(self, count, sample):
        self.count, self.sample = count, sample

    def __len__(self):
        return self.count

    def __getitem__(self, i):
        return self.sample(i)


@pytest.mark.skipif(sys.platform != "linux", reason="counts the files in /proc")
@pytest.mark.parametrize(("batch_size", "collate_fn"), [(1, None), (60, lambda batch: batch)])
def test_kept_batches_hold_few_files_open(batch_size, collate_fn):
    rows = Made(
        60, lambda i: (np.full(20_000, i, "float32"), np.array([i]), np.zeros([0, 2]), np.array(i > 9))
    )
    before = len(os.listdir("/proc/self/fd"))
    kept = list(io.DataLoader(rows, batch_size=batch_size, collate_fn=collate_fn, num_workers=1))
    assert len(os.listdir("/proc/self/fd")) - before < 15
    found = [
        (x.mean().item(), y.item(), z.size, b.item()) for x, y, z, b in (kept[0] if collate_fn else kept)
    ]
    assert found == [(i, i, 0, i > 9) for i in range(60)]


@pytest.mark.skipif(sys.platform != "linux", reason="needs workers")
def test_a_batch_that_cant_be_sent_and_a_killed_worker_are_named():
    with pytest.raises(Exception, match="pickle|local object"):
        list(io.DataLoader(Made(2, float), collate_fn=lambda batch: [lambda: 0], num_workers=1))
    with pytest.raises(RuntimeError, match="worker .* killed by"):
        list(io.DataLoader(Made(4, lambda i: i < 2 or os.kill(os.getpid(), signal.SIGKILL)), num_workers=1))


@pytest.mark.parametrize("system", ["darwin", "win32"])
def test_macos_and_windows_have_no_workers(monkeypatch, system):
    with monkeypatch.context() as patch, pytest.warns(UserWarning, match="no workers"):
        patch.setattr(sys, "platform", system)
        loader = io.DataLoader(Made(2, lambda i: os.getpid()), num_workers=2)
    assert [pid.item() for pid in loader] == [os.getpid()] * 2


def test_workers_fork_where_that_is_not_pythons_default():
    default = multiprocessing.get_start_method(allow_none=True)
    multiprocessing.set_start_method("forkserver", force=True)
    try:
        assert [x.item() for x in io.DataLoader(Made(2, lambda i: i), num_workers=1)] == [0, 1]
    finally:
        multiprocessing.set_start_method(default, force=True)


@pytest.mark.skipif(sys.platform != "linux", reason="needs workers")
def test_workers_draw_what_paddles_do():
    np.random.seed(0)
    first = next(iter(io.DataLoader(Made(1, lambda i: (np.random.rand(), random.random())), num_workers=1)))
    assert [x.item() for x in first] == [0.8371640508861415, 0.21315340548154382]


def test_static_batches_are_feeds(static):
    x, label = paddle.static.data("x", [None, 2]), paddle.static.data("label", [None], "int64")
    loader = io.DataLoader(Rows(), [x, label], return_list=False, batch_size=3)
    total = x.sum()
    assert [paddle.static.Executor().run(feed=feed, fetch_list=[total])[0] for feed in loader] == [6, 14]


def test_batches_go_to_the_loaders_place(virtual_gpus):
    assert next(iter(io.DataLoader(Rows(), places="gpu:1")))[0].place == paddle.CUDAPlace(1)


def test_ranks_take_whole_batches_in_turn():
    samplers = [io.DistributedBatchSampler(range(11), 2, 2, rank) for rank in (0, 1)]
    assert list(map(list, samplers)) == [[[0, 1], [4, 5], [8, 9]], [[2, 3], [6, 7], [10, 0]]]
    shuffled = io.DistributedBatchSampler(range(6), 6, shuffle=True)
    assert list(shuffled) == [np.random.RandomState(0).permutation(6).tolist()] != list(shuffled)


def test_samplers():
    np.random.seed(0)
    assert list(io.RandomSampler(range(6))) == np.random.RandomState(0).permutation(6).tolist()
    assert set(io.WeightedRandomSampler([0, 2, 0, 1], 30)) == {1, 3}
    assert sorted(io.SubsetRandomSampler([7, 3, 5])) == [3, 5, 7]
    assert list(io.BatchSampler(range(5), batch_size=2, drop_last=True)) == [[0, 1], [2, 3]]


def test_joining_and_splitting_datasets():
    assert io.ConcatDataset([[1, 2], [3]])[-1] == 3
    assert io.ComposeDataset([[(1, 2)], [3]])[0] == (1, 2, 3)
    parts = io.random_split(range(10), [0.65, 0.35])
    assert [len(part) for part in parts] == [7, 3] and sorted([*parts[0], *parts[1]]) == list(range(10))
    rows = io.TensorDataset([paddle.arange(6).reshape([3, 2])])
    assert next(iter(io.DataLoader(rows, batch_size=2)))[0].tolist() == [[0, 1], [2, 3]]


def test_options_that_conflict():
    with pytest.raises(ValueError, match="shuffle"):
        io.DataLoader(Shards(), shuffle=True)
    with pytest.raises(AssertionError, match="batch_sampler"):
        io.DataLoader(Rows(), batch_sampler=[[0]], batch_size=2)
