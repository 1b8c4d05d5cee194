import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from paddle_compat.distributed import fleet

JOB = Path(__file__).parent / "jobs" / "static_training.py"
FP32 = ["data", "data+clip", "pipeline", "pipeline+F-then-B", "pipeline+clip", "pipeline+tied"]
FP32 += ["data+recompute+merge+clip", "pipeline+recompute", "data+localsgd", "data+adaptive"]
AMP = ["data+amp", "pipeline+amp", "data+amp+recompute+merge", "data+fp16"]
QAT = "pipeline+amp+qat"


def torchrun(ranks, folder, names):
    command = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
    subprocess.run([*command, "--nproc-per-node", str(ranks), JOB, folder, *names], check=True, timeout=600)
    return lambda name: [dict(np.load(folder / f"{name}.{rank}.npz")) for rank in range(ranks)]


@pytest.fixture(scope="module")
def two_ranks(tmp_path_factory):
    return torchrun(2, tmp_path_factory.mktemp("results"), [*FP32, *AMP, QAT, "data+localsgd+k3"])


@pytest.fixture
def one_process(static):
    fleet.init(is_collective=True)
    return runpy.run_path(str(JOB))["train_afresh"]


def assert_same_training(ranks, want, tolerance):
    losses = [rank.pop("losses") for rank in ranks]
    np.testing.assert_allclose(
        np.mean([x for x in losses if len(x)], 0), want.pop("losses"), atol=tolerance, rtol=0
    )
    assert set().union(*ranks) == set(want)
    for rank in ranks:
        for name, weight in rank.items():
            np.testing.assert_allclose(weight, want[name], atol=tolerance, rtol=0)


@pytest.mark.parametrize("name", FP32)
def test_two_ranks_match_one_process(name, two_ranks, one_process):
    assert_same_training(two_ranks(name), one_process(name), 1e-5)


@pytest.mark.parametrize("name", AMP)
def test_amp_matches_to_the_precision_of_float16(name, two_ranks, one_process):
    assert_same_training(two_ranks(name), one_process(name), 2e-3)


def test_a_quantized_pipeline_stays_near_the_plain_one(two_ranks):
    rounded, plain = two_ranks(QAT)[1]["losses"], two_ranks("pipeline+amp")[1]["losses"]
    assert 0 < np.abs(rounded - plain).max() < 0.3


def test_local_sgd_replicas_drift_apart_between_averages(two_ranks, one_process):
    """They average after steps 1, 2, 5 and 8, so the first three losses are those of one process."""
    first, second = two_ranks("data+localsgd+k3")
    error = np.abs((first["losses"] + second["losses"]) / 2 - one_process("data")["losses"])
    assert error[:3].max() < 1e-5 < error[3]
    assert not np.allclose(first["linear_0.w_0"], second["linear_0.w_0"])


def test_each_stage_holds_only_its_own_weights(two_ranks):
    first, second = two_ranks("pipeline")
    assert set(first) & set(second) == {"losses"}


def test_two_replicas_of_a_pipeline(tmp_path, one_process):
    assert_same_training(
        torchrun(4, tmp_path, ["pipeline+clip"])("pipeline+clip"), one_process("pipeline+clip"), 1e-5
    )
