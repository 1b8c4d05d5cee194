"""Programs are built and inspected here with no peer running."""

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import nn
from paddle_compat import static as S
from paddle_compat.distributed import fleet
from sample_table import wave

pytestmark = pytest.mark.usefixtures("static")


def minimize(loss, rate=0.1, **options):
    strategy = fleet.DistributedStrategy()
    for name, value in options.items():
        setattr(strategy, name, value)
    fleet.init(is_collective=True, strategy=strategy)
    optimizer = fleet.distributed_optimizer(paddle.optimizer.SGD(rate))
    optimizer.minimize(loss)
    return optimizer


def two_stages():
    with S.device_guard("gpu:0"):
        x, gain = S.data("x", [None, 4]), S.data("gain", [None, 1])
        with S.device_guard("gpu:all"):
            gain = gain * 2
        hidden = S.nn.fc(x, 4) * gain
    with S.device_guard("gpu:1"):
        return (S.nn.fc(hidden, 4) * gain * x).mean()


@pytest.mark.parametrize("amp", [False, True])
@pytest.mark.parametrize(("rank", "order"), [(0, ["send_v2", "recv_v2"]), (1, ["recv_v2", "send_v2"])])
def test_only_computed_values_cross_stages(rank, order, amp, monkeypatch):
    monkeypatch.setenv("PADDLE_TRAINER_ID", str(rank))
    monkeypatch.setenv("PADDLE_TRAINERS_NUM", "2")
    minimize(two_stages(), pipeline=True, amp=amp)
    section = S.default_main_program()._pipeline_opt["section_program"]
    assert [op.type for op in section.global_block().ops if op.type in order] == order
    assert [p.name for p in section.all_parameters()] == [f"fc_{rank}.w_0", f"fc_{rank}.b_0"]


def test_a_pipeline_needs_a_rank_for_each_stage():
    with pytest.raises(ValueError, match="2 stages needs a multiple of 2 ranks, not 1"):
        minimize(two_stages(), pipeline=True)


def test_misspelt_and_unsupported_options():
    strategy = fleet.DistributedStrategy()
    with pytest.raises(AttributeError, match="'pipline'. Nearest: pipeline"):
        strategy.pipline = True
    with pytest.raises(ValueError, match="'accumulate_step'. Nearest: accumulate_steps"):
        strategy.pipeline_configs = {"accumulate_step": 2}
    with pytest.raises(NotImplementedError, match="dgc"):
        minimize(two_stages(), dgc=True)


def rounded(x, scale):
    return np.clip(np.round(x / scale * 127), -128, 127) * scale / 127


@pytest.mark.parametrize("clone_first", [False, True])
def test_quantization_follows_its_rule(clone_first):
    weight, x = (wave(3, 2) * [1, 5]).astype("float32"), wave(4, 3, phase=2).astype("float32") * 3
    out = nn.Linear(3, 2, nn.initializer.Assign(weight), bias_attr=False)(S.data("x", [None, 3]))
    main = S.default_main_program()
    test = main.clone(for_test=True)
    optimizer = minimize(out.sum(), rate=0.0, qat=True)
    test = test if clone_first else main.clone(for_test=True)
    executor = S.Executor()
    executor.run(S.default_startup_program())
    optimizer.qat_init(paddle.CPUPlace(), test_program=test)
    stored, total, count = rounded(weight, np.abs(weight).max(0)), 1, 1
    for batch in (x, 2 * x):
        total, count = 0.9 * total + np.abs(batch).max(), 0.9 * count + 1
        got, grad = executor.run(main, {"x": batch}, [out, "linear_0.w_0@GRAD"])
        np.testing.assert_allclose(got, rounded(batch, total / count) @ stored, rtol=1e-5)
        np.testing.assert_allclose(
            grad, rounded(batch, total / count).T @ np.ones((4, 2)), rtol=1e-5, atol=1e-5
        )
    for _ in range(2):  # The test program doesn't move the average.
        np.testing.assert_allclose(
            executor.run(test, {"x": x}, [out])[0], rounded(x, total / count) @ stored, rtol=1e-5
        )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"sharding": True}, r"'sharding': 8.*don't multiply to 4 ranks"),
        (
            {"sharding": True, "sharding_configs": {"sharding_degree": 2, "pp_degree": 2}},
            "needs pipeline = True",
        ),
        (
            {"sharding": True, "sharding_configs": {"sharding_degree": 4}, "pipeline": True},
            "the program 2 stages",
        ),
        (
            {"tensor_parallel": True, "tensor_parallel_configs": {"tensor_parallel_degree": 3}},
            "divide 4 ranks",
        ),
        ({"sharding": True, "localsgd": True}, "localsgd can't be combined with sharding"),
        ({"sharding": True, "sharding_configs": {"optimize_offload": True}}, "optimize_offload"),
        ({"a_sync": True}, "parameter-server mode"),
    ],
)
def test_a_layout_that_cannot_work_is_named(options, words, monkeypatch):
    monkeypatch.setenv("PADDLE_TRAINERS_NUM", "4")
    with pytest.raises((ValueError, NotImplementedError), match=words):
        minimize(two_stages(), **options)


def test_a_split_layer_needs_the_strategy_to_say_so(monkeypatch):
    monkeypatch.setenv("PADDLE_TRAINERS_NUM", "2")
    out = paddle.distributed.split(S.data("x", [None, 4]), (4, 6), "linear", axis=1, num_partitions=2)
    assert out.shape == (-1, 6) and [p.shape for p in S.default_main_program().all_parameters()] == [
        (4, 3),
        (3,),
    ]
    with pytest.raises(ValueError, match=r"split among the ranks \[0, 1\].*tensor_parallel_degree"):
        minimize(out.mean())


def test_saving_a_shard_as_a_whole_model_warns(monkeypatch, tmp_path):
    monkeypatch.setenv("PADDLE_TRAINERS_NUM", "2")
    minimize(two_stages(), sharding=True, sharding_configs={"sharding_degree": 2})
    S.Executor().run(S.default_startup_program())
    with pytest.warns(UserWarning) as caught:
        S.save(S.default_main_program(), str(tmp_path / "model"))
    assert "only this rank's share" in str(caught[0].message)
    assert list(S.load_program_state(str(tmp_path / "model")))[:2] == ["fc_0.w_0", "fc_0.b_0"]


def test_the_collective_fleet_of_1_x(monkeypatch):
    from paddle.fluid.incubate.fleet import collective
    from paddle.fluid.incubate.fleet.base import role_maker

    monkeypatch.setenv("PADDLE_TRAINERS_NUM", "2")
    collective.fleet.init(role_maker.PaddleCloudRoleMaker(is_collective=True))
    strategy = collective.DistributedStrategy()
    strategy.use_amp, strategy.nccl_comm_num = True, 2
    collective.fleet.distributed_optimizer(paddle.optimizer.SGD(0.1), strategy).minimize(two_stages())
    assert {"c_allreduce_sum", "update_loss_scaling"} < {
        op.type for op in collective.fleet.main_program.block(0).ops
    }
    assert collective.fleet.split_files(["a", "b", "c"]) == ["a", "b"]
