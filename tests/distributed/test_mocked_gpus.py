"""What a job asks of CUDA and NCCL, which are mocked."""

import os
import sys
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import torch
import torch.distributed as dist

import paddle_compat as paddle
from paddle_compat import distributed
from paddle_compat._core import ranks
from paddle_compat._core.place import current_place, set_virtual_gpus
from paddle_compat._ops import collective
from paddle_compat.distributed import data_parallel, fleet
from paddle_compat.distributed.launch import gpu_log
from paddle_compat.distributed.spawning import rank_devices


@pytest.fixture
def chosen(monkeypatch):
    """There are two GPUs. This is the list of those that torch was told to use."""
    indices = []
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "set_device", lambda device: indices.append(device.index))
    set_virtual_gpus(0)
    return indices


@pytest.mark.parametrize("variable", ["FLAGS_selected_gpus", "LOCAL_RANK"])
def test_a_launched_rank_gives_torch_its_gpu(variable, chosen, monkeypatch):
    monkeypatch.setenv(variable, "1")
    assert current_place().index == 1 and chosen == [1]


@pytest.mark.parametrize(
    ("visible", "gpus", "count", "wanted"),
    [
        ("2,3", "2,3", None, "01"),
        ("2, 3", "3,2", None, "10"),
        ("2,3", "3,2", 1, "1"),
        ("2,3", None, None, "01"),
        ("", "1", None, "1"),
        ("GPU-a,GPU-b", "1,0", None, "10"),
        ("GPU-a,GPU-b", "GPU-b", None, "1"),
    ],
)
def test_gpus_are_named_as_in_the_visible_devices(visible, gpus, count, wanted, chosen, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert rank_devices(gpus, count) == list(wanted)


@pytest.mark.parametrize(
    ("gpus", "count", "words"),
    [
        ("0,1", None, "GPU 0 is not in CUDA_VISIBLE_DEVICES"),
        ("2,2", None, "named twice"),
        ("2,", None, "not the number of a GPU"),
        ("2", 2, "2 ranks for 1 GPUs"),
        (None, 3, "3 ranks for 2 GPUs"),
    ],
)
def test_each_rank_needs_a_gpu_of_its_own(gpus, count, words, chosen, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,3")
    with pytest.raises(ValueError, match=words):
        rank_devices(gpus, count)


def test_torchruns_third_rank_on_two_gpus_is_refused(chosen, monkeypatch):
    store, backends = dist.HashStore(), []
    monkeypatch.setattr(ranks, "_meet", lambda: store)
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    monkeypatch.setattr(dist, "init_process_group", lambda backend, **_: backends.append(backend))
    monkeypatch.setattr(dist, "all_reduce", lambda _: None)

    def join(rank):
        with mock.patch.dict(os.environ, RANK=rank, LOCAL_RANK=rank, WORLD_SIZE="3", GROUP_RANK="0"):
            set_virtual_gpus(0)
            distributed.init_parallel_env()

    join("0")
    join("1")
    assert backends == ["cpu:gloo,cuda:nccl"] * 2 and chosen[-1] == 1
    with pytest.raises(RuntimeError, match="Ranks 0 and 2 both use GPU 0"):
        join("2")


def test_a_batch_that_nccl_joins_gives_a_task_for_each_op(monkeypatch):
    work = mock.Mock()
    monkeypatch.setattr(ranks, "process_group", lambda _: None)
    monkeypatch.setattr(dist, "P2POp", mock.Mock())
    monkeypatch.setattr(dist, "batch_isend_irecv", lambda _: [work])
    calls = [distributed.P2POp(op, paddle.ones([1]), 1) for op in (distributed.isend, distributed.irecv)]
    _, receiving = distributed.batch_isend_irecv(calls)
    receiving.wait()
    work.wait.assert_called_once()


def test_a_pipeline_makes_no_communicator_while_a_send_is_pending(static, monkeypatch):
    used, pending, sent = set(), [], []

    def use(ring):
        assert ring in used or not pending
        used.add(ring)

    def isend(message, peer, ring):
        use(ring)
        pending.append(message)
        sent.append(message)
        return SimpleNamespace(wait=pending.pop)

    def recv(out, peer, ring):
        use(ring)
        out.copy_(sent.pop(0))  # A gradient has its value's shape.

    monkeypatch.setenv("PADDLE_TRAINERS_NUM", "2")
    monkeypatch.setattr(collective, "process_group", lambda ring: ring)
    monkeypatch.setattr(dist, "all_reduce", lambda x, op, ring: use(ring))
    monkeypatch.setattr(dist, "isend", isend)
    monkeypatch.setattr(dist, "recv", recv)
    with paddle.static.device_guard("gpu:0"):
        hidden = paddle.nn.Linear(2, 2)(paddle.static.data("x", [-1, 2]))
    with paddle.static.device_guard("gpu:1"):
        loss = paddle.nn.Linear(2, 2)(hidden).mean()
    strategy = fleet.DistributedStrategy()
    strategy.pipeline, strategy.pipeline_configs = True, {"accumulate_steps": 4}
    fleet.init(is_collective=True)
    try:
        fleet.distributed_optimizer(paddle.optimizer.SGD(0.1), strategy).minimize(loss)
        executor = paddle.static.Executor()
        executor.run(paddle.static.default_startup_program())
        executor.run(feed={"x": np.ones((4, 2), "float32")})
    finally:
        ranks.release()
    assert len(used) >= 2 and not sent and not pending


def test_sparse_gradients_travel_as_rows(monkeypatch):
    own = torch.tensor([[2.0], [0.0], [0.0]]).to_sparse(1)
    other = torch.tensor([[0.0], [0.0], [4.0]]).to_sparse(1)
    monkeypatch.setenv("PADDLE_TRAINERS_NUM", "2")
    monkeypatch.setattr(collective, "process_group", lambda ring: ring)
    monkeypatch.setattr(
        dist, "all_gather_object", lambda parts, x, _: parts.__setitem__(slice(2), [x, other])
    )
    mean = data_parallel._average(distributed.get_group(), SimpleNamespace(buffer=lambda: own)).wait()
    assert mean.is_sparse and mean.to_dense().tolist() == [[1], [0], [2]]


def test_the_gpu_log_has_one_heading(tmp_path, monkeypatch):
    program = tmp_path / "nvidia-smi"
    program.write_text(f'#!/bin/sh\n[ -s "{tmp_path}/log" ] && status=1\necho "$2"\nexit $status\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(gpu_log, "_SECONDS", 0)
    gpu_log._record(tmp_path / "log")
    assert (tmp_path / "log").read_text().split() == ["--format=csv", "--format=csv,noheader"]
