"""Parameter-server programs."""

import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch

import paddle_compat as paddle
from paddle_compat._core.split_rows import SplitRows
from paddle_compat.distributed import fleet
from paddle_compat.distributed.fleet.servers import worker
from paddle_compat.distributed.fleet.servers.rewriting import take_update


@pytest.fixture
def as_worker(static, monkeypatch):
    monkeypatch.setattr(worker, "_workers", {})
    monkeypatch.setattr(fleet.UtilBase, "member", None)
    variables = {"PADDLE_PSERVERS_IP_PORT_LIST": "127.0.0.1:1", "TRAINING_ROLE": "TRAINER"}
    with mock.patch.dict(os.environ, variables, PADDLE_TRAINERS_NUM="2"):
        yield
    fleet.init(is_collective=True)


def lookup():
    ids = paddle.static.data("ids", [None, 1], "int64")
    return paddle.static.nn.sparse_embedding(ids, [5, 2], param_attr="table").mean()


def test_jobs_match_one_process(tmp_path):
    job = Path(__file__).parent / "jobs" / "parameter_servers.py"
    result = subprocess.run([sys.executable, job, tmp_path], capture_output=True, text=True, timeout=600)
    wanted = ["with_fleet", "warm_started", "with_transpiler", "with_old_fleet"]
    assert (result.returncode, result.stdout.split()) == (0, wanted), result.stderr


def test_such_a_program_also_runs_alone(static, tmp_path):
    fleet.init()
    strategy, loss, executor = fleet.DistributedStrategy(), lookup(), paddle.static.Executor()
    strategy.a_sync = True
    fleet.distributed_optimizer(paddle.optimizer.SGD(1.0), strategy).minimize(loss)
    executor.run(paddle.static.default_startup_program())
    fleet.init_worker()
    feed = {"ids": np.array([[1]])}
    (first,) = executor.run(feed=feed, fetch_list=[loss])
    fleet.fleet.save(tmp_path, ["ids"], [loss])
    program, _, fetches = paddle.fluid.io.load_inference_model(str(tmp_path), executor)
    assert executor.run(program, feed, fetches)[0] == pytest.approx(first - 0.5)


@pytest.mark.parametrize(
    ("optimizer", "split"),
    [
        (lambda: paddle.optimizer.Adagrad(0.1), {"table", "table_moment_0"}),
        (lambda: paddle.optimizer.Lamb(0.1), set()),
        (lambda: paddle.optimizer.SGD(0.1, weight_decay=0.1), set()),
    ],
)
def test_a_table_is_split_only_if_no_op_needs_all_of_it(optimizer, split, static):
    optimizer().minimize(lookup())
    assert take_update(paddle.static.default_main_program(), 0).split == split


def test_a_role_maker_of_1_x(as_worker):
    role = fleet.PaddleCloudRoleMaker()
    role.generate_role()
    assert (role.is_first_worker(), role.worker_num(), role.get_pserver_endpoints()) == (
        True,
        2,
        ["127.0.0.1:1"],
    )


def test_an_id_outside_a_split_table_is_named():
    with pytest.raises(IndexError, match="id 9 is not a row of a table of 4"):
        SplitRows(torch.ones(2, 1), 4, None).rows(torch.tensor([1, 9]))


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("a_sync_configs", {"use_ps_gpu": 1}, "use_ps_gpu"),
        ("pipeline", True, "pipeline"),
        ("trainer_desc_configs", {"dump_fields": ["x"]}, "dump_fields"),
        ("sparse_table_configs", {"table": {}}, "sparse_table_configs"),
    ],
)
def test_what_needs_a_real_server_is_named(name, value, words, as_worker):
    fleet.init()
    with pytest.raises(NotImplementedError, match=words):
        setattr(strategy := fleet.DistributedStrategy(), name, value)
        fleet.distributed_optimizer(paddle.optimizer.SGD(0.1), strategy)


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"TRAINING_ROLE": "HETER_TRAINER"}, "TRAINING_ROLE"),
        ({"PADDLE_TRAINER_ID": "2"}, "worker 2, but the job has 2"),
        ({"TRAINING_ROLE": "PSERVER", "PADDLE_PORT": "2"}, "not one of the servers"),
    ],
)
def test_a_role_that_does_not_fit_is_named(variables, words, as_worker):
    os.environ.update(variables)
    with pytest.raises(ValueError, match=words):
        fleet.init()
