"""What the public functions promise besides values: paths, counts, errors and isolation."""

import itertools
import subprocess
import sys

import pytest
import torch

from paddle_compat import kernels
from paddle_compat.kernels import gemm_epilogue, gemm_epilogue_backward, gemm_epilogue_forward, paths

SWITCH = "PADDLE_COMPAT_KERNELS"


@pytest.fixture
def layer():
    torch.manual_seed(0)
    return [torch.randn(shape, requires_grad=True) for shape in [(5, 3), (3, 4), (4,)]]


def launches_of(call):
    before = kernels.launch_counts()
    call()
    return {name: count - before[name] for name, count in kernels.launch_counts().items()}


def test_a_training_step_launches_each_kernel_once(path, layer):
    counts = launches_of(lambda: gemm_epilogue(*layer, "gelu").sum().backward())
    assert counts == dict.fromkeys(["forward", "backward_dx", "backward_dw"], int(path == "triton"))


def test_a_frozen_input_launches_no_dx(triton_path, layer):
    x, w, bias = layer
    counts = launches_of(lambda: gemm_epilogue(x.detach(), w, bias, "relu").sum().backward())
    assert counts == {"forward": 1, "backward_dx": 0, "backward_dw": 1}


def test_float64_goes_to_torch(triton_path, layer):
    x, w, bias = (t.detach().double() for t in layer)
    assert launches_of(lambda: gemm_epilogue(x, w, bias, "none"))["forward"] == 0
    torch.testing.assert_close(gemm_epilogue(x, w, bias, "none"), x @ w + bias)


@pytest.mark.parametrize("needs", list(itertools.product([False, True], repeat=3)), ids=str)
def test_backward_returns_what_was_asked_for(path, layer, needs):
    x, w, _ = layer
    dout = torch.randn(5, 4)
    got = gemm_epilogue_backward(dout, x, w, need_dx=needs[0], need_dw=needs[1], need_dbias=needs[2])
    for gradient, need, expected in zip(got, needs, [dout @ w.t(), x.t() @ dout, dout.sum(0)], strict=True):
        torch.testing.assert_close(gradient, expected if need else None)
        assert gradient is None or not gradient.requires_grad


def test_forward_records_no_autograd_and_keeps_only_on_request(path, layer):
    out, z = gemm_epilogue_forward(*layer, "gelu", False)
    assert (out.requires_grad, z, torch.is_grad_enabled()) == (False, None, True)


def test_relu_needs_no_preactivation(path, layer):
    z, w, _ = layer
    dout = torch.randn(5, 4)
    dx, _, _ = gemm_epilogue_backward(dout, z.relu(), w, input_activation="relu")
    torch.testing.assert_close(dx, (dout @ w.t()) * (z > 0))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
def test_autocast_changes_nothing(path, layer, dtype):
    x, w, bias = (t.detach().to(dtype) for t in layer)

    def passes():
        out = gemm_epilogue(x, w, bias, "gelu")
        return out, *gemm_epilogue_backward(out, x, w)

    with torch.autocast("cpu", torch.bfloat16):
        inside = passes()
    torch.testing.assert_close(inside, passes(), rtol=0, atol=0)


def test_meta_tensors_give_shapes(path, layer):
    x, w, bias = (t.detach().to("meta") for t in layer)
    out, _ = gemm_epilogue_forward(x, w, bias, "gelu", True)
    assert [t.shape for t in (out, *gemm_epilogue_backward(out, x, w))] == [(5, 4), (5, 3), (3, 4), (4,)]


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"activation": "tanh"}, ValueError, "Unknown activation 'tanh'"),
        ({"x": torch.ones(2, 5, 3)}, ValueError, r"x must be \[M, K\]"),
        ({"w": torch.ones(4, 4)}, ValueError, r"\[5, 3\] and \[4, 4\]"),
        ({"bias": torch.ones(1)}, ValueError, r"bias must have shape \[4\]"),
        ({"w": torch.ones(3, 4).half()}, TypeError, "w is torch.float16"),
        ({"bias": torch.ones(4, device="meta")}, ValueError, "bias is on meta"),
    ],
)
def test_bad_forward_operands_are_named(path, layer, change, error, message):
    arguments = dict(zip(["x", "w", "bias"], layer, strict=True), activation="none")
    with pytest.raises(error, match=message):
        gemm_epilogue(**arguments | change)


def test_bad_backward_operands_are_named(path, layer):
    x, w, _ = layer
    with pytest.raises(ValueError, match=r"dout must have shape \[5, 4\]"):
        gemm_epilogue_backward(x, x, w)
    with pytest.raises(ValueError, match="needs input_preactivation"):
        gemm_epilogue_backward(x @ w, x, w, input_activation="gelu")
    with pytest.raises(ValueError, match=r"input_preactivation must have shape \[5, 3\]"):
        gemm_epilogue_backward(x @ w, x, w, input_activation="gelu", input_preactivation=w)


def test_auto_is_torch_on_a_cpu(monkeypatch):
    monkeypatch.delenv(SWITCH, raising=False)
    assert kernels.selected_path("cpu") == kernels.selected_path(torch.device("cpu")) == "torch"


def test_a_bad_setting_is_named(monkeypatch, layer):
    monkeypatch.setenv(SWITCH, "trtion")
    with pytest.raises(ValueError, match=f"{SWITCH}='trtion'"):
        gemm_epilogue(*layer, "none")


@pytest.mark.parametrize(("capability", "expected"), [((7, 5), "torch"), ((8, 0), "auto"), ((9, 0), "auto")])
def test_auto_races_only_on_supported_gpus(monkeypatch, capability, expected):
    monkeypatch.setenv(SWITCH, "auto")
    monkeypatch.setattr(paths, "_TRITON_INSTALLED", True)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    monkeypatch.setattr(paths, "_is_supported", paths._is_supported.__wrapped__)
    assert kernels.selected_path("cuda:0") == expected


def test_without_triton_auto_is_torch_and_triton_is_an_error(monkeypatch):
    monkeypatch.setattr(paths, "_TRITON_INSTALLED", False)
    monkeypatch.setenv(SWITCH, "auto")
    assert kernels.selected_path("cuda:0") == "torch"
    monkeypatch.setenv(SWITCH, "triton")
    with pytest.raises(RuntimeError, match="Triton is not installed"):
        kernels.selected_path("cpu")


def test_triton_refuses_other_devices(triton_path):
    with pytest.raises(RuntimeError, match="mps is neither"):
        kernels.selected_path("mps")


FRESH_PROCESS = """
import os, sys, torch
from paddle_compat import kernels

x = torch.ones(2, 2, requires_grad=True)
kernels.gemm_epilogue(x, x, x[0], "gelu").sum().backward()
assert not {"triton", "torch._dynamo"} & set(sys.modules)

import triton, triton.language as tl
language = lambda: [dict(vars(part)) for part in (tl, tl.core, tl.math, tl.standard, tl.tensor, tl.dtype)]
before = language()
os.environ["PADDLE_COMPAT_KERNELS"] = "triton"
kernels.gemm_epilogue(x, x, x[0], "gelu").sum().backward()
assert set(kernels.launch_counts().values()) == {1}
assert all(now[name] is old[name] for old, now in zip(before, language()) for name in old)
assert not triton.knobs.runtime.interpret
assert "torch._dynamo" not in sys.modules
"""


def test_imports_are_lazy_and_the_interpreter_leaves_triton_as_it_was(triton_path, monkeypatch):
    monkeypatch.delenv(SWITCH)
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    result = subprocess.run(
        [sys.executable, "-c", FRESH_PROCESS], capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stderr
