import numpy as np
import pytest
import torch

import paddle_compat as paddle
from paddle_compat import amp, nn
from paddle_compat.amp import debugging

pytestmark = pytest.mark.usefixtures("virtual_gpus")
FP16, BF16, FP32 = paddle.float16, paddle.bfloat16, paddle.float32


@pytest.mark.parametrize(
    ("options", "want"),
    [
        ({}, [FP16, FP16, FP32, FP32]),
        ({"dtype": "bfloat16"}, [BF16, BF16, FP32, FP32]),
        ({"level": "OD"}, [FP16, FP32, FP32, FP32]),
        ({"level": "O2"}, [FP16, FP16, FP32, FP16]),
        ({"level": "O2", "use_promote": False}, [FP16, FP16, FP16, FP16]),
        ({"custom_white_list": ["exp"]}, [FP16, FP16, FP32, FP16]),
        ({"custom_black_list": ["matmul_v2"]}, [FP32] * 4),
        ({"enable": False}, [FP32] * 4),
    ],
)
def test_precision_of_white_gray_mixed_and_black_ops(options, want):
    x = paddle.ones([2, 2])
    with amp.auto_cast(**options):
        y = paddle.matmul(x, x)
        assert [
            y.dtype,
            paddle.abs(y).dtype,
            paddle.ops.elementwise_add(y, x).dtype,
            paddle.exp(y).dtype,
        ] == want


def test_torch_modules_follow():
    with amp.auto_cast():
        assert torch.nn.Linear(2, 2)(torch.ones(2)).dtype is torch.float16
        with amp.auto_cast(False):
            assert torch.nn.Linear(2, 2)(torch.ones(2)).dtype is torch.float32


def test_a_cpu_place_has_no_mixed_precision():
    paddle.set_device("cpu")
    with pytest.warns(UserWarning, match="no effect"), amp.auto_cast():
        assert paddle.matmul(paddle.ones([2]), paddle.ones([2])).dtype == FP32


class Mixed(nn.Layer):
    def __init__(self):
        super().__init__()
        self.conv, self.norm = nn.Conv2D(1, 4, 3), nn.BatchNorm2D(4)
        self.encoder = nn.TransformerEncoderLayer(4, 2, 8, dropout=0.0)

    def forward(self, x):
        hidden = self.encoder(self.norm(self.conv(x)).flatten(2).transpose([0, 2, 1]))
        return nn.functional.cross_entropy(hidden.mean(1), paddle.to_tensor([0, 3]))


def train(level, dtype):
    paddle.seed(1)
    net, x = Mixed(), paddle.rand([2, 1, 5, 5])
    opt = paddle.optimizer.Momentum(0.02, parameters=net.parameters(), grad_clip=nn.ClipGradByGlobalNorm(1.0))
    net, opt = amp.decorate(net, opt, "O2" if level == "O2" else "O1", dtype)
    scaler = amp.GradScaler(level != "O0", 128.0, use_dynamic_loss_scaling=False)
    for _ in range(4):
        with amp.auto_cast(level=level, dtype=dtype):
            loss = net(x)
        scaler.scale(loss).backward()
        scaler.step(opt)
        scaler.update()
        opt.clear_grad()
    return net, float(loss)


@pytest.mark.parametrize("level", ["O1", "O2"])
@pytest.mark.parametrize(("dtype", "atol"), [("float16", 5e-3), ("bfloat16", 5e-2)])
def test_training_follows_float32(level, dtype, atol):
    net, loss = train(level, dtype)
    assert loss == pytest.approx(train("O0", dtype)[1], abs=atol)
    assert net.conv.weight.dtype == (getattr(paddle, dtype) if level == "O2" else FP32)
    assert net.norm.weight.dtype == FP32


def test_master_weights_keep_steps_that_float16_would_lose():
    net = nn.Linear(1, 1, nn.initializer.Constant(1.0), bias_attr=False)
    net, opt = amp.decorate(net, paddle.optimizer.SGD(1e-4, net.parameters()), "O2", save_dtype="float32")
    for _ in range(10):
        net.weight.sum().backward()
        opt.step()
        opt.clear_grad()
    assert net.weight.item() == np.float16(0.999)
    assert net.state_dict()["weight"].dtype == FP32


def test_statistics_count_updates_and_master_gradients():
    net = nn.Linear(2, 4)
    net, opt = amp.decorate(net, paddle.optimizer.AdamW(parameters=net.parameters()), "O2", master_grad=True)
    x = paddle.ones([3, 2])
    with debugging.collect_operator_stats():
        with amp.auto_cast(level="O2"):
            net(x).sum().backward()
        opt.step()
    counts = paddle.fluid.core.get_low_precision_op_list()
    assert net.weight.grad.dtype == FP32
    assert [counts[op] for op in ("matmul_v2", "adamw_", "transfer_dtype")] == [
        "1,0,0,0",
        "2,0,0,0",
        "2,0,1,0",
    ]


def test_the_scaler_skips_overflows_and_moves_its_scale():
    w = paddle.create_parameter([1], "float32", is_bias=True)
    opt, seen = paddle.optimizer.SGD(1.0, [w]), []
    scaler = amp.GradScaler(init_loss_scaling=8.0, incr_every_n_steps=2, decr_every_n_nan_or_inf=2)
    for slope in (1.0, 1.0, np.inf, np.inf, 1.0):
        with amp.auto_cast():
            loss = w * slope
        scaler.scale(loss).backward()
        scaler.step(opt)
        with pytest.raises(RuntimeError, match="already"):
            scaler.step(opt)
        scaler.update()
        opt.clear_grad()
        seen.append((w.item(), scaler.state_dict()["scale"].item()))
    assert seen == [(-1, 8), (-2, 16), (-2, 16), (-2, 8), (-3, 8)]


def test_scaler_defaults_follow_the_level(level):
    assert amp.GradScaler().get_init_loss_scaling() == 2**16
    level("2.4")
    assert amp.GradScaler().get_init_loss_scaling() == 2**15


def test_check_numerics():
    x = paddle.to_tensor([0.0, 1.0, 5.0])
    stats, values = debugging.check_numerics(x, "op", "x")
    assert (stats.tolist(), values.tolist()) == ([0, 0, 1], [5, 0, 2])
    with pytest.raises(RuntimeError, match="num_nan=1"):
        debugging.check_numerics(x / x, "op", "x")


def test_the_checker_names_the_op_forward_and_backward():
    x = paddle.to_tensor([0.0], stop_gradient=False)
    paddle.set_flags({"FLAGS_check_nan_inf": True})
    with pytest.raises(RuntimeError, match="op=log,"):
        paddle.log(x)
    with pytest.raises(RuntimeError, match="op=sqrt_grad"):
        paddle.sqrt(x).backward()
    debugging.enable_tensor_checker(debugging.TensorCheckerConfig(True, skipped_op_list=["log"]))
    assert paddle.log(x).item() == -np.inf
    debugging.set_skipped_op_list(None)


def test_a_module_path_named_like_a_function_leaves_it_callable():
    from paddle_compat.amp.auto_cast import amp_guard

    with amp_guard(), amp.auto_cast(dtype="bfloat16"):
        assert amp.get_autocast_dtype() == "bfloat16"
    amp.casting.LastUsed.dtype = None


def test_a_layer_can_ask_to_stay_in_float32():
    gate, expert = nn.Linear(2, 2), nn.Linear(2, 2)
    gate._cast_to_low_precision = False
    amp.decorate(nn.Sequential(gate, expert), level="O2", dtype="bfloat16")
    assert (gate.weight.dtype, expert.weight.dtype) == (FP32, BF16)
