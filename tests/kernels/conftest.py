import pytest
import torch


@pytest.fixture(params=["torch", "triton"])
def path(request, monkeypatch):
    """Run the test on each path that a CPU has."""
    if request.param == "triton":
        pytest.importorskip("triton")
    monkeypatch.setenv("PADDLE_COMPAT_KERNELS", request.param)
    return request.param


@pytest.fixture
def triton_path(monkeypatch):
    pytest.importorskip("triton")
    monkeypatch.setenv("PADDLE_COMPAT_KERNELS", "triton")


@pytest.fixture
def set_fp32_precision():
    switches = torch.backends.cuda.matmul
    previous = switches.fp32_precision
    yield lambda precision: setattr(switches, "fp32_precision", precision)
    switches.fp32_precision = previous
